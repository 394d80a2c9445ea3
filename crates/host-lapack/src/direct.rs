//! The factorisations that take a fixed number of steps. Each works in place, as its namesake in LAPACK does.

use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflect_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect, upgrade_householder_factor,
};
use faer::linalg::matmul::matmul;
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, qr_in_place_scratch, recommended_block_size};
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::perm::swap_rows_idx;
use faer::prelude::{Reborrow, ReborrowMut, default};
use faer::traits::RealField;
use faer::{Accum, Conj, Mat, MatMut};

use crate::{parallelism, with_scratch};

/// Returns the row that each row was swapped with, counted from 1.
pub fn getrf(a: &mut [f64], rows: usize, columns: usize) -> Vec<usize> {
    let swaps = lu(MatMut::from_column_major_slice_mut(a, rows, columns));
    swaps.into_iter().map(|row| row + 1).collect()
}

/// faer's own LU divides by a zero pivot, and fills the rest of a singular matrix with NaN. Determinants and LAPACK's
/// callers need the factors, so this halves the columns itself, and leaves the products to faer.
fn lu(mut a: MatMut<f64>) -> Vec<usize> {
    let (rows, columns) = a.shape();
    if rows.min(columns) == 1 {
        let pivot = (0..rows).fold(0, |best, row| if a[(row, 0)].abs() > a[(best, 0)].abs() { row } else { best });
        swap_rows(a.rb_mut(), &[pivot]);
        let divisor = a[(0, 0)];
        if divisor != 0.0 {
            (1..rows).for_each(|row| a[(row, 0)] /= divisor);
        }
        return vec![pivot];
    }
    let half = rows.min(columns) / 2;
    let mut swaps = lu(a.rb_mut().get_mut(.., ..half));
    swap_rows(a.rb_mut().get_mut(.., half..), &swaps);

    let par = parallelism(rows, columns);
    let (l11, mut u12, mut l21, mut a22) = a.split_at_mut(half, half);
    solve_unit_lower_triangular_in_place(l11.rb(), u12.rb_mut(), par);
    matmul(a22.rb_mut(), Accum::Add, l21.rb(), u12.rb(), -1.0, par);
    let later_swaps = lu(a22);
    swap_rows(l21.rb_mut(), &later_swaps);
    swaps.extend(later_swaps.iter().map(|row| row + half));
    swaps
}

fn swap_rows(mut a: MatMut<f64>, swaps: &[usize]) {
    swaps.iter().enumerate().for_each(|(row, &other)| swap_rows_idx(a.rb_mut(), row, other));
}

/// Of the lower triangle. Returns 0, or the order of the first leading minor that is not positive.
pub fn potrf(a: &mut [f64], size: usize) -> usize {
    cholesky(a, size)
}

/// [`potrf`] in single precision.
pub fn potrf_f32(a: &mut [f32], size: usize) -> usize {
    cholesky(a, size)
}

fn cholesky<T: RealField>(a: &mut [T], size: usize) -> usize {
    let a = MatMut::from_column_major_slice_mut(a, size, size);
    let par = parallelism(size, size);
    let scratch = cholesky_in_place_scratch::<T>(size, par, default());
    match with_scratch(scratch, |stack| cholesky_in_place(a, default(), par, stack, default())) {
        Ok(_) => 0,
        Err(LltError::NonPositivePivot { index }) => index + 1,
    }
}

/// Returns each reflection's `tau`. faer keeps the reciprocals, on the diagonals of its blocks' triangular factors.
pub fn geqrf(a: &mut [f64], rows: usize, columns: usize) -> Vec<f64> {
    let a = MatMut::from_column_major_slice_mut(a, rows, columns);
    let par = parallelism(rows, columns);
    let block = recommended_block_size::<f64>(rows, columns);
    let mut factors = Mat::zeros(block, rows.min(columns));
    let scratch = qr_in_place_scratch::<f64>(rows, columns, block, par, default());
    with_scratch(scratch, |stack| qr_in_place(a, factors.as_mut(), par, stack, default()));
    (0..factors.ncols()).map(|k| factors[(k % block, k)].recip()).collect()
}

/// Replaces the reflections that [`geqrf`] left with the first columns of their product.
pub fn orgqr(a: &mut [f64], rows: usize, columns: usize, tau: &[f64]) {
    let mut q = MatMut::from_column_major_slice_mut(a, rows, columns);
    let basis = q.rb().get(.., ..tau.len()).to_owned();
    let par = parallelism(rows, columns);
    let block = recommended_block_size::<f64>(rows, tau.len());
    let mut factors = Mat::zeros(block, tau.len());
    for (start, tau) in (0..).step_by(block).zip(tau.chunks(block)) {
        let width = tau.len();
        let mut factor = factors.as_mut().submatrix_mut(0, start, width, width);
        (0..width).for_each(|k| factor[(k, k)] = tau[k].recip());
        upgrade_householder_factor(factor, basis.get(start.., start..start + width), width, 1, par);
    }
    q.fill(0.0);
    q.rb_mut().diagonal_mut().fill(1.0);
    let scratch = reflect_scratch::<f64>(rows, block, columns);
    with_scratch(scratch, |stack| reflect(basis.as_ref(), factors.as_ref(), Conj::No, q, par, stack));
}

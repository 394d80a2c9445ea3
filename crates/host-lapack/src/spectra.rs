//! Singular values and eigenvalues.

use faer::diag::Diag;
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd, svd_scratch};
use faer::prelude::default;
use faer::{Auto, Mat, MatMut, MatRef};

use crate::schur::Schur;
use crate::{Failure, is_finite, normalised, parallelism, with_scratch};

fn rescaled(values: &Diag<f64>, scale: f64) -> Vec<f64> {
    values.column_vector().iter().map(|value| value * scale).collect()
}

/// The rising eigenvalues of a symmetric matrix. If its eigenvectors are wanted, they replace it.
pub fn syev(a: &mut [f64], size: usize, with_vectors: bool) -> Result<Vec<f64>, Failure> {
    let (matrix, scale) = normalised(a, size, size)?;
    let vectors = with_vectors.then(|| MatMut::from_column_major_slice_mut(a, size, size));
    let mut values = Diag::zeros(size);
    let par = parallelism(size, size);
    let wanted = if with_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let scratch = self_adjoint_evd_scratch::<f64>(size, wanted, par, default());
    with_scratch(scratch, |stack| self_adjoint_evd(matrix.as_ref(), values.as_mut(), vectors, par, stack, default()))
        .map_err(|_| Failure::NoConvergence)?;
    Ok(rescaled(&values, scale))
}

/// The falling singular values of a matrix that is not wide. `u` and `v` get the singular vectors as columns: none,
/// one for each value or a whole basis, as they have room.
pub fn gesvd(a: &[f64], rows: usize, columns: usize, u: &mut [f64], v: &mut [f64]) -> Result<Vec<f64>, Failure> {
    let (mut matrix, scale) = normalised(a, rows, columns)?;
    let divide_and_conquer = <SvdParams as Auto<f64>>::auto();
    let qr_iteration = SvdParams { recursion_threshold: usize::MAX, ..divide_and_conquer };
    let mut values = None;
    if columns >= divide_and_conquer.recursion_threshold && !u.is_empty() && !v.is_empty() {
        // It is much the faster for vectors, but faer's can lose ten digits where many values are nearly equal.
        values = try_svd(&matrix, u, v, divide_and_conquer).filter(|values| rebuilds(&matrix, u, values, v));
    }
    let values = values.or_else(|| try_svd(&matrix, u, v, qr_iteration)).or_else(|| {
        // Where a matrix has low rank and a regular pattern, what is left of it shrinks with every reflection, until
        // faer takes the reciprocal of a subnormal number. Noise as small as a rounding error breaks the pattern.
        matrix += noise(rows, columns) * f64::EPSILON;
        try_svd(&matrix, u, v, qr_iteration)
    });
    let mut values = rescaled(&values.ok_or(Failure::NoConvergence)?, scale);

    // Divide and conquer leaves values out of order where they are nearly equal.
    let mut order: Vec<_> = (0..columns).collect();
    order.sort_by(|&one, &other| values[other].total_cmp(&values[one]));
    if !order.is_sorted() {
        reorder(&mut values, 1, &order);
        reorder(u, rows, &order);
        reorder(v, columns, &order);
    }
    Ok(values)
}

/// Values from -1 to 1, which are the same each time.
fn noise(rows: usize, columns: usize) -> Mat<f64> {
    let mut random = fastrand::Rng::with_seed(0);
    Mat::from_fn(rows, columns, |_, _| 2.0 * random.f64() - 1.0)
}

/// Whether the factors do what the matrix does to some random vectors, up to rounding.
fn rebuilds(a: &Mat<f64>, u: &[f64], values: &Diag<f64>, v: &[f64]) -> bool {
    let (rows, columns) = a.shape();
    let u = MatRef::from_column_major_slice(&u[..rows * columns], rows, columns);
    let v = MatRef::from_column_major_slice(v, columns, columns);
    let probes = noise(columns, 4);
    let error = a * &probes - u * (values * (v.transpose() * &probes));
    error.norm_max() <= 4.0 * columns as f64 * f64::EPSILON * values.column_vector().norm_max()
}

/// Column `i` becomes the old column `order[i]`, unless the matrix is empty. Any further columns stay.
fn reorder(matrix: &mut [f64], rows: usize, order: &[usize]) {
    let columns: Vec<_> = order.iter().filter_map(|&index| matrix.chunks(rows).nth(index)).flatten().copied().collect();
    matrix[..columns.len()].copy_from_slice(&columns);
}

fn try_svd(a: &Mat<f64>, u: &mut [f64], v: &mut [f64], method: SvdParams) -> Option<Diag<f64>> {
    let (rows, columns) = a.shape();
    // For a tall matrix, faer takes part of a whole basis to be zero already.
    u.fill(0.0);
    let (left, wanted_left) = singular_vectors(u, rows);
    let (right, wanted_right) = singular_vectors(v, columns);
    let mut values = Diag::zeros(columns);
    let par = parallelism(rows, columns);
    let scratch = svd_scratch::<f64>(rows, columns, wanted_left, wanted_right, par, method.into());
    with_scratch(scratch, |stack| svd(a.as_ref(), values.as_mut(), left, right, par, stack, method.into())).ok()?;
    (values.column_vector().is_all_finite() && is_finite(u) && is_finite(v)).then_some(values)
}

fn singular_vectors(room: &mut [f64], rows: usize) -> (Option<MatMut<'_, f64>>, ComputeSvdVectors) {
    let columns = room.len() / rows;
    let wanted = match columns {
        0 => return (None, ComputeSvdVectors::No),
        _ if columns == rows => ComputeSvdVectors::Full,
        _ => ComputeSvdVectors::Thin,
    };
    (Some(MatMut::from_column_major_slice_mut(room, rows, columns)), wanted)
}

/// The eigenvalues of a square matrix, and its unit eigenvectors one after another. Each number is a real part and
/// then an imaginary one. Of two conjugate eigenvalues, the one above the real axis comes first.
///
/// This is not faer's routine, whose vectors are inaccurate or wrong where eigenvalues repeat or nearly do.
pub fn geev(a: &[f64], size: usize) -> Result<[Vec<f64>; 2], Failure> {
    let (matrix, scale) = normalised(a, size, size)?;
    let schur = Schur::of(matrix)?;
    let values = (0..size).map(|k| schur.t[(k, k)] * scale).flat_map(|z| [z.re, z.im]);
    let vectors = (0..size).flat_map(|k| schur.eigenvector(k)).flat_map(|z| [z.re, z.im]);
    Ok([values.collect(), vectors.collect()])
}

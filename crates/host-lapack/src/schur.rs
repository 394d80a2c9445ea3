//! The Schur form of a real square matrix, by Francis's double-shift steps. faer keeps its own private.

use std::array::from_fn;

use faer::linalg::evd::hessenberg::{hessenberg_in_place, hessenberg_in_place_scratch};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflect_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect_by_all, make_householder_in_place,
};
use faer::prelude::default;
use faer::{ColMut, Conj, Mat, MatMut, c64};

use crate::{Failure, parallelism, with_scratch};

const MAX_STEPS_PER_VALUE: usize = 300;
/// After this many steps without progress, an exceptional shift breaks the symmetry that permutations have.
const STEPS_BEFORE_EXCEPTIONAL_SHIFT: usize = 10;

/// `a = q t q*`, with `q` unitary and `t` upper triangular.
pub struct Schur {
    pub q: Mat<c64>,
    pub t: Mat<c64>,
}

impl Schur {
    /// Of a matrix whose largest magnitude is 1.
    pub fn of(mut a: Mat<f64>) -> Result<Self, Failure> {
        let mut q = hessenberg(&mut a);
        real_schur(&mut a, &mut q)?;
        let [mut q, mut t] = [q, a].map(|real| real.map(|&value| c64::from(value)));
        (1..t.nrows()).for_each(|k| split_block(&mut t, &mut q, k - 1));
        Ok(Self { q, t })
    }

    /// Of length 1, and real if its eigenvalue is.
    pub fn eigenvector(&self, k: usize) -> Vec<c64> {
        let Self { q, t } = self;
        let mut weights: Vec<_> = (0..k).map(|row| -t[(row, k)]).chain([c64::ONE]).collect();
        for row in (0..k).rev() {
            // A repeated eigenvalue is treated as one that is off by a rounding error.
            let gap = Some(t[(row, row)] - t[(k, k)]).filter(|gap| gap.norm() > f64::EPSILON);
            weights[row] /= gap.unwrap_or(f64::EPSILON.into());
            let weight = weights[row];
            (0..row).for_each(|above| weights[above] -= weight * t[(above, row)]);
            if weight.norm() > 1.0 / f64::EPSILON {
                weights.iter_mut().for_each(|other| *other /= weight.norm());
            }
        }
        let mut vector = vec![c64::ZERO; q.nrows()];
        for (column, weight) in weights.iter().enumerate() {
            vector.iter_mut().zip(q.col_as_slice(column)).for_each(|(sum, element)| *sum += element * weight);
        }
        if t[(k, k)].im == 0.0 {
            vector.iter_mut().for_each(|element| element.im = 0.0);
        }
        let length = vector.iter().map(c64::norm_sqr).sum::<f64>().sqrt();
        vector.iter().map(|element| element / length).collect()
    }
}

/// Makes `a` zero below its first subdiagonal, and returns the `q` for which the old `a` is `q a q'`.
fn hessenberg(a: &mut Mat<f64>) -> Mat<f64> {
    let size = a.nrows();
    let mut q = Mat::identity(size, size);
    if size > 2 {
        let inner = size - 1;
        let par = parallelism(size, size);
        let mut factors = Mat::zeros(1, inner);
        let scratch = hessenberg_in_place_scratch::<f64>(size, 1, par, default());
        with_scratch(scratch, |stack| hessenberg_in_place(a.as_mut(), factors.as_mut(), par, stack, default()));
        let basis = a.get(1.., ..inner);
        with_scratch(reflect_scratch::<f64>(inner, 1, inner), |stack| {
            reflect_by_all(basis, factors.as_ref(), Conj::No, q.get_mut(1.., 1..), par, stack);
        });
        (0..inner).for_each(|column| a.col_as_slice_mut(column)[column + 2..].fill(0.0));
    }
    q
}

/// Takes steps until a Hessenberg matrix has only blocks of one or two rows on its diagonal.
fn real_schur(h: &mut Mat<f64>, q: &mut Mat<f64>) -> Result<(), Failure> {
    let mut end = h.nrows();
    let mut steps = 0;
    while end > 0 {
        let start = (1..end).rfind(|&k| h[(k, k - 1)].abs() <= f64::EPSILON).unwrap_or(0);
        if start > 0 {
            h[(start, start - 1)] = 0.0;
        }
        if end - start <= 2 {
            end = start;
            steps = 0;
        } else if steps < MAX_STEPS_PER_VALUE {
            steps += 1;
            francis_step(h, q, start, end, steps % STEPS_BEFORE_EXCEPTIONAL_SHIFT == 0);
        } else {
            return Err(Failure::NoConvergence);
        }
    }
    Ok(())
}

/// The 2 x 2 block on the diagonal at `k`, row by row.
fn corner<T: Copy>(a: &Mat<T>, k: usize) -> [T; 4] {
    [a[(k, k)], a[(k, k + 1)], a[(k + 1, k)], a[(k + 1, k + 1)]]
}

/// One step on the rows and columns `start..end`, shifted by the eigenvalues of their last corner.
fn francis_step(h: &mut Mat<f64>, q: &mut Mat<f64>, start: usize, end: usize, is_exceptional: bool) {
    let [mut a, mut b, mut c, mut d] = corner(h, end - 2);
    if is_exceptional {
        let size = c.abs() + h[(end - 2, end - 3)].abs();
        [a, b, c, d] = [d + 0.75 * size, -0.4375 * size, size, d + 0.75 * size];
    }
    let [h00, h01, h10, h11] = corner(h, start);
    let mut bulge =
        [(h00 - a) * (h00 - d) - b * c + h01 * h10, h10 * ((h00 - a) + (h11 - d)), h10 * h[(start + 2, start + 1)]];
    for k in start..end - 1 {
        let count = 3.min(end - k);
        let v = &mut bulge[..count];
        if k > start {
            v.copy_from_slice(&h.col_as_slice(k - 1)[k..k + count]);
        }
        let mut head = std::mem::replace(&mut v[0], 1.0);
        let tau = make_householder_in_place(&mut head, ColMut::from_slice_mut(&mut v[1..])).tau.recip();
        if k > start {
            h.col_as_slice_mut(k - 1)[k..k + count].fill(0.0);
            h[(k, k - 1)] = head;
        }
        // Further down, these columns of `h` hold zeros.
        let rows = end.min(k + 4);
        match *v {
            [first, second] => reflect(h, q, k, rows, [first, second], tau),
            _ => reflect(h, q, k, rows, [v[0], v[1], v[2]], tau),
        }
    }
}

/// Applies `1 - tau v v'` at `k`: to both sides of `h`, on the right in its first `rows` alone, and to the right of `q`.
fn reflect<const N: usize>(h: &mut Mat<f64>, q: &mut Mat<f64>, k: usize, rows: usize, v: [f64; N], tau: f64) {
    let reflected = |values: [f64; N]| -> [f64; N] {
        let along = tau * (0..N).map(|i| v[i] * values[i]).sum::<f64>();
        from_fn(|i| values[i] - along * v[i])
    };
    for column in k..h.ncols() {
        let values = &mut h.col_as_slice_mut(column)[k..k + N];
        values.copy_from_slice(&reflected(from_fn(|i| values[i])));
    }
    let size = q.nrows();
    for (a, rows) in [(h, rows), (q, size)] {
        // As slices, which the compiler can vectorise.
        let mut columns = a.get_mut(..rows, k..k + N).col_iter_mut();
        let columns: [&mut [f64]; N] = from_fn(|_| {
            let column = columns.next().and_then(ColMut::try_as_col_major_mut);
            &mut column.expect("a matrix has contiguous columns").as_slice_mut()[..rows]
        });
        #[expect(clippy::needless_range_loop, reason = "it indexes each column, not the list of them")]
        for row in 0..rows {
            let values = reflected(from_fn(|i| columns[i][row]));
            (0..N).for_each(|i| columns[i][row] = values[i]);
        }
    }
}

/// Makes the 2 x 2 block at `k` triangular. Of two conjugate eigenvalues, the one above the real axis comes first.
fn split_block(t: &mut Mat<c64>, q: &mut Mat<c64>, k: usize) {
    let [a, b, c, d] = corner(t, k).map(|element| element.re);
    if c == 0.0 {
        return;
    }
    let half_gap = (a - d) / 2.0;
    let root = match half_gap * half_gap + b * c {
        square if square < 0.0 => c64::new(0.0, (-square).sqrt()),
        square => square.sqrt().copysign(half_gap).into(),
    };
    // The block has the eigenvalue d + offset, with the unit eigenvector (x, y).
    let offset = half_gap + root;
    let length = offset.norm().hypot(c);
    let (x, y) = (offset / length, c / length);
    let rotate = |pair: MatMut<c64>, x: c64| {
        for mut row in pair.row_iter_mut() {
            (row[0], row[1]) = (x * row[0] + y * row[1], x.conj() * row[1] - y * row[0]);
        }
    };
    rotate(t.get_mut(k..k + 2, k..).transpose_mut(), x.conj());
    rotate(t.subcols_mut(k, 2), x);
    rotate(q.subcols_mut(k, 2), x);
    t[(k, k)] = d + offset;
    t[(k + 1, k)] = c64::ZERO;
    t[(k + 1, k + 1)] = a - offset;
}

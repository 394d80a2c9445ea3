//! The factorisations that take a fixed number of steps. Each works in place, as its namesake in LAPACK does.

use num_traits::Float;

use super::matrix::{Matrix, Reflection, add_scaled};

/// Returns the row that each row was swapped with, counted from 1.
pub fn getrf(a: &mut Matrix) -> Vec<usize> {
    let steps = 0..a.rows.min(a.columns);
    let step = |k| {
        let column = a.column(k);
        let pivot = (k..a.rows).fold(k, |best, row| if column[row].abs() > column[best].abs() { row } else { best });
        (0..a.columns).for_each(|column| a.column_mut(column).swap(k, pivot));
        let divisor = a[(k, k)];
        if divisor != 0.0 {
            a.column_mut(k)[k + 1..].iter_mut().for_each(|value| *value /= divisor);
        }
        for column in k + 1..a.columns {
            let (multipliers, target) = a.column_pair(k, column);
            let factor = -target[k];
            add_scaled(&mut target[k + 1..], factor, &multipliers[k + 1..]);
        }
        pivot + 1
    };
    steps.map(step).collect()
}

/// Of the lower triangle. Returns 0, or the order of the first leading minor that is not positive.
pub fn potrf<T: Float>(a: &mut Matrix<T>) -> i32 {
    for k in 0..a.columns {
        for earlier in 0..k {
            let (done, target) = a.column_pair(earlier, k);
            add_scaled(&mut target[k..], -done[k], &done[k..]);
        }
        let root = a[(k, k)].sqrt();
        if root.is_nan() || root.is_zero() {
            return k as i32 + 1;
        }
        a.column_mut(k)[k + 1..].iter_mut().for_each(|value| *value = *value / root);
        a[(k, k)] = root;
    }
    0
}

/// Clears column `column` below row `row`, from the left.
pub fn clear_below(a: &mut Matrix, row: usize, column: usize) -> Reflection {
    let (reflection, first) = Reflection::clearing(row, &a.column(column)[row..]);
    reflection.reflect_columns(a, column + 1);
    a.column_mut(column)[row..].fill(0.0);
    a[(row, column)] = first;
    reflection
}

/// Returns each reflection's `tau`.
pub fn geqrf(a: &mut Matrix) -> Vec<f64> {
    let steps = 0..a.rows.min(a.columns);
    let step = |k| {
        let reflection = clear_below(a, k, k);
        a.column_mut(k)[k + 1..].copy_from_slice(&reflection.v[1..]);
        reflection.tau
    };
    steps.map(step).collect()
}

pub fn orgqr(a: &Matrix, tau: &[f64]) -> Matrix {
    let unpack = |(k, &tau)| Reflection { start: k, v: [&[1.0], &a.column(k)[k + 1..]].concat(), tau };
    Reflection::product(&tau.iter().enumerate().map(unpack).collect::<Vec<_>>(), a.rows, a.columns)
}

/// Makes a square `a` zero below its first subdiagonal. The old `a` is `q a q'`, with `q` the reflections' product.
pub fn hessenberg(a: &mut Matrix) -> Vec<Reflection> {
    let steps = 0..a.rows.saturating_sub(2);
    let step = |k| {
        let reflection = clear_below(a, k + 1, k);
        reflection.reflect_rows(a, 0);
        reflection
    };
    steps.map(step).collect()
}

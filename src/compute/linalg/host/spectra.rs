//! Singular values, and the eigenvalues of symmetric matrices: a reduction to two diagonals, then shifted QR steps.
//!
//! Golub and Van Loan's "Matrix Computations" describes both. They give `None` if the steps do not converge.

use std::ops::Range;

use super::direct::{clear_below, hessenberg};
use super::matrix::{Matrix, Reflection, Rotation};

/// Beside the largest element of a normalised matrix.
const NEGLIGIBLE: f64 = f64::EPSILON / 2.0;
/// Two or three are usual.
const MOST_STEPS_PER_VALUE: usize = 60;

/// A diagonal, and the one beside it.
struct Bands {
    main: Vec<f64>,
    side: Vec<f64>,
}

impl Bands {
    fn of(size: usize, element: impl Fn(usize, usize) -> f64) -> Self {
        Self { main: (0..size).map(|k| element(k, k)).collect(), side: (1..size).map(|k| element(k - 1, k)).collect() }
    }

    /// Takes steps on the last run of side elements that matter, until there is none.
    fn diagonalise(mut self, mut step: impl FnMut(&mut Self, Range<usize>)) -> Option<Vec<f64>> {
        for _ in 0..=MOST_STEPS_PER_VALUE * self.main.len() {
            self.side.iter_mut().filter(|value| value.abs() <= NEGLIGIBLE).for_each(|value| *value = 0.0);
            let Some(last) = self.side.iter().rposition(|&value| value != 0.0) else { return Some(self.main) };
            let first = self.side[..last].iter().rposition(|&value| value == 0.0).map_or(0, |zero| zero + 1);
            step(&mut self, first..last + 1);
        }
        None
    }

    fn symmetric_step(&mut self, run: Range<usize>, vectors: &mut Option<Matrix>) {
        let (d, e, end) = (&mut self.main, &mut self.side, run.end);
        let (mut lead, mut bulge) = (d[run.start] - wilkinson_shift(d[end - 1], e[end - 1], d[end]), e[run.start]);
        for k in run.clone() {
            let (rotation, length) = Rotation::clearing(lead, bulge);
            if k > run.start {
                e[k - 1] = length;
            }
            let (left, right) = (rotation.apply(d[k], e[k]), rotation.apply(e[k], d[k + 1]));
            ((d[k], e[k]), (_, d[k + 1])) = (rotation.apply(left.0, right.0), rotation.apply(left.1, right.1));
            rotation.accumulate(vectors, k, k + 1);
            if k + 1 < end {
                (lead, (bulge, e[k + 1])) = (e[k], rotation.apply(0.0, e[k + 1]));
            }
        }
    }

    fn bidiagonal_step(&mut self, run: Range<usize>, u: &mut Option<Matrix>, v: &mut Option<Matrix>) {
        if let Some(row) = run.clone().find(|&k| self.main[k].abs() <= NEGLIGIBLE) {
            return self.clear_row(row, run.end, u);
        }
        let (d, e, end) = (&mut self.main, &mut self.side, run.end);
        let above = if run.len() > 1 { e[end - 2] } else { 0.0 };
        let [before, corner] = [(d[end - 1], above), (d[end], e[end - 1])].map(|(d, e)| d * d + e * e);
        let shift = wilkinson_shift(before, d[end - 1] * e[end - 1], corner);
        let (mut lead, mut bulge) = (d[run.start] * d[run.start] - shift, d[run.start] * e[run.start]);
        for k in run.clone() {
            let (right, length) = Rotation::clearing(lead, bulge);
            if k > run.start {
                e[k - 1] = length;
            }
            ((d[k], e[k]), (bulge, d[k + 1])) = (right.apply(d[k], e[k]), right.apply(0.0, d[k + 1]));
            right.accumulate(v, k, k + 1);

            let (left, length) = Rotation::clearing(d[k], bulge);
            (d[k], (e[k], d[k + 1])) = (length, left.apply(e[k], d[k + 1]));
            left.accumulate(u, k, k + 1);
            if k + 1 < end {
                (lead, (bulge, e[k + 1])) = (e[k], left.apply(0.0, e[k + 1]));
            }
        }
    }

    /// A zero on the diagonal would stall the steps. Pushing its row's other element off the end splits the run.
    fn clear_row(&mut self, row: usize, end: usize, u: &mut Option<Matrix>) {
        self.main[row] = 0.0;
        let mut stray = std::mem::take(&mut self.side[row]);
        for k in row + 1..=end {
            let (rotation, length) = Rotation::clearing(self.main[k], stray);
            self.main[k] = length;
            rotation.inverse().accumulate(u, row, k);
            if k < end {
                (self.side[k], stray) = rotation.apply(self.side[k], 0.0);
            }
        }
    }
}

/// The eigenvalue of a symmetric 2 x 2 matrix that is nearer to its last element.
fn wilkinson_shift(first: f64, side: f64, last: f64) -> f64 {
    let half_gap = (first - last) / 2.0;
    last - side * side / (half_gap + half_gap.hypot(side).copysign(half_gap))
}

/// The indices that put values in rising order.
fn ranking(values: &[f64], key: impl Fn(f64) -> f64) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&one, &other| key(values[one]).total_cmp(&key(values[other])));
    order
}

/// The rising eigenvalues of a symmetric matrix, and perhaps its eigenvectors.
pub fn syev(mut a: Matrix, with_vectors: bool) -> Option<(Vec<f64>, Option<Matrix>)> {
    let scale = a.normalise()?;
    let reflections = hessenberg(&mut a);
    let mut vectors = with_vectors.then(|| Reflection::product(&reflections, a.rows, a.rows));
    let bands = Bands::of(a.rows, |row, column| a[(column, row)]);
    let values = bands.diagonalise(|bands, run| bands.symmetric_step(run, &mut vectors))?;

    let order = ranking(&values, |value| value);
    vectors.iter_mut().for_each(|vectors| vectors.reorder_columns(&order));
    Some((order.iter().map(|&index| values[index] * scale).collect(), vectors))
}

/// The falling singular values of a matrix that is not wide, perhaps the first columns of `u`, and perhaps `v`.
pub fn gesvd(mut a: Matrix, u_columns: Option<usize>, with_v: bool) -> Option<(Vec<f64>, [Option<Matrix>; 2])> {
    let (scale, size) = (a.normalise()?, a.columns);
    let (mut lefts, mut rights) = (Vec::new(), Vec::new());
    for k in 0..size {
        lefts.push(clear_below(&mut a, k, k));
        if k + 2 < size {
            let row: Vec<_> = (k + 1..size).map(|column| a[(k, column)]).collect();
            let (reflection, _) = Reflection::clearing(k + 1, &row);
            reflection.reflect_rows(&mut a, k);
            rights.push(reflection);
        }
    }
    let mut u = u_columns.map(|columns| Reflection::product(&lefts, a.rows, columns));
    let mut v = with_v.then(|| Reflection::product(&rights, size, size));
    let bands = Bands::of(size, |row, column| a[(row, column)]);
    let values = bands.diagonalise(|bands, run| bands.bidiagonal_step(run, &mut u, &mut v))?;

    if let Some(v) = &mut v {
        for k in (0..size).filter(|&k| values[k] < 0.0) {
            v.column_mut(k).iter_mut().for_each(|value| *value = -*value);
        }
    }
    let order = ranking(&values, |value| -value.abs());
    u.iter_mut().chain(&mut v).for_each(|vectors| vectors.reorder_columns(&order));
    Some((order.iter().map(|&index| values[index].abs() * scale).collect(), [u, v]))
}

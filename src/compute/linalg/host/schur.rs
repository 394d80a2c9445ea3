//! The Schur form of a real square matrix, by Francis's double-shift steps, and what follows from it.

use num_complex::Complex64 as Complex;
use num_traits::Zero;

use super::direct::hessenberg;
use super::matrix::{Matrix, Reflection, add_scaled};

const MOST_STEPS_PER_VALUE: usize = 300;
/// After this many steps without progress, an unusual shift breaks the symmetry that permutations have.
const STEPS_BEFORE_UNUSUAL_SHIFT: usize = 10;

/// `a = scale q t q*`, with `q` unitary and `t` upper triangular.
pub struct Schur {
    q: Matrix<Complex>,
    t: Matrix<Complex>,
    scale: f64,
}

impl Schur {
    /// `None` if the steps do not converge.
    pub fn of(mut a: Matrix) -> Option<Self> {
        let (scale, size) = (a.normalise()?, a.rows);
        let mut q = Reflection::product(&hessenberg(&mut a), size, size);
        let (mut end, mut steps) = (size, 0);
        while end > 0 {
            let start = (1..end).rfind(|&k| a[(k, k - 1)].abs() <= f64::EPSILON).unwrap_or(0);
            if start > 0 {
                a[(start, start - 1)] = 0.0;
            }
            if end - start <= 2 {
                (end, steps) = (start, 0);
            } else if steps < MOST_STEPS_PER_VALUE {
                steps += 1;
                francis_step(&mut a, &mut q, start, end, steps % STEPS_BEFORE_UNUSUAL_SHIFT == 0);
            } else {
                return None;
            }
        }
        let [q, t] = [q, a].map(|real| Matrix::from_fn(size, size, |row, column| real[(row, column)].into()));
        let mut schur = Self { q, t, scale };
        (1..size).for_each(|k| schur.split_block(k - 1));
        Some(schur)
    }

    /// Makes the 2 x 2 block at `k` triangular. Of two conjugate eigenvalues, the one above the real axis comes first.
    fn split_block(&mut self, k: usize) {
        let Self { q, t, .. } = self;
        let [a, b, c, d] = corner(t, k).map(|element| element.re);
        if c == 0.0 {
            return;
        }
        let half_gap = (a - d) / 2.0;
        let root = match half_gap * half_gap + b * c {
            square if square < 0.0 => Complex::new(0.0, (-square).sqrt()),
            square => square.sqrt().copysign(half_gap).into(),
        };
        // The block has the eigenvalue d + offset, with the unit eigenvector (x, y).
        let offset = half_gap + root;
        let (x, y) = (offset / offset.norm().hypot(c), c / offset.norm().hypot(c));
        for j in k..t.columns {
            let (upper, lower) = (t[(k, j)], t[(k + 1, j)]);
            (t[(k, j)], t[(k + 1, j)]) = (x.conj() * upper + y * lower, x * lower - y * upper);
        }
        for (left, right) in [t.column_pair(k, k + 1), q.column_pair(k, k + 1)] {
            left.iter_mut().zip(right).for_each(|(l, r)| (*l, *r) = (x * *l + y * *r, x.conj() * *r - y * *l));
        }
        (t[(k, k)], t[(k + 1, k)], t[(k + 1, k + 1)]) = (d + offset, Complex::zero(), a - offset);
    }

    pub fn eigenvalues(&self) -> Vec<Complex> {
        (0..self.t.rows).map(|k| self.t[(k, k)] * self.scale).collect()
    }

    /// Of length 1, and real if its eigenvalue is.
    pub fn eigenvector(&self, k: usize) -> Vec<Complex> {
        let (t, value) = (&self.t, self.t[(k, k)]);
        let mut weights: Vec<_> = t.column(k)[..k].iter().map(|element| -element).chain([1.0.into()]).collect();
        for row in (0..k).rev() {
            // A repeated eigenvalue is treated as one that is off by a rounding error.
            let gap = Some(t[(row, row)] - value).filter(|gap| gap.norm() > f64::EPSILON);
            weights[row] /= gap.unwrap_or(f64::EPSILON.into());
            let weight = weights[row];
            add_scaled(&mut weights[..row], -weight, t.column(row));
            if weight.norm() > 1.0 / f64::EPSILON {
                weights.iter_mut().for_each(|other| *other /= weight.norm());
            }
        }
        let mut vector = combination(&self.q, weights);
        if value.im == 0.0 {
            vector.iter_mut().for_each(|element| element.im = 0.0);
        }
        let length = vector.iter().map(Complex::norm_sqr).sum::<f64>().sqrt();
        vector.iter().map(|element| element / length).collect()
    }

    /// The principal square root, if it exists and is real. `precision` is that of the matrix's elements.
    pub fn square_root(&self, precision: f64) -> Option<Matrix> {
        let (size, mut root) = (self.t.rows, self.t.clone());
        let noise = 4.0 * precision * size as f64;
        for k in 0..size {
            let value = root[(k, k)];
            root[(k, k)] = match value.re <= 0.0 {
                true if value.norm() <= noise => Complex::zero(),
                true if value.im == 0.0 => return None,
                _ => value.sqrt(),
            };
            for row in (0..k).rev() {
                let (done, target) = root.column_pair(row, k);
                target[row] = match done[row] + target[k] {
                    sum if !sum.is_zero() => target[row] / sum,
                    _ if target[row].norm() <= noise => Complex::zero(),
                    _ => return None,
                };
                let factor = -target[row];
                add_scaled(&mut target[..row], factor, done);
            }
        }
        let column = |k| {
            let inner = combination(&root, (0..size).map(|j| self.q[(k, j)].conj()));
            combination(&self.q, inner).into_iter().map(|element| element.re * self.scale.sqrt())
        };
        Some(Matrix { rows: size, columns: size, values: (0..size).flat_map(column).collect() })
    }
}

/// The weighted sum of the first columns.
fn combination(a: &Matrix<Complex>, weights: impl IntoIterator<Item = Complex>) -> Vec<Complex> {
    let mut sum = vec![Complex::zero(); a.rows];
    weights.into_iter().enumerate().for_each(|(k, weight)| add_scaled(&mut sum, weight, a.column(k)));
    sum
}

/// The 2 x 2 block on the diagonal at `k`, row by row.
fn corner<T: Copy>(a: &Matrix<T>, k: usize) -> [T; 4] {
    [a[(k, k)], a[(k, k + 1)], a[(k + 1, k)], a[(k + 1, k + 1)]]
}

/// One step on the rows and columns `start..end` of a Hessenberg matrix, shifted by the eigenvalues of their corner.
fn francis_step(h: &mut Matrix, q: &mut Matrix, start: usize, end: usize, is_unusual: bool) {
    let [mut a, mut b, mut c, mut d] = corner(h, end - 2);
    if is_unusual {
        let size = c.abs() + h[(end - 2, end - 3)].abs();
        [a, b, c, d] = [d + 0.75 * size, -0.4375 * size, size, d + 0.75 * size];
    }
    let [h00, h01, h10, h11] = corner(h, start);
    let shifted =
        [(h00 - a) * (h00 - d) - b * c + h01 * h10, h10 * ((h00 - a) + (h11 - d)), h10 * h[(start + 2, start + 1)]];
    for k in start..end - 1 {
        let rows = k..end.min(k + 3);
        let (reflection, first) =
            Reflection::clearing(k, if k == start { &shifted } else { &h.column(k - 1)[rows.clone()] });
        if k > start {
            h.column_mut(k - 1)[rows].fill(0.0);
            h[(k, k - 1)] = first;
        }
        reflection.reflect_columns(h, k);
        reflection.reflect_rows(h, 0);
        reflection.reflect_rows(q, 0);
    }
}

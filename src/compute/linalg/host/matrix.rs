//! A dense matrix on the host, and the two orthogonal transformations that every algorithm here is made of.

use std::ops::{Index, IndexMut};

/// Column-major.
#[derive(Clone, Debug)]
pub struct Matrix<T = f64> {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<T>,
}

impl<T> Matrix<T> {
    pub fn from_fn(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> T) -> Self {
        Self { rows, columns, values: (0..rows * columns).map(|index| element(index % rows, index / rows)).collect() }
    }

    pub fn column(&self, index: usize) -> &[T] {
        &self.values[index * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, index: usize) -> &mut [T] {
        &mut self.values[index * self.rows..][..self.rows]
    }

    /// Two columns, of which the first is further left.
    pub fn column_pair(&mut self, left: usize, right: usize) -> (&mut [T], &mut [T]) {
        let (before, after) = self.values.split_at_mut(right * self.rows);
        (&mut before[left * self.rows..][..self.rows], &mut after[..self.rows])
    }
}

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.values[column * self.rows + row]
    }
}

impl<T> IndexMut<(usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.values[column * self.rows + row]
    }
}

impl Matrix {
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self[(column, row)])
    }

    /// Divides by the largest magnitude, and returns it. Rounding errors are then relative to 1, and squares cannot
    /// overflow. `None` if an element is not finite.
    pub fn normalise(&mut self) -> Option<f64> {
        let scale = largest(&self.values).max(f64::MIN_POSITIVE);
        self.values.iter_mut().for_each(|value| *value /= scale);
        self.values.iter().all(|value| value.is_finite()).then_some(scale)
    }

    /// Column `i` becomes the old column `order[i]`. Any further columns stay.
    pub fn reorder_columns(&mut self, order: &[usize]) {
        let reordered: Vec<_> = order.iter().flat_map(|&index| self.column(index)).copied().collect();
        self.values[..reordered.len()].copy_from_slice(&reordered);
    }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// Of slices of one length. Separate partial sums let the compiler use vector instructions.
fn dot(x: &[f64], y: &[f64]) -> f64 {
    const LANES: usize = 8;
    let ((x_vecs, x_rest), (y_vecs, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let add =
        |sums: [f64; LANES], (x, y): (&[f64; LANES], &[f64; LANES])| std::array::from_fn(|k| sums[k] + x[k] * y[k]);
    let sums = x_vecs.iter().zip(y_vecs).fold([0.0; LANES], add);
    sums.into_iter().chain(x_rest.iter().zip(y_rest).map(|(x, y)| x * y)).sum()
}

/// `y += factor x`
pub fn add_scaled<T: num_traits::Num + Copy>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = *y + factor * x);
}

/// Householder's reflection `1 - tau v v'`, of the coordinates from `start` on.
pub struct Reflection {
    pub start: usize,
    /// It starts with 1.
    pub v: Vec<f64>,
    pub tau: f64,
}

impl Reflection {
    /// The reflection that leaves only a first element of `x`, and that element. The signs are LAPACK's.
    pub fn clearing(start: usize, x: &[f64]) -> (Self, f64) {
        let (mut v, scale) = (x.to_vec(), largest(x));
        let (mut tau, mut first) = (0.0, x[0]);
        if x[1..].iter().any(|&value| value != 0.0) {
            v.iter_mut().for_each(|value| *value /= scale);
            let norm = v.iter().map(|value| value * value).sum::<f64>().sqrt().copysign(v[0]);
            let lead = v[0] + norm;
            v.iter_mut().for_each(|value| *value /= lead);
            (tau, first) = (lead / norm, -norm * scale);
        }
        v[0] = 1.0;
        (Self { start, v, tau }, first)
    }

    /// Multiplies the columns from `first` on, from the left.
    pub fn reflect_columns(&self, a: &mut Matrix, first: usize) {
        for column in first..a.columns {
            let part = &mut a.column_mut(column)[self.start..];
            let along = dot(&part[..self.v.len()], &self.v);
            add_scaled(part, -self.tau * along, &self.v);
        }
    }

    /// Multiplies the rows from `first` on, from the right.
    pub fn reflect_rows(&self, a: &mut Matrix, first: usize) {
        let mut along = vec![0.0; a.rows - first];
        for (column, &v) in (self.start..).zip(&self.v) {
            add_scaled(&mut along, v, &a.column(column)[first..]);
        }
        for (column, &v) in (self.start..).zip(&self.v) {
            add_scaled(&mut a.column_mut(column)[first..], -self.tau * v, &along);
        }
    }

    /// The first columns of the product of reflections whose starts rise.
    pub fn product(reflections: &[Self], rows: usize, columns: usize) -> Matrix {
        let mut product = Matrix::from_fn(rows, columns, |row, column| f64::from(row == column));
        reflections.iter().rev().for_each(|reflection| reflection.reflect_columns(&mut product, reflection.start));
        product
    }
}

/// Givens's rotation of a plane.
#[derive(Clone, Copy)]
pub struct Rotation {
    cos: f64,
    sin: f64,
}

impl Rotation {
    /// The rotation that takes `(x, y)` to `(length, 0)`, and that length.
    pub fn clearing(x: f64, y: f64) -> (Self, f64) {
        let length = x.hypot(y);
        // A subnormal length has too few digits to divide by.
        let (cos, sin) = if length < f64::MIN_POSITIVE { (1.0, 0.0) } else { (x / length, y / length) };
        (Self { cos, sin }, length)
    }

    pub fn inverse(self) -> Self {
        Self { sin: -self.sin, ..self }
    }

    pub fn apply(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }

    /// Applies it to the pairs of elements of two columns, if the matrix is wanted.
    pub fn accumulate(self, vectors: &mut Option<Matrix>, left: usize, right: usize) {
        if let Some((xs, ys)) = vectors.as_mut().map(|vectors| vectors.column_pair(left, right)) {
            xs.iter_mut().zip(ys).for_each(|(x, y)| (*x, *y) = self.apply(*x, *y));
        }
    }
}

//! Each factorisation must rebuild its matrix, over seeded matrices of the kinds that trip such algorithms up.

use host_lapack::{Failure, geev, gesvd, sqrtm, syev};

const TOLERANCE: f64 = 1e-13;
const KINDS: usize = 9;
/// Matrices of each kind in a round. `HOST_LAPACK_ROUNDS` asks for more rounds, which suit a release build.
const ROUND: usize = 50;
/// Large enough for blocked reflections, and for divide and conquer.
const LARGE: usize = 130;

/// Column-major.
#[derive(Clone, Debug)]
struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl Matrix {
    fn from_fn(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> f64) -> Self {
        Self { rows, columns, values: (0..rows * columns).map(|index| element(index % rows, index / rows)).collect() }
    }

    fn diagonal(rows: usize, values: &[f64]) -> Self {
        Self::from_fn(rows, values.len(), |i, j| if i == j { values[j] } else { 0.0 })
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.values[column * self.rows + row]
    }

    fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self.at(j, i))
    }

    fn times(&self, other: &Self) -> Self {
        Self::from_fn(self.rows, other.columns, |i, j| (0..self.columns).map(|k| self.at(i, k) * other.at(k, j)).sum())
    }

    fn plus(&self, factor: f64, other: &Self) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| self.at(i, j) + factor * other.at(i, j))
    }
}

/// Matrices with up to `extra_rows` more rows than columns, and no element much above 1.
fn samples(extra_rows: usize) -> impl Iterator<Item = Matrix> {
    let mut random = fastrand::Rng::with_seed(1);
    let rounds = std::env::var("HOST_LAPACK_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    (0..rounds * ROUND * KINDS).map(move |trial| {
        let n = match trial / KINDS % ROUND {
            0 if rounds > 1 || trial % 4 == 0 => LARGE + random.usize(..rounds),
            1 => random.usize(10..50),
            _ => random.usize(1..10),
        };
        let m = n + random.usize(..=extra_rows);
        let tiny = 0.1f64.powi(random.i32(0..18));
        let mut draw = || random.f64() - 0.5;
        let mut dense = |rows, columns| Matrix::from_fn(rows, columns, |_, _| draw());
        match trial % KINDS {
            0 => dense(m, n),
            1 => dense(m, 1 + trial % 2).times(&dense(1 + trial % 2, n)),
            2 => Matrix::from_fn(m, n, |_, _| f64::from(draw() > 0.0)),
            3 => Matrix::from_fn(m, n, |_, _| f64::from(draw() > 0.35)),
            4 => Matrix::from_fn(m, n, |i, j| if i == j { (draw() * 3.0).round() } else { draw() * tiny }),
            5 => Matrix::from_fn(m, n, |i, _| draw() * tiny.powi(i as i32)),
            6 => Matrix::from_fn(m, n, |_, _| 1.0),
            7 => Matrix::from_fn(m, n, |i, j| f64::from(i <= j)),
            _ => Matrix::from_fn(m, n, |i, j| f64::from((i + 1) % (n + trial % 2) == j)),
        }
    })
}

/// Rounding errors grow with the size, so the tolerance does too, beyond ten rows.
#[track_caller]
fn assert_close(got: &Matrix, expected: &Matrix) {
    assert_eq!((got.rows, got.columns), (expected.rows, expected.columns));
    let tolerance = TOLERANCE * got.rows.div_ceil(10) as f64;
    for (x, y) in got.values.iter().zip(&expected.values) {
        assert!((x - y).abs() <= tolerance * y.abs().max(1.0), "{x} is not {y}, in {} x {}", got.rows, got.columns);
    }
}

#[track_caller]
fn assert_orthonormal(q: &Matrix) {
    assert_close(&q.transposed().times(q), &Matrix::diagonal(q.columns, &vec![1.0; q.columns]));
}

#[test]
fn singular_vectors_rebuild_the_matrix() {
    for a in samples(6) {
        let [mut u, mut v] = [a.rows, a.columns].map(|size| Matrix::from_fn(size, size, |_, _| f64::NAN));
        let values = gesvd(&a.values, a.rows, a.columns, &mut u.values, &mut v.values).unwrap();
        assert!(values.iter().rev().is_sorted() && values.iter().all(|&value| value >= 0.0));
        assert_orthonormal(&u);
        assert_orthonormal(&v);
        assert_close(&u.times(&Matrix::diagonal(a.rows, &values)).times(&v.transposed()), &a);

        let alone = gesvd(&a.values, a.rows, a.columns, &mut [], &mut []).unwrap();
        assert_close(&Matrix::diagonal(a.rows, &alone), &Matrix::diagonal(a.rows, &values));
    }
}

#[test]
fn symmetric_eigenvectors_are_only_stretched() {
    for a in samples(0) {
        let a = a.plus(1.0, &a.transposed());
        let mut vectors = a.clone();
        let values = syev(&mut vectors.values, a.rows, true).unwrap();
        assert!(values.is_sorted());
        assert_orthonormal(&vectors);
        assert_close(&a.times(&vectors), &vectors.times(&Matrix::diagonal(a.rows, &values)));
    }
}

#[test]
fn complex_eigenvectors_are_only_stretched() {
    for a in samples(0) {
        let size = a.rows;
        let [values, vectors] = geev(&a.values, size).unwrap_or_else(|_| panic!("no convergence on {a:?}"));
        let part = |numbers: &[f64], part| numbers.iter().skip(part).step_by(2).copied().collect::<Vec<_>>();
        let [value_re, value_im] = [0, 1].map(|k| Matrix::diagonal(size, &part(&values, k)));
        let [re, im] = [0, 1].map(|k| Matrix { rows: size, columns: size, values: part(&vectors, k) });
        assert_close(&a.times(&re), &re.times(&value_re).plus(-1.0, &im.times(&value_im)));
        assert_close(&a.times(&im), &re.times(&value_im).plus(1.0, &im.times(&value_re)));

        let tolerance = TOLERANCE * size as f64;
        assert!((0..size).map(|k| a.at(k, k) - value_re.at(k, k)).sum::<f64>().abs() < tolerance);
        assert!(vectors.chunks(2 * size).all(|x| (x.iter().map(|x| x * x).sum::<f64>() - 1.0).abs() < tolerance));
    }
}

#[test]
fn the_square_root_of_a_square_is_found() {
    for a in samples(0) {
        // This moves every eigenvalue into the right half-plane, where the principal root has them.
        let root = a.plus(6.0f64.max(a.rows as f64 / 8.0), &Matrix::diagonal(a.rows, &vec![1.0; a.rows]));
        let mut square = root.times(&root);
        sqrtm(&mut square.values, a.rows, f64::EPSILON).unwrap();
        assert_close(&square, &root);
    }
}

#[test]
fn extreme_scales_survive() {
    for scale in [1e-300, 1e300] {
        let values = gesvd(&[3.0 * scale, 4.0 * scale, 0.0, 0.0], 2, 2, &mut [], &mut []).unwrap();
        assert!((values[0] / scale - 5.0).abs() < TOLERANCE);
    }
}

#[test]
fn what_is_not_finite_is_refused() {
    for bad in [f64::NAN, f64::INFINITY] {
        let a = || vec![1.0, bad, bad, 1.0];
        assert_eq!(syev(&mut a(), 2, true), Err(Failure::NotFinite));
        assert_eq!(gesvd(&a(), 2, 2, &mut [], &mut []), Err(Failure::NotFinite));
        assert_eq!(geev(&a(), 2), Err(Failure::NotFinite));
        assert_eq!(sqrtm(&mut a(), 2, f64::EPSILON), Err(Failure::NotFinite));
    }
}

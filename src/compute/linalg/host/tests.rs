//! Each factorisation must rebuild its matrix, over seeded matrices of the kinds that trip such algorithms up.

use num_complex::Complex64 as Complex;

use super::matrix::Matrix;
use super::schur::Schur;
use super::{direct, spectra};

const TOLERANCE: f64 = 1e-13;

/// Matrices with up to `extra_rows` more rows than columns, and no element much above 1.
fn samples(extra_rows: usize) -> impl Iterator<Item = Matrix> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..2800).map(move |trial| {
        let n = random.usize(1..10);
        let (m, tiny) = (n + random.usize(..=extra_rows), 0.1f64.powi(random.i32(0..18)));
        let mut draw = || random.f64() - 0.5;
        let mut dense = |rows, columns| Matrix::from_fn(rows, columns, |_, _| draw());
        match trial % 7 {
            0 => dense(m, n),
            1 => product(&dense(m, 1 + trial % 2), &dense(1 + trial % 2, n)),
            2 => Matrix::from_fn(m, n, |_, _| f64::from(draw() > 0.0)),
            3 => Matrix::from_fn(m, n, |_, _| f64::from(draw() > 0.35)),
            4 => Matrix::from_fn(m, n, |i, j| if i == j { (draw() * 3.0).round() } else { draw() * tiny }),
            5 => Matrix::from_fn(m, n, |i, _| draw() * tiny.powi(i as i32)),
            _ => Matrix::from_fn(m, n, |i, j| f64::from((i + 1) % (n + trial % 2) == j)),
        }
    })
}

fn product(a: &Matrix, b: &Matrix) -> Matrix {
    Matrix::from_fn(a.rows, b.columns, |i, j| (0..a.columns).map(|k| a[(i, k)] * b[(k, j)]).sum())
}

fn diagonal(rows: usize, values: &[f64]) -> Matrix {
    Matrix::from_fn(rows, values.len(), |i, j| if i == j { values[j] } else { 0.0 })
}

fn upper(a: &Matrix, rows: usize) -> Matrix {
    Matrix::from_fn(rows, a.columns, |i, j| if i <= j { a[(i, j)] } else { 0.0 })
}

#[track_caller]
fn assert_close(got: &Matrix, expected: &Matrix) {
    let is_close = got.values.iter().zip(&expected.values).all(|(x, y)| (x - y).abs() <= TOLERANCE * y.abs().max(1.0));
    assert!(is_close && got.values.len() == expected.values.len(), "{got:?}\nis not\n{expected:?}");
}

#[track_caller]
fn assert_orthonormal(q: &Matrix) {
    assert_close(&product(&q.transposed(), q), &diagonal(q.columns, &vec![1.0; q.columns]));
}

#[test]
fn lu_rebuilds_the_swapped_rows() {
    for mut a in samples(3) {
        let mut packed = a.clone();
        for (row, swap) in direct::getrf(&mut packed).into_iter().enumerate() {
            (0..a.columns).for_each(|column| a.column_mut(column).swap(row, swap - 1));
        }
        let l = Matrix::from_fn(a.rows, a.columns, |i, j| if i > j { packed[(i, j)] } else { f64::from(i == j) });
        assert!(l.values.iter().all(|value| value.abs() <= 1.0));
        assert_close(&product(&l, &upper(&packed, a.columns)), &a);
    }
}

#[test]
fn qr_rebuilds_the_matrix() {
    for a in samples(3) {
        let mut packed = a.clone();
        let tau = direct::geqrf(&mut packed);
        let q = direct::orgqr(&packed, &tau);
        assert_orthonormal(&q);
        assert_close(&product(&q, &upper(&packed, a.columns)), &a);
    }
}

#[test]
fn singular_vectors_rebuild_the_matrix() {
    for a in samples(3) {
        let (values, vectors) = spectra::gesvd(a.clone(), Some(a.rows), true).unwrap();
        let [u, v] = vectors.map(Option::unwrap);
        assert!(values.iter().rev().is_sorted() && values.iter().all(|&value| value >= 0.0));
        [&u, &v].into_iter().for_each(assert_orthonormal);
        assert_close(&product(&product(&u, &diagonal(a.rows, &values)), &v.transposed()), &a);
    }
}

#[test]
fn symmetric_eigenvectors_are_only_stretched() {
    for a in samples(0) {
        let a = Matrix::from_fn(a.rows, a.rows, |i, j| a[(i, j)] + a[(j, i)]);
        let (values, vectors) = spectra::syev(a.clone(), true).unwrap();
        let vectors = vectors.unwrap();
        assert!(values.is_sorted());
        assert_orthonormal(&vectors);
        assert_close(&product(&a, &vectors), &product(&vectors, &diagonal(a.rows, &values)));
    }
}

#[test]
fn complex_eigenvectors_are_only_stretched() {
    for a in samples(0) {
        let schur = Schur::of(a.clone()).unwrap_or_else(|| panic!("no convergence on {a:?}"));
        let values = schur.eigenvalues();
        let trace: f64 = (0..a.rows).map(|k| a[(k, k)]).sum();
        assert!((values.iter().sum::<Complex>() - trace).norm() < TOLERANCE, "{a:?}");
        for (k, value) in values.into_iter().enumerate() {
            let x = schur.eigenvector(k);
            let residual = |i| (0..a.rows).map(|j| a[(i, j)] * x[j]).sum::<Complex>() - value * x[i];
            assert!((0..a.rows).all(|i| residual(i).norm() < TOLERANCE), "eigenvector {k} of {a:?}");
        }
    }
}

#[test]
fn the_square_root_of_a_square_is_found() {
    for mut root in samples(0) {
        // This moves every eigenvalue into the right half-plane, where the principal root has them.
        (0..root.rows).for_each(|k| root[(k, k)] += 6.0);
        assert_close(&Schur::of(product(&root, &root)).unwrap().square_root(f64::EPSILON).unwrap(), &root);
    }
}

#[test]
fn extreme_scales_survive_and_nan_is_refused() {
    for scale in [1e-300, 1e300] {
        let a = Matrix { rows: 2, columns: 2, values: vec![3.0 * scale, 4.0 * scale, 0.0, 0.0] };
        assert!((spectra::gesvd(a, None, false).unwrap().0[0] / scale - 5.0).abs() < TOLERANCE);
    }
    assert!(spectra::syev(Matrix::from_fn(2, 2, |_, _| f64::NAN), true).is_none());
}

//! The square root of a matrix, from its Schur form.

use faer::{Mat, MatMut, c64};

use crate::schur::Schur;
use crate::{Failure, normalised};

/// Replaces a matrix with its principal square root. `precision` is the relative spacing of the matrix's elements.
pub fn sqrtm(a: &mut [f64], size: usize, precision: f64) -> Result<(), Failure> {
    let (matrix, scale) = normalised(a, size, size)?;
    let Schur { q, mut t } = Schur::of(matrix)?;
    triangular_root(&mut t, 4.0 * precision * size as f64)?;

    // The real part of q t q*.
    let parts = |z: &Mat<c64>| [z.map(|z| z.re), z.map(|z| z.im)];
    let [q_re, q_im] = parts(&q);
    let [t_re, t_im] = parts(&t);
    let root = (&q_re * &t_re - &q_im * &t_im) * q_re.transpose() + (&q_re * &t_im + &q_im * &t_re) * q_im.transpose();
    MatMut::from_column_major_slice_mut(a, size, size).copy_from(root * scale.sqrt());
    Ok(())
}

/// The principal root of an upper triangular matrix, by Björck and Hammarling's recurrence. Magnitudes up to `noise`
/// may be rounded zeros.
fn triangular_root(t: &mut Mat<c64>, noise: f64) -> Result<(), Failure> {
    for k in 0..t.nrows() {
        let value = t[(k, k)];
        t[(k, k)] = match value.re <= 0.0 {
            true if value.norm() <= noise => c64::ZERO,
            true if value.im == 0.0 => return Err(Failure::NoRealRoot),
            _ => value.sqrt(),
        };
        for row in (0..k).rev() {
            let element = match t[(row, row)] + t[(k, k)] {
                sum if sum != c64::ZERO => t[(row, k)] / sum,
                _ if t[(row, k)].norm() <= noise => c64::ZERO,
                _ => return Err(Failure::NoRealRoot),
            };
            t[(row, k)] = element;
            for above in 0..row {
                let known = t[(above, row)] * element;
                t[(above, k)] -= known;
            }
        }
    }
    Ok(())
}

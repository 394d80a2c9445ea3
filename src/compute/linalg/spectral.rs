//! Singular values and symmetric eigenvalues on the GPU, in DOUBLE: what comes before and after [`jacobi`]'s method.
//!
//! Every tensor has one leading axis, and is not empty.

use super::orthogonal::{correct, overlaps, polish};
use super::{Qr, ThinQr, column_major, ensure_finite, jacobi, precision, reordered, sort_eigenvalues};
use crate::array::{DType, Tensor};
use crate::compute::gemm::block_gemm;
use crate::compute::sort::{Sort, Sorted};
use crate::compute::{Fold, Map, Reduce, Term, formula};
use crate::error::Result;

/// Each correction squares the [`overlaps`] of some columns. So many reach DOUBLE's precision from this sum of squares.
const MAX_CORRECTIONS: usize = 4;
const MAX_SQUARED_OVERLAPS: f64 = 1e-3;

/// The eigenvectors replace `a`, if they are wanted.
pub fn syevd(a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()> {
    let (scaled, scales) = normalised(a)?;
    let (diagonals, vectors) = jacobi::diagonalise(&scaled, a.dtype, with_vectors)?;
    let (sorted, vectors) = sort_eigenvalues(&diagonals, vectors.as_ref())?;
    Map::new(formula::Multiply).of(&sorted).of(&scales).write(values)?;
    let Some(vectors) = vectors else { return Ok(()) };
    if a.dtype == DType::F64 {
        polish(&vectors, &sorted)?;
    }
    a.assign(&vectors)
}

/// `a` has at least as many rows as columns.
///
/// With its longest columns first it is `q r`, and the method runs on `r'`, which is square. That takes a fraction of
/// the sweeps where the singular values span many orders of magnitude. The directions of the rotated columns are `v`,
/// and those of `a v` are `u`. So neither `q` nor the rotations are kept.
pub fn gesvd(a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()> {
    let [count, m, n] = a.dims("a")?;
    let (scaled, scales) = normalised(a)?;
    let pivots = longest_first(&scaled)?.positions;
    let r = ThinQr::of(&reordered(&scaled, &pivots)?)?.r()?;
    let rotated = jacobi::orthogonalise(&r.t()?, a.dtype)?;
    let Sorted { values: norms, positions: order } = longest_first(&rotated)?;
    Map::new(formula::Multiply).of(&norms).of(&scales).write(values)?;
    if u.is_none() && vt.is_none() {
        return Ok(());
    }
    let places = Sort::Ascending.with_positions(&pivots, 1)?.positions;
    let v = reordered(&directions(&reordered(&rotated, &order)?, n, a.dtype)?.t()?, &places)?.t()?;
    if let Some(vt) = vt {
        vt.assign(&v.t()?)?;
    }
    let Some(u) = u else { return Ok(()) };
    let images = column_major(DType::F64, &[count], [m, n])?;
    block_gemm(1.0, &scaled, &v, 0.0, &images)?;
    drop(scaled);
    u.assign(&directions(&images, u.shape[2], a.dtype)?)
}

/// Each matrix in DOUBLE, divided by a power of two so that squares neither overflow nor vanish, and those powers.
fn normalised(a: &Tensor) -> Result<(Tensor, Tensor)> {
    let largest = Tensor::empty(DType::F64, &[a.shape[0], 1])?;
    Reduce::new(Fold::Max).of(Term::Abs).write(a, &[1, 2], &largest)?;
    ensure_finite(a, &largest)?;
    let bits = largest.maximum(f64::MIN_POSITIVE)?.reinterpret(DType::I64)?;
    let scales = bits.zip(formula::IntegerAnd, f64::INFINITY.to_bits() as i64)?.reinterpret(DType::F64)?;
    let scaled = Tensor::allocate(a.arranged_alike(DType::F64))?;
    Map::new(formula::Divide).of(a).of(&scales.unsqueeze(2)?).write(&scaled)?;
    Ok((scaled, scales))
}

fn column_norms(matrices: &Tensor) -> Result<Tensor> {
    Reduce::new(Fold::Sum).of(Term::Square).root().run(matrices, &[1], false)
}

fn longest_first(matrices: &Tensor) -> Result<Sorted> {
    Sort::Descending.with_positions(&column_norms(matrices)?, 1)
}

/// The first `width` columns of `q`, for columns that are orthogonal but for noise, with the longest first.
///
/// Dividing by the norms nearly gives them. It takes a QR only if some columns are mostly noise, or more are wanted.
fn directions(columns: &Tensor, width: usize, dtype: DType) -> Result<Tensor> {
    let (n, norms) = (columns.shape[2], column_norms(columns)?);
    if width == n {
        let units = columns.div(&norms.unsqueeze(1)?)?;
        for _ in 0..MAX_CORRECTIONS {
            let overlaps = overlaps(&units)?;
            let squares: f64 = Reduce::new(Fold::Sum).of(Term::Square).run(&overlaps, &[0, 1, 2], false)?.item()?;
            if squares.is_nan() || squares > MAX_SQUARED_OVERLAPS {
                break;
            }
            correct(&units, &norms, &overlaps)?;
            if squares <= precision(dtype) / 8.0 {
                return Ok(units);
            }
        }
    }
    let (q, r) = if width == n {
        ThinQr::of(columns).and_then(|qr| Ok((qr.q()?, qr.r()?)))?
    } else {
        Qr::of(columns).and_then(|qr| Ok((qr.q(width)?, qr.r(n)?)))?
    };
    let thin = q.narrow(2, 0, n)?;
    thin.assign(&r.diagonal()?.less(0)?.unsqueeze(1)?.choose(&thin.neg()?, &thin)?)?;
    if dtype == DType::F64 {
        polish(&thin, &norms)?;
    }
    Ok(q)
}

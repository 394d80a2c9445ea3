//! Factorisations. Each returns LAPACK's `info`.

use crate::array::Tensor;
use crate::compute::Term;
use crate::compute::linalg::{Cholesky, Lu, Qr, Svd, Triangle, Vectors, first_where, symmetric_eigen};
use crate::error::Result;

pub fn getrf(a: &Tensor, pivots: &Tensor) -> Result<i32> {
    let lu = Lu::of(a)?;
    a.assign(&lu.packed)?;
    pivots.assign(&lu.swaps)?;
    Ok(first_where(Term::Zero, &lu.pivots()?)?.map_or(0, |index| index as i32 + 1))
}

/// Writes the factor to both triangles, because ND4J transposes an upper one before it clears the other half.
pub fn potrf(a: &Tensor, stored: Triangle) -> Result<i32> {
    let Cholesky { lower, failure } = Cholesky::of(&if stored == Triangle::Lower { a.clone() } else { a.t()? })?;
    a.assign(&lower.mirrored(Triangle::Lower)?)?;
    Ok(failure.map_or(0, |(_, order)| order))
}

pub fn geqrf(a: &Tensor, tau: &Tensor) -> Result<i32> {
    let qr = Qr::of(a)?;
    a.assign(&qr.packed)?;
    tau.assign(&qr.tau).map(|()| 0)
}

pub fn orgqr(a: &Tensor, tau: &Tensor) -> Result<i32> {
    let [_, columns] = a.dims("a")?;
    a.assign(&Qr { packed: a.clone(), tau: tau.clone() }.q(columns)?).map(|()| 0)
}

pub fn syevd(a: &Tensor, stored: Triangle, with_vectors: bool, values: &Tensor) -> Result<i32> {
    let (found, vectors) = symmetric_eigen(&a.mirrored(stored)?, with_vectors)?;
    vectors.iter().try_for_each(|vectors| a.assign(vectors))?;
    values.assign(&found).map(|()| 0)
}

/// The shapes of `u` and `v` say how many vectors are wanted. Unlike LAPACK's, it leaves `a` as it is, which
/// `PCA.pca` relies on.
pub fn gesvd(a: &Tensor, values: &Tensor, u: Option<Tensor>, v: Option<Tensor>) -> Result<i32> {
    let wanted = |target: &Option<Tensor>| match target {
        None => Vectors::None,
        Some(target) if target.shape.first() == target.shape.last() => Vectors::Full,
        Some(_) => Vectors::Thin,
    };
    let svd = Svd::of(a, wanted(&u), wanted(&v))?;
    u.zip(svd.u).into_iter().chain(v.zip(svd.v)).try_for_each(|(target, vectors)| target.assign(&vectors))?;
    values.assign(&svd.values).map(|()| 0)
}

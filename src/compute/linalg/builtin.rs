//! The route that needs only the driver.

use super::{Route, Triangular, blocked, by_matrix, column_major, flat_batch, host, small, spectral};
use crate::abi::factorise::PANEL_WIDTH;
use crate::array::{DType, Tensor};
use crate::error::Result;

/// Below about this many multiplications in all, the host has an SVD or the eigenvalues before the GPU's sweeps end.
const JACOBI_FROM: usize = 1 << 20;
/// The host spends as long on the smallest matrix as on so many multiplications.
const MIN_HOST_WORK: usize = 1 << 12;

pub(super) struct Builtin;

fn suits_jacobi(a: &Tensor) -> Result<bool> {
    let (batch, [m, n]) = a.matrices()?;
    Ok((m * n).saturating_mul(n).max(MIN_HOST_WORK).saturating_mul(batch.iter().product()) >= JACOBI_FROM)
}

/// Runs a routine on a batch with one leading axis. Matrices of one panel are factorised in DOUBLE, which costs them
/// little: their determinants then come out as exact as FLOAT allows, and a singular one is not hidden by rounding.
fn in_place(a: &Tensor, routine: impl FnOnce(&Tensor) -> Result<()>) -> Result<()> {
    let a = flat_batch(a)?;
    let (batch, [m, n]) = a.matrices()?;
    if a.dtype == DType::F64 || m.max(n) > PANEL_WIDTH {
        return routine(&a);
    }
    let widened = column_major(DType::F64, batch, [m, n])?;
    widened.assign(&a)?;
    routine(&widened)?;
    a.assign(&widened)
}

impl Route for Builtin {
    fn getrf(&self, a: &Tensor, pivots: &Tensor) -> Result<()> {
        if small::suits(a)? { small::lu(a, pivots) } else { in_place(a, |a| blocked::lu(a, pivots)) }
    }

    /// In the matrix's own precision: near a singular matrix, that decides the result and whether there is one.
    fn potrf(&self, a: &Tensor) -> Result<Triangular> {
        let batch = flat_batch(a)?;
        let info = Tensor::zeros(DType::I32, &batch.shape[..1])?;
        if small::suits(a)? {
            return small::cholesky(a, &info).map(|()| Triangular { lower: a.clone(), info });
        }
        Ok(Triangular { lower: blocked::cholesky(&batch, &info)?.reshape(&a.shape)?, info })
    }

    fn geqrf(&self, a: &Tensor, tau: &Tensor) -> Result<()> {
        if small::suits(a)? {
            return small::qr(a, tau);
        }
        in_place(a, |a| by_matrix(tau)?.assign(&blocked::qr(a)?))
    }

    fn orgqr(&self, a: &Tensor, tau: &Tensor) -> Result<()> {
        if small::suits(a)? {
            return small::multiply_reflections(a, tau);
        }
        in_place(a, |a| blocked::multiply_reflections(a, &by_matrix(tau)?.cast(a.dtype)?))
    }

    fn syevd(&self, a: &Tensor, values: &Tensor, with_vectors: bool) -> Result<()> {
        if !suits_jacobi(a)? {
            return host::syevd(a, values, with_vectors);
        }
        spectral::syevd(&flat_batch(a)?, &by_matrix(values)?, with_vectors)
    }

    fn gesvd(&self, a: &Tensor, values: &Tensor, u: Option<&Tensor>, vt: Option<&Tensor>) -> Result<()> {
        if !suits_jacobi(a)? {
            return host::gesvd(a, values, u, vt);
        }
        let (u, vt) = (u.map(flat_batch).transpose()?, vt.map(flat_batch).transpose()?);
        spectral::gesvd(&flat_batch(a)?, &by_matrix(values)?, u.as_ref(), vt.as_ref())
    }
}

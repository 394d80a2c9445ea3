//! The QR factorisation. Nothing here waits for the GPU.

use super::{Triangle, batch_of, column_major, diagonal_values, flat_batch, run, working_copy};
use crate::array::Tensor;
use crate::compute::gemm::block_gemm;
use crate::compute::launch::real_type;
use crate::ensure;
use crate::error::Result;

/// The last slice is padded with fewer rows than there are slices, so it still has more real rows than columns.
const MIN_SLICE_ROWS: usize = 1024;
const MIN_SLICES: usize = 4;
const MAX_SLICES: usize = 128;

/// `a = q r`, where `q` is a product of reflections `1 - tau v v'`.
pub struct Qr {
    /// `r` on and above the diagonal, and each `v` below it, without its leading 1.
    pub packed: Tensor,
    pub tau: Tensor,
}

impl Qr {
    pub fn of(a: &Tensor) -> Result<Self> {
        let packed = working_copy(a)?;
        let tau = diagonal_values(packed.dtype, a)?;
        run("geqrf", &packed, |route| route.geqrf(&packed, &tau))?;
        Ok(Self { packed, tau })
    }

    /// The first columns of `q`: at least one for each reflection.
    pub fn q(&self, columns: usize) -> Result<Tensor> {
        let ((batch, [rows, _]), count) = (self.packed.matrices()?, self.tau.shape.last().copied().unwrap_or(0));
        ensure!((count..=rows).contains(&columns), "{count} reflections in {rows} rows cannot give {columns} columns");
        let (q, last) = (column_major(self.packed.dtype, batch, [rows, columns])?, batch.len() + 1);
        q.narrow(last, 0, count)?.assign(&self.packed.narrow(last, 0, count)?)?;
        q.narrow(last, count, columns - count)?.fill(0)?;
        run("orgqr", &q, |route| route.orgqr(&q, &self.tau.contiguous()?))?;
        Ok(q)
    }

    /// The first rows of `r`.
    pub fn r(&self, rows: usize) -> Result<Tensor> {
        self.packed.narrow(self.packed.rank() - 2, 0, rows)?.triangle(Triangle::Upper, 0)
    }
}

/// For matrices with at least as many rows as columns: a square `r`, and a `q` of their shape, with any signs.
///
/// A QR gives each matrix one block of the grid. So a tall matrix is cut into a batch of slices, and their triangles,
/// one above another, stand in for it.
pub struct ThinQr {
    /// Of the matrices themselves, or of their slices.
    first: Qr,
    /// With slices: the rows of a whole matrix, and the factors of its triangles.
    second: Option<(usize, Box<ThinQr>)>,
}

impl ThinQr {
    pub fn of(a: &Tensor) -> Result<Self> {
        let (batch, [m, n]) = a.matrices()?;
        let count: usize = batch.iter().product();
        let slices = if a.is_empty() { 0 } else { (m / MIN_SLICE_ROWS.max(4 * n)).min(MAX_SLICES / count) };
        if slices < MIN_SLICES {
            return Ok(Self { first: Qr::of(a)?, second: None });
        }
        let rows = m.div_ceil(slices);
        let padded = Tensor::zeros(real_type(a.dtype), &[count, slices * rows, n])?;
        padded.narrow(1, 0, m)?.assign(&flat_batch(a)?)?;
        let first = Qr::of(&padded.reshape(&[count * slices, rows, n])?)?;
        let second = Self::of(&first.r(n)?.reshape(&batch_of(batch, &[slices * n, n]))?)?;
        Ok(Self { first, second: Some((m, Box::new(second))) })
    }

    pub fn r(&self) -> Result<Tensor> {
        match &self.second {
            Some((_, second)) => second.r(),
            None => self.first.r(self.first.packed.matrices()?.1[1]),
        }
    }

    pub fn q(&self) -> Result<Tensor> {
        let [rows, n] = self.first.packed.matrices()?.1;
        let own = self.first.q(n)?;
        let Some((m, second)) = &self.second else { return Ok(own) };
        let (short, tall) = (second.q()?, Tensor::empty(own.dtype, &own.shape)?);
        block_gemm(1.0, &own, &short.reshape(&[own.shape[0], n, n])?, 0.0, &tall)?;
        let (batch, [stacked, _]) = short.matrices()?;
        tall.reshape(&batch_of(batch, &[stacked / n * rows, n]))?.narrow(batch.len(), 0, *m)
    }
}

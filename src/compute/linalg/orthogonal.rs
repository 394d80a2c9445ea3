//! Makes nearly orthonormal columns more so, by Gram and Schmidt's method to the first order.
//!
//! Thousands of rotations, or reflections of a regular pattern, leave eigenvectors and singular vectors less orthogonal
//! than LAPACK's. Moving a vector spoils the product of the factors in proportion to its value. So of two vectors that
//! overlap, only the one with the smaller value moves.
//!
//! Every tensor has one leading axis, and is not empty. `values` has a row for each matrix.

use crate::array::Tensor;
use crate::compute::gemm::block_gemm;
use crate::compute::{Map, formula};
use crate::error::Result;

/// `v' v - 1`
pub fn overlaps(v: &Tensor) -> Result<Tensor> {
    let [count, _, n] = v.dims("the vectors")?;
    let overlaps = Tensor::empty(v.dtype, &[count, n, n])?;
    overlaps.set_identity()?;
    block_gemm(1.0, &v.t()?, v, -1.0, &overlaps).map(|()| overlaps)
}

/// About squares the [`overlaps`]. Where two values are equally large, as on the diagonal, each vector takes half.
pub fn correct(v: &Tensor, values: &Tensor, overlaps: &Tensor) -> Result<()> {
    let sizes = values.abs()?;
    let leads = sizes.unsqueeze(2)?.sub(&sizes.unsqueeze(1)?)?.sign()?;
    let shares = Map::new(formula::Affine).of(&leads).parameters([0.5, 0.5]).run_as(v.dtype)?.mul(overlaps)?;
    block_gemm(-1.0, &v.duplicate()?, &shares, 1.0, v)
}

pub fn polish(v: &Tensor, values: &Tensor) -> Result<()> {
    correct(v, values, &overlaps(v)?)
}

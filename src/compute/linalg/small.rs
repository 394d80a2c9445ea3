//! LU, Cholesky and QR of tiny matrices, with a thread for each. The factors replace `a`, a packed column-major batch.

use super::matrices;
use crate::abi::common::Array;
use crate::abi::small_matrices::{SMALL_MATRIX, SmallMatrixArgs};
use crate::array::Tensor;
use crate::compute::launch::{Launch, PerReal};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const CHOLESKY: PerReal<Kernel<SmallMatrixArgs>> = kernels!("linalg/small", "small_cholesky", PerReal);
const LU: Kernel<SmallMatrixArgs> = Kernel::new("linalg/small", "small_lu");
const QR: Kernel<SmallMatrixArgs> = Kernel::new("linalg/small", "small_qr");
const MULTIPLY_REFLECTIONS: Kernel<SmallMatrixArgs> = Kernel::new("linalg/small", "small_multiply_reflections");

pub fn suits(a: &Tensor) -> Result<bool> {
    let [m, n] = matrices(a)?.1;
    Ok(m * n <= SMALL_MATRIX)
}

pub fn cholesky(a: &Tensor, info: &Tensor) -> Result<()> {
    submit(CHOLESKY.get(a.dtype), a, info, Array::writing)
}

pub fn lu(a: &Tensor, swaps: &Tensor) -> Result<()> {
    submit(&LU, a, swaps, Array::writing)
}

pub fn qr(a: &Tensor, taus: &Tensor) -> Result<()> {
    submit(&QR, a, taus, Array::writing)
}

pub fn multiply_reflections(a: &Tensor, taus: &Tensor) -> Result<()> {
    submit(&MULTIPLY_REFLECTIONS, a, taus, Array::reading)
}

fn submit(
    kernel: &Kernel<SmallMatrixArgs>,
    a: &Tensor,
    extras: &Tensor,
    access: fn(&Tensor, &Launch) -> Result<Array>,
) -> Result<()> {
    let [m, n] = matrices(a)?.1;
    let count = a.len() / (m * n);
    let launch = Launch::new()?;
    let args = SmallMatrixArgs {
        matrices: Array::updating(a, &launch)?,
        extras: access(extras, &launch)?,
        count: count as i64,
        rows: m as u32,
        columns: n as u32,
        steps: (extras.len() / count) as u32,
    };
    launch.submit(kernel, Grid::covering(count), &args)
}

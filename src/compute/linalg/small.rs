//! Factorisations of tiny matrices, with a thread for each. The results replace `a`, a packed column-major batch.

use crate::abi::common::Array;
use crate::abi::small_matrices::{SMALL_MATRIX, SmallJacobiArgs, SmallMatrixArgs};
use crate::array::Tensor;
use crate::compute::launch::{Launch, PerReal};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const CHOLESKY: PerReal<Kernel<SmallMatrixArgs>> = kernels!("linalg/small", "small_cholesky", PerReal);
const LU: Kernel<SmallMatrixArgs> = Kernel::new("linalg/small", "small_lu");
const QR: Kernel<SmallMatrixArgs> = Kernel::new("linalg/small", "small_qr");
const MULTIPLY_REFLECTIONS: Kernel<SmallMatrixArgs> = Kernel::new("linalg/small", "small_multiply_reflections");
const JACOBI: Kernel<SmallJacobiArgs> = Kernel::new("linalg/small", "small_jacobi");

pub fn suits(a: &Tensor) -> Result<bool> {
    let [m, n] = a.matrices()?.1;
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

/// Rotates the columns until they are orthogonal. `unsettled` becomes 1 if that takes more sweeps.
pub fn jacobi(a: &Tensor, tolerance: f64, max_sweeps: u32, unsettled: &Tensor) -> Result<()> {
    let launch = Launch::new()?;
    let (batch, grid) = arguments(&launch, a, unsettled, Array::updating)?;
    launch.submit(&JACOBI, grid, &SmallJacobiArgs { batch, tolerance, max_sweeps })
}

type Access = fn(&Tensor, &Launch) -> Result<Array>;

fn submit(kernel: &Kernel<SmallMatrixArgs>, a: &Tensor, extras: &Tensor, access: Access) -> Result<()> {
    let launch = Launch::new()?;
    let (args, grid) = arguments(&launch, a, extras, access)?;
    launch.submit(kernel, grid, &args)
}

fn arguments(launch: &Launch, a: &Tensor, extras: &Tensor, access: Access) -> Result<(SmallMatrixArgs, Grid)> {
    let [m, n] = a.matrices()?.1;
    let count = a.len() / (m * n);
    let args = SmallMatrixArgs {
        matrices: Array::updating(a, launch)?,
        extras: access(extras, launch)?,
        count: count as i64,
        rows: m as u32,
        columns: n as u32,
        steps: (extras.len() / count) as u32,
    };
    Ok((args, Grid::covering(count)))
}

//! Products of tiny or very thin matrices, which would leave most of any tile empty.

use super::schedule::Job;
use super::{Activation, Product};
use crate::abi::common::VEC_SIZE;
use crate::abi::gemm::GemmDirectArgs;
use crate::array::Scalar;
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const KERNELS: PerReal<Kernel<GemmDirectArgs>> = kernels!("gemm/direct", "gemm_direct", PerReal);

/// The threads that a multiprocessor holds at once.
const RESIDENT: usize = 1024;
/// A thread's wait for each step along the inner axis, and for starting and storing.
const STEP_TIME: f64 = 120.0;
const ENDS_TIME: f64 = 500.0;
/// For each multiplication of a multiprocessor, which loads both its factors.
const MULTIPLICATION_TIME: f64 = 0.035;

pub(super) fn time(job: &Job) -> f64 {
    let (threads, k) = (job.tiles([1, VEC_SIZE]).div_ceil(job.multiprocessors), job.sizes[3] as f64);
    let waiting = threads.div_ceil(RESIDENT) as f64 * (k * STEP_TIME + ENDS_TIME);
    waiting.max((threads * VEC_SIZE) as f64 * k * MULTIPLICATION_TIME)
}

/// Whether the kernel can do the whole epilogue, and write the result as it is.
pub(super) fn finishes(Product { a, c, epilogue, .. }: &Product) -> bool {
    matches!(epilogue.activation, None | Some(Activation::Relu))
        && epilogue.addends().chain([c]).all(|array| array.dtype == a.dtype)
}

/// For FLOAT or DOUBLE factors.
pub(super) fn multiply(product: &Product) -> Result<()> {
    if finishes(product) { launch(product) } else { product.through_sums(product.a.dtype, launch) }
}

fn launch(Product { a, b, c, alpha, beta, epilogue }: &Product) -> Result<()> {
    let launch = Launch::new()?;
    let factors = [launch.read(a)?, launch.read(b)?];
    let target = if *beta == 0.0 { launch.overwrite(c)? } else { launch.update(c)? };
    let (addend, in_addend, beta) = match &epilogue.bias {
        Some(bias) => (launch.read(bias)?, &bias.strides, 1.0),
        // With a beta of zero, C may hold anything, NaN included.
        None => (if *beta == 0.0 { 0 } else { target }, &c.strides, *beta),
    };
    let residual = epilogue.residual.as_ref().map_or(Ok(0), |residual| launch.read(residual))?;
    let in_residual = &epilogue.residual.as_ref().unwrap_or(c).strides;
    let (in_a, in_b) = ([a.strides[0], a.strides[1], 0], [b.strides[0], 0, b.strides[2]]);
    IterSpace::new(&c.shape, [&c.strides, &in_a, &in_b, in_addend, in_residual]).for_each_launch(VEC_SIZE, |offsets| {
        let args = GemmDirectArgs {
            factors,
            c: target,
            addend,
            residual,
            offsets,
            depth_strides: [a.strides[2] as i64, b.strides[1] as i64],
            alpha: Scalar::from(*alpha).bits(c.dtype),
            beta: Scalar::from(beta).bits(c.dtype),
            depth: a.shape[2] as i64,
            has_relu: epilogue.activation.is_some().into(),
        };
        launch.submit(KERNELS.get(c.dtype), Grid::covering(offsets.count as usize), &args)
    })
}

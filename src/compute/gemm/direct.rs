//! Products of tiny or very thin matrices, which would leave most of any tile empty.

use super::Product;
use super::schedule::Job;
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

/// For FLOAT or DOUBLE factors.
pub(super) fn multiply(product: &Product) -> Result<()> {
    product.through_sums(product.a.dtype, launch)
}

fn launch(Product { a, b, c, alpha, beta, .. }: &Product) -> Result<()> {
    let launch = Launch::new()?;
    let factors = [launch.read(a)?, launch.read(b)?];
    let target = if *beta == 0.0 { launch.overwrite(c)? } else { launch.update(c)? };
    let (in_a, in_b) = ([a.strides[0], a.strides[1], 0], [b.strides[0], 0, b.strides[2]]);
    IterSpace::new(&c.shape, [&c.strides, &in_a, &in_b]).for_each_launch(VEC_SIZE, |offsets| {
        let args = GemmDirectArgs {
            factors,
            c: target,
            offsets,
            depth_strides: [a.strides[2] as i64, b.strides[1] as i64],
            alpha: Scalar::from(*alpha).bits(c.dtype),
            beta: Scalar::from(*beta).bits(c.dtype),
            depth: a.shape[2] as i64,
        };
        launch.submit(KERNELS.get(c.dtype), Grid::covering(offsets.count as usize), &args)
    })
}

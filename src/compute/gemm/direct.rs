//! Products of tiny or very thin matrices, which would leave most of any tile empty.

use super::Product;
use crate::abi::common::VEC_SIZE;
use crate::abi::gemm::{GEMM_SMALL_TILE, GemmDirectArgs};
use crate::array::{DType, Scalar};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const KERNELS: PerReal<Kernel<GemmDirectArgs>> = kernels!("gemm/direct", "gemm_direct", PerReal);

/// One thread sums the whole inner axis. A longer one is better divided among threads.
const MAX_DEPTH: usize = 63;
/// A multiplication that loads both its factors takes as long as so many in a tile.
const COST: usize = 6;
/// Starting a tile and storing it take as long as so much more of the inner axis.
const TILE_OVERHEAD: usize = 16;

/// Returns false, having done nothing, unless this is the fastest way.
pub(super) fn multiply(product: &Product) -> Result<bool> {
    let ([_, m, n, k], dtype) = (product.sizes(), product.a.dtype.widened());
    let tiled = m.next_multiple_of(GEMM_SMALL_TILE) * n.next_multiple_of(GEMM_SMALL_TILE);
    // With an epilogue, the tile saves a launch.
    let pays = k <= MAX_DEPTH && product.epilogue.is_empty() && COST * m * n * k < tiled * (k + TILE_OVERHEAD);
    if !pays || !matches!(dtype, DType::F32 | DType::F64) {
        return Ok(false);
    }
    product.through_sums(dtype, launch).map(|()| true)
}

fn launch(Product { a, b, c, alpha, beta, .. }: &Product) -> Result<()> {
    let (a, b, launch) = (a.cast(c.dtype)?, b.cast(c.dtype)?, Launch::new()?);
    let factors = [launch.read(&a)?, launch.read(&b)?];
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
            depth: a.shape[2] as u32,
        };
        launch.submit(KERNELS.get(c.dtype), Grid::covering(offsets.count as usize), &args)
    })
}

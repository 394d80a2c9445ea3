//! Products by warpgroups on tensor cores: of 16-bit factors, and of FLOAT ones that are split into three such parts.

use super::Product;
use super::schedule::Tile;
use super::tensor_cores::{self, in_aligned_rows};
use super::tiling::Tiling;
use crate::abi::gemm::{GEMM_HALF_SHARED, GEMM_LARGE_TILE, GEMM_SPLIT_SHARED};
use crate::array::{DType, Tensor};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;

/// The compute capability whose `wgmma` makes these tiles faster than the wide ones of `tensor_cores`.
const HOPPER: u32 = 90;
/// With a shorter inner axis, or fewer results in each matrix, most of the work would be padding.
const MIN_DEPTH: usize = 16;
const MIN_RESULTS: usize = 256;

const fn split(name: &'static str, tile: [usize; 2]) -> Tiling {
    Tiling { kernel: Kernel::new("gemm/split", name).with_shared(GEMM_SPLIT_SHARED), tile, threads: Grid::THREADS }
}

const fn half(name: &'static str, tile: [usize; 2]) -> Tiling {
    Tiling { kernel: Kernel::new("gemm/half", name).with_shared(GEMM_HALF_SHARED), tile, threads: Grid::THREADS }
}

const fn half_tiles([large, square, oblong]: [&'static str; 3]) -> [Tile; 3] {
    [
        Tile(half(large, [128, 128]), [235.0, 3000.0], [243.0, 1500.0]),
        Tile(half(square, [64, 64]), [125.0, 1200.0], [125.0, 800.0]),
        Tile(half(oblong, [64, 32]), [100.0, 900.0], [95.0, 600.0]),
    ]
}

pub(super) static SPLIT: [Tile; 3] = [
    Tile(split("gemm_split_128", [128, 128]), [1050.0, 2800.0], [1050.0, 2000.0]),
    Tile(split("gemm_split_64", [128, 64]), [780.0, 1900.0], [780.0, 1200.0]),
    Tile(split("gemm_split_32", [128, 32]), [700.0, 1200.0], [450.0, 700.0]),
];
static HALF: [Tile; 3] = half_tiles(["gemm_half_128", "gemm_half_64", "gemm_half_32"]);
static BFLOAT16: [Tile; 3] = half_tiles(["gemm_bfloat16_128", "gemm_bfloat16_64", "gemm_bfloat16_32"]);

/// For 16-bit factors. Returns false, having written nothing, if tensor cores do not suit them.
pub(super) fn multiply_halves(product: &Product) -> Result<bool> {
    let (device, [_, m, n, k]) = (device::current()?, product.sizes());
    let has_wgmma = device.has_warpgroup_products && device.capability == HOPPER;
    if !has_wgmma && let Some(wide) = tensor_cores::wide_tiling(product)? {
        return wide.multiply(&tensor_cores::arranged(product)?).map(|()| true);
    }
    if !device.has_warpgroup_products || k < MIN_DEPTH || m * n < MIN_RESULTS {
        return Ok(false);
    }
    let (a, b) = (in_chunks(&product.a)?, in_chunks(&product.b.t()?)?.t()?);
    let product = Product { a, b, ..product.clone() };
    if !has_short_offsets(&product) {
        return Ok(false);
    }
    let tiles = if product.a.dtype == DType::F16 { &HALF } else { &BFLOAT16 };
    product.job()?.fastest(tiles).run(&product).map(|()| true)
}

/// A batch of lines by depth, or a copy of it if neither of those axes can be read in aligned chunks.
fn in_chunks(factor: &Tensor) -> Result<Tensor> {
    let runs_along_lines = factor.strides[1] == 1 && factor.strides[2].abs() != 1;
    if runs_along_lines { in_aligned_rows(&factor.t()?)?.t() } else { in_aligned_rows(factor) }
}

/// Whether the offsets within a block's step fit 32 bits.
pub(super) fn has_short_offsets(Product { a, b, .. }: &Product) -> bool {
    let reach =
        |factor: &Tensor, axis: usize| factor.shape[axis].min(GEMM_LARGE_TILE) * factor.strides[axis].unsigned_abs();
    [a, b].iter().all(|factor| reach(factor, 1) + reach(factor, 2) <= i32::MAX as usize)
}

#[cfg(test)]
mod tests {
    use super::super::schedule::Job;
    use super::*;

    #[test]
    fn a_tile_is_no_wider_than_a_thin_side_needs() {
        let tile = |m, n| Job::on_h100(m, n, 4096).fastest(&SPLIT).tiling.tile;
        assert_eq!([tile(20, 65_536), tile(65_536, 50), tile(8192, 8192)], [[32, 128], [128, 64], [128, 128]]);
    }

    #[test]
    fn only_a_product_with_few_tiles_is_split() {
        let splits = |side| Job::on_h100(side, side, 16_384).fastest(&BFLOAT16).splits;
        assert!(splits(256) > 4 && splits(4096) == 1);
    }
}

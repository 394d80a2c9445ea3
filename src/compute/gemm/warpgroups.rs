//! Products by warpgroups on tensor cores: of 16-bit factors, and of FLOAT ones that are split into three such parts.
//!
//! A tile has 128 lines on its long side, and 32, 64 or 128 on the other. The tile, and how many blocks share the inner
//! axis, are those with the least estimated time. The times are nanoseconds, fitted to measurements on an H100.

use super::tensor_cores::{self, in_aligned_rows};
use super::tiling::Tiling;
use super::{Arithmetic, Product};
use crate::abi::gemm::{GEMM_DEPTH, GEMM_HALF_SHARED, GEMM_LARGE_TILE, GEMM_SPLIT_SHARED, GemmArgs};
use crate::array::{DType, Tensor};
use crate::compute::precision;
use crate::device::{self, Grid, Kernel};
use crate::error::Result;

/// The compute capability whose `wgmma` makes these tiles faster than the wide ones of `tensor_cores`.
const HOPPER: u32 = 90;
/// With a shorter inner axis, or fewer results for each matrix, most of the work would be padding.
const MIN_DEPTH: usize = 16;
const MIN_RESULTS: usize = 256;

/// The launch that adds up the splits.
const FINISH_TIME: f64 = 2000.0;
/// Writing a partial result and reading it again, if one multiprocessor did all of that.
const PARTIAL_TIME: f64 = 0.2;
/// A FLOAT product on the ordinary cores: its start, and a multiplication if one multiprocessor did them all. A small
/// one has slow tiles, or needs a second launch too.
const PLAIN_START_TIME: f64 = 2500.0;
const PLAIN_TIME: f64 = 0.0065;
const SMALL_PLAIN_TIME: f64 = 0.02;
const SMALL_PLAIN_WORK: f64 = 300_000.0;
/// No split product takes less.
const MIN_SPLIT_TIME: f64 = 3500.0;
/// The blocks for each multiprocessor that a split inner axis may aim at.
const WANTED_BLOCKS: [f64; 6] = [0.0, 0.5, 1.0, 2.0, 3.0, 4.0];

struct Tile {
    kernel: Kernel<GemmArgs>,
    /// Of the short side.
    lines: usize,
    /// A block that has its multiprocessor to itself, and each of several that share one.
    alone: BlockTime,
    among_others: BlockTime,
}

/// For each `GEMM_DEPTH` of the inner axis, and for starting and storing.
struct BlockTime(f64, f64);

const fn split(name: &'static str, lines: usize, alone: BlockTime, among_others: BlockTime) -> Tile {
    Tile { kernel: Kernel::new("gemm/split", name).with_shared(GEMM_SPLIT_SHARED), lines, alone, among_others }
}

const fn half(names: [&'static str; 3]) -> [Tile; 3] {
    const fn kernel(name: &'static str) -> Kernel<GemmArgs> {
        Kernel::new("gemm/half", name).with_shared(GEMM_HALF_SHARED)
    }
    [
        Tile {
            kernel: kernel(names[0]),
            lines: 128,
            alone: BlockTime(235.0, 3200.0),
            among_others: BlockTime(243.0, 1500.0),
        },
        Tile {
            kernel: kernel(names[1]),
            lines: 64,
            alone: BlockTime(225.0, 1900.0),
            among_others: BlockTime(190.0, 1200.0),
        },
        Tile {
            kernel: kernel(names[2]),
            lines: 32,
            alone: BlockTime(187.0, 1000.0),
            among_others: BlockTime(163.0, 900.0),
        },
    ]
}

static SPLIT: [Tile; 3] = [
    split("gemm_split_128", 128, BlockTime(1050.0, 2800.0), BlockTime(1050.0, 2000.0)),
    split("gemm_split_64", 64, BlockTime(780.0, 1900.0), BlockTime(780.0, 1200.0)),
    split("gemm_split_32", 32, BlockTime(700.0, 1200.0), BlockTime(450.0, 700.0)),
];
static HALF: [Tile; 3] = half(["gemm_half_128", "gemm_half_64", "gemm_half_32"]);
static BFLOAT16: [Tile; 3] = half(["gemm_bfloat16_128", "gemm_bfloat16_64", "gemm_bfloat16_32"]);

struct Choice {
    tiling: Tiling,
    splits: usize,
    time: f64,
}

/// Returns false, having done nothing, unless this is the fastest of our ways.
pub(super) fn multiply(product: &Product) -> Result<bool> {
    let (device, sizes @ [_, m, n, k]) = (device::current()?, product.sizes());
    let is_small = k < MIN_DEPTH || m * n < MIN_RESULTS;
    if product.a.dtype == DType::F32 {
        return multiply_split(product, is_small);
    }
    let tiles = match product.a.dtype {
        DType::F16 => &HALF,
        DType::BF16 => &BFLOAT16,
        _ => return Ok(false),
    };
    if is_small
        || !device.has_warpgroup_products
        || device.capability != HOPPER && tensor_cores::tiling(product)?.is_some()
    {
        return Ok(false);
    }
    let (a, b) = (in_chunks(&product.a)?, in_chunks(&product.b.t()?)?.t()?);
    let product = Product { a, b, ..product.clone() };
    if !has_short_offsets(&product) {
        return Ok(false);
    }
    let Choice { tiling, splits, .. } = choose(tiles, sizes, device.multiprocessors);
    tiling.multiply_in(splits, &product).map(|()| true)
}

fn multiply_split(product: &Product, is_small: bool) -> Result<bool> {
    let (arithmetic, multiprocessors) = (Arithmetic::of_float32()?, device::current()?.multiprocessors);
    let work = product.multiplications() as f64 / multiprocessors as f64;
    let small_part = work.min(SMALL_PLAIN_WORK);
    let plain_time = PLAIN_START_TIME + SMALL_PLAIN_TIME * small_part + PLAIN_TIME * (work - small_part);
    let may_pay = arithmetic == Arithmetic::FloatOrSplit && !is_small && plain_time > MIN_SPLIT_TIME;
    if !(may_pay || arithmetic == Arithmetic::Split)
        || precision::current()?.allows_tf32()
        || !has_short_offsets(product)
    {
        return Ok(false);
    }
    let Choice { tiling, splits, time } = choose(&SPLIT, product.sizes(), multiprocessors);
    if may_pay && time >= plain_time {
        return Ok(false);
    }
    tiling.multiply_in(splits, product).map(|()| true)
}

/// A batch of lines by depth, or a copy of it if neither of those axes can be read in aligned chunks.
fn in_chunks(factor: &Tensor) -> Result<Tensor> {
    let runs_along_lines = factor.strides[1] == 1 && factor.strides[2].abs() != 1;
    if runs_along_lines { in_aligned_rows(&factor.t()?)?.t() } else { in_aligned_rows(factor) }
}

/// Whether the offsets within a block's step fit 32 bits.
fn has_short_offsets(Product { a, b, .. }: &Product) -> bool {
    let reach =
        |factor: &Tensor, axis: usize| factor.shape[axis].min(GEMM_LARGE_TILE) * factor.strides[axis].unsigned_abs();
    [a, b].iter().all(|factor| reach(factor, 1) + reach(factor, 2) <= i32::MAX as usize)
}

fn choose(tiles: &[Tile; 3], [batches, m, n, k]: [usize; 4], multiprocessors: usize) -> Choice {
    let steps = k.div_ceil(GEMM_DEPTH);
    let choice = |tile: &Tile, wanted_each: f64| {
        let sides = if m < n { [tile.lines, GEMM_LARGE_TILE] } else { [GEMM_LARGE_TILE, tile.lines] };
        let count = batches * m.div_ceil(sides[0]) * n.div_ceil(sides[1]);
        let steps_each = steps.div_ceil(((wanted_each * multiprocessors as f64) as usize / count).max(1));
        let splits = steps.div_ceil(steps_each);

        let blocks_each = (count * splits).div_ceil(multiprocessors);
        let BlockTime(step, ends) = if blocks_each == 1 { &tile.alone } else { &tile.among_others };
        let partials = (batches * m * n * splits) as f64 * PARTIAL_TIME / multiprocessors as f64;
        let time = blocks_each as f64 * (steps_each as f64 * step + ends)
            + if splits > 1 { FINISH_TIME + partials } else { 0.0 };
        Choice {
            tiling: Tiling { kernel: tile.kernel, tile: sides, threads: Grid::THREADS, min_split: GEMM_DEPTH },
            splits,
            time,
        }
    };
    let candidates = tiles.iter().flat_map(|tile| WANTED_BLOCKS.map(|wanted_each| choice(tile, wanted_each)));
    candidates.fold(choice(&tiles[0], 0.0), |best, next| if next.time < best.time { next } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: usize = 132;

    #[test]
    fn a_tile_is_no_wider_than_a_thin_side_needs() {
        let tile = |m, n| choose(&SPLIT, [1, m, n, 4096], H100).tiling.tile;
        assert_eq!([tile(20, 65_536), tile(65_536, 50), tile(8192, 8192)], [[32, 128], [128, 64], [128, 128]]);
    }

    #[test]
    fn only_a_product_with_few_tiles_is_split() {
        let splits = |side| choose(&BFLOAT16, [1, side, side, 16_384], H100).splits;
        assert!(splits(256) > 8 && splits(4096) == 1);
    }
}

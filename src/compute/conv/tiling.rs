//! Chooses the kernel for an implicit GEMM, and how many blocks share the depth of a tile.

use super::Arithmetic;
use crate::abi::conv::{IMPLICIT_GEMM_STEP, ImplicitGemmArgs};
use crate::device::Kernel;

pub(super) struct Tile {
    pub kernel: Kernel<ImplicitGemmArgs>,
    sides: [usize; 2],
    /// The time of a multiplication, relative to the other tiles. Measured on the layers of ResNet50.
    cost: f64,
}

const fn tile(name: &'static str, sides: [usize; 2], cost: f64) -> Tile {
    Tile { kernel: Kernel::new("conv/implicit_gemm", name), sides, cost }
}

/// The first two use tensor cores.
static FLOAT_TILES: [Tile; 6] = [
    tile("implicit_gemm_128x128_tf32", [128, 128], 0.4),
    tile("implicit_gemm_256x64_tf32", [256, 64], 0.5),
    tile("implicit_gemm_128x128_f32", [128, 128], 1.0),
    tile("implicit_gemm_256x64_f32", [256, 64], 1.05),
    tile("implicit_gemm_64x64_f32", [64, 64], 1.5),
    tile("implicit_gemm_256x16_f32", [256, 16], 2.0),
];
static DOUBLE_TILES: [Tile; 1] = [tile("implicit_gemm_64x64_f64", [64, 64], 1.0)];

// Times are counted in multiplications of one multiprocessor, of which it does about 150 in a nanosecond.
/// Filling a block's tables and storing its results take as long as this much depth.
const DEPTH_OF_OVERHEAD: usize = 32;
/// The launch that adds up the splits. Where that matters the host is the slower side, so this is its time.
const LAUNCH_TIME: f64 = 1_500_000.0;
/// Writing a partial result and reading it again, if one multiprocessor did all of that.
const PARTIAL_TIME: f64 = 64.0;
/// How much slower a block runs with no other on its multiprocessor to cover its waits.
const LOW_OCCUPANCY_PENALTY: f64 = 1.3;

const MIN_SPLIT: usize = 64;

pub(super) struct Tiling {
    pub tile: &'static Tile,
    pub tiles: usize,
    pub splits: usize,
    pub split_depth: usize,
}

/// The tiling with the least estimated time. `sides` are the rows and the columns, which should be the fewer.
pub(super) fn choose(
    arithmetic: Arithmetic,
    sides: [usize; 2],
    depth: usize,
    groups: usize,
    multiprocessors: usize,
) -> Tiling {
    let tiling = |tile: &'static Tile, blocks_each: usize| {
        let tiles = sides[0].div_ceil(tile.sides[0]) * sides[1].div_ceil(tile.sides[1]);
        let splits = (blocks_each * multiprocessors / (tiles * groups)).min(depth / MIN_SPLIT).max(1);
        let split_depth = depth.div_ceil(splits).next_multiple_of(IMPLICIT_GEMM_STEP);
        Tiling { tile, tiles, splits: depth.div_ceil(split_depth), split_depth }
    };
    let time = |&Tiling { tile, tiles, splits, split_depth }: &Tiling| {
        let blocks_each = (tiles * splits * groups).div_ceil(multiprocessors);
        let block = (tile.sides[0] * tile.sides[1]) as f64
            * (split_depth as f64 * tile.cost + DEPTH_OF_OVERHEAD as f64 * tile.cost.max(1.0));
        let partials = (sides[0] * sides[1] * groups * splits) as f64 * PARTIAL_TIME / multiprocessors as f64;
        block * (blocks_each as f64).max(LOW_OCCUPANCY_PENALTY) + if splits > 1 { LAUNCH_TIME + partials } else { 0.0 }
    };
    let tiles: &'static [Tile] = match arithmetic {
        Arithmetic::Tf32 => &FLOAT_TILES,
        Arithmetic::Float => &FLOAT_TILES[2..],
        Arithmetic::Double => &DOUBLE_TILES,
    };
    let candidates = tiles.iter().flat_map(|tile| [0, 1, 2, 3, 4, 6].map(|blocks_each| tiling(tile, blocks_each)));
    candidates.fold(tiling(&tiles[0], 0), |best, next| if time(&next) < time(&best) { next } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: usize = 132;

    #[test]
    fn a_tile_is_no_wider_than_the_channels_need() {
        let width = |channels| choose(Arithmetic::Float, [401_408, channels], 576, 1, H100).tile.sides[1];
        assert_eq!([3, 64, 256].map(width), [16, 64, 128]);
    }

    #[test]
    fn a_small_deep_product_is_split_to_fill_the_gpu() {
        let Tiling { tiles, splits, split_depth, .. } = choose(Arithmetic::Float, [576, 64], 100_352, 1, H100);
        assert!(tiles * splits >= H100, "{tiles} tiles in {splits} splits");
        assert!((splits - 1) * split_depth < 100_352 && splits * split_depth >= 100_352);
    }
}

//! Chooses the kernel for an implicit GEMM, and how many blocks share the depth of a tile.

use crate::abi::conv::{HALF_SHARED, IMPLICIT_GEMM_STEP, ImplicitGemmArgs, SPLIT_SQUARE_SHARED, SPLIT_TALL_SHARED};
use crate::compute::gemm::Arithmetic;
use crate::device::Kernel;

impl Arithmetic {
    fn tiles(self) -> &'static [Tile] {
        match self {
            Self::Half => &HALF_TILES,
            Self::Bfloat16 => &BFLOAT16_TILES,
            Self::Tf32 => &FLOAT_TILES[..6],
            Self::Float => &FLOAT_TILES[2..6],
            Self::FloatOrSplit => &FLOAT_TILES[2..],
            Self::Split => &FLOAT_TILES[6..],
            Self::Double => &DOUBLE_TILES,
        }
    }
}

pub struct Tile {
    pub kernel: Kernel<ImplicitGemmArgs>,
    sides: [usize; 2],
    /// The time of a multiplication, relative to the other tiles. Measured on layers of ResNet50 and VGG16.
    cost: f64,
    /// Filling a block's tables and storing its results, as a depth at a cost of 1.
    overhead: f64,
    /// How much slower a block runs with no other on its multiprocessor to cover its waits.
    cost_alone: f64,
}

const fn plain(name: &'static str, sides: [usize; 2], cost: f64) -> Tile {
    Tile {
        kernel: Kernel::new("conv/implicit_gemm", name),
        sides,
        cost,
        overhead: 32.0 * cost.max(1.0),
        cost_alone: 1.3,
    }
}

const fn split(name: &'static str, sides: [usize; 2], shared_bytes: usize, cost: f64) -> Tile {
    let kernel = Kernel::new("conv/split", name).with_shared(shared_bytes);
    Tile { kernel, sides, cost, overhead: 40.0, cost_alone: 1.0 }
}

const fn half(name: &'static str, sides: [usize; 2], cost: f64) -> Tile {
    Tile {
        kernel: Kernel::new("conv/half", name).with_shared(HALF_SHARED),
        sides,
        cost,
        overhead: 20.0,
        cost_alone: 1.5,
    }
}

static FLOAT_TILES: [Tile; 8] = [
    plain("implicit_gemm_128x128_tf32", [128, 128], 0.4),
    plain("implicit_gemm_256x64_tf32", [256, 64], 0.5),
    plain("implicit_gemm_128x128_f32", [128, 128], 1.0),
    plain("implicit_gemm_256x64_f32", [256, 64], 1.05),
    plain("implicit_gemm_64x64_f32", [64, 64], 1.5),
    plain("implicit_gemm_256x16_f32", [256, 16], 2.0),
    split("split_128x128", [128, 128], SPLIT_SQUARE_SHARED, 0.46),
    split("split_256x64", [256, 64], SPLIT_TALL_SHARED, 0.5),
];
static DOUBLE_TILES: [Tile; 1] = [plain("implicit_gemm_64x64_f64", [64, 64], 1.0)];
static HALF_TILES: [Tile; 2] = [half("half_128x128", [128, 128], 0.085), half("half_256x64", [256, 64], 0.1)];
static BFLOAT16_TILES: [Tile; 2] =
    [half("bfloat16_128x128", [128, 128], 0.085), half("bfloat16_256x64", [256, 64], 0.1)];

// Times are counted in multiplications of one multiprocessor, of which it does about 150 in a nanosecond.
/// The launch that adds up the splits. Where that matters the host is the slower side, so this is its time.
const LAUNCH_TIME: f64 = 1_500_000.0;
/// Writing a partial result and reading it again, if one multiprocessor did all of that.
const PARTIAL_TIME: f64 = 64.0;

const MIN_SPLIT: usize = 64;
/// The blocks for each multiprocessor that a split depth may aim at. The more, the less an uneven last wave costs.
const WANTED_BLOCKS: [usize; 8] = [0, 1, 2, 3, 4, 6, 8, 12];

pub struct Tiling {
    pub tile: &'static Tile,
    pub tiles: usize,
    pub splits: usize,
    pub split_depth: usize,
    /// An estimate.
    pub time: f64,
}

/// The tiling with the least estimated time. `sides` are the rows and the columns, which should be the fewer.
pub fn choose(
    arithmetic: Arithmetic,
    sides: [usize; 2],
    depth: usize,
    groups: usize,
    multiprocessors: usize,
) -> Tiling {
    let tiling = |tile: &'static Tile, wanted_each: usize| {
        let tiles = sides[0].div_ceil(tile.sides[0]) * sides[1].div_ceil(tile.sides[1]);
        let wanted_splits = (wanted_each * multiprocessors / (tiles * groups)).min(depth / MIN_SPLIT).max(1);
        let split_depth = depth.div_ceil(wanted_splits).next_multiple_of(IMPLICIT_GEMM_STEP);
        let splits = depth.div_ceil(split_depth);

        let blocks_each = (tiles * splits * groups).div_ceil(multiprocessors);
        let block = (tile.sides[0] * tile.sides[1]) as f64 * (split_depth as f64 * tile.cost + tile.overhead);
        let partials = (sides[0] * sides[1] * groups * splits) as f64 * PARTIAL_TIME / multiprocessors as f64;
        let adding_up = if splits > 1 { LAUNCH_TIME + partials } else { 0.0 };
        Tiling { tile, tiles, splits, split_depth, time: block * (blocks_each as f64).max(tile.cost_alone) + adding_up }
    };
    let tiles = arithmetic.tiles();
    let candidates = tiles.iter().flat_map(|tile| WANTED_BLOCKS.map(|wanted_each| tiling(tile, wanted_each)));
    candidates.fold(tiling(&tiles[0], 0), |best, next| if next.time < best.time { next } else { best })
}

impl Tiling {
    /// With the whole depth in one block.
    pub fn undivided(self) -> Self {
        Self { splits: 1, split_depth: self.splits * self.split_depth, ..self }
    }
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

    #[test]
    fn a_few_more_tiles_than_multiprocessors_leave_few_of_them_idle() {
        let Tiling { tiles, splits, .. } = choose(Arithmetic::Split, [4608, 512], 25_088, 1, H100);
        assert!(20 * tiles * splits >= 19 * (tiles * splits).next_multiple_of(H100), "{splits} splits");
    }

    #[test]
    fn only_large_products_take_the_tensor_cores() {
        let is_split = |sides, depth| choose(Arithmetic::FloatOrSplit, sides, depth, 1, H100).tile.kernel_is_split();
        assert!(is_split([100_352, 256], 2304));
        assert!(!is_split([100_352, 3], 576) && !is_split([64, 64], 64));
    }

    impl Tile {
        fn kernel_is_split(&self) -> bool {
            Arithmetic::Split.tiles().as_ptr_range().contains(&std::ptr::from_ref(self))
        }
    }
}

//! Estimates how long a kernel takes over a product, to choose the tile and how many blocks share the inner axis.
//!
//! Times are nanoseconds beyond those of an empty launch on an H100. Only their ratios matter.

use super::Product;
use super::tiling::Tiling;
use crate::abi::gemm::GEMM_DEPTH;
use crate::error::Result;

/// The launch that adds up the splits.
const FINISH_TIME: f64 = 2000.0;
/// Writing a partial result and reading it again, if one multiprocessor did all of that.
const PARTIAL_TIME: f64 = 0.2;
/// The blocks for each multiprocessor that a split inner axis may aim at.
const WANTED_BLOCKS: [f64; 5] = [0.5, 1.0, 2.0, 3.0, 4.0];

/// The sizes of a product, and the multiprocessors that share it.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub sizes: [usize; 4],
    pub multiprocessors: usize,
}

/// For each `GEMM_DEPTH` of the inner axis, and for starting and storing.
pub(super) type BlockTime = [f64; 2];

/// A kernel with its times: for a block that has its multiprocessor to itself, and for each of several that share one.
/// An oblong tile is given with more rows than columns, and is turned round for a wide result.
pub(super) struct Tile(pub Tiling, pub BlockTime, pub BlockTime);

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub tiling: Tiling,
    pub splits: usize,
    pub time: f64,
}

impl Schedule {
    pub fn or_faster(self, other: Self) -> Self {
        if other.time < self.time { other } else { self }
    }

    pub fn run(&self, product: &Product) -> Result<()> {
        self.tiling.multiply_in(self.splits, product)
    }
}

impl Job {
    pub fn tiles(&self, tile: [usize; 2]) -> usize {
        let [batches, m, n, _] = self.sizes;
        batches * m.div_ceil(tile[0]) * n.div_ceil(tile[1])
    }

    pub fn is_wide(&self) -> bool {
        self.sizes[1] < self.sizes[2]
    }

    pub fn finish_time(&self, splits: usize) -> f64 {
        let partials = (self.tiles([1, 1]) * splits) as f64 * PARTIAL_TIME / self.multiprocessors as f64;
        if splits > 1 { FINISH_TIME + partials } else { 0.0 }
    }

    pub fn fastest(&self, tiles: &[Tile]) -> Schedule {
        tiles[1..].iter().map(|tile| self.schedule(tile)).fold(self.schedule(&tiles[0]), Schedule::or_faster)
    }

    fn schedule(&self, Tile(tiling, alone, among_others): &Tile) -> Schedule {
        let (k, [long, short]) = (self.sizes[3], tiling.tile);
        let tiling = Tiling { tile: if self.is_wide() { [short, long] } else { [long, short] }, ..*tiling };
        let (tiles, steps) = (self.tiles(tiling.tile), k.div_ceil(GEMM_DEPTH));
        let in_splits = |wanted: usize| {
            let steps_each = steps.div_ceil(wanted);
            let splits = steps.div_ceil(steps_each);
            let blocks_each = (tiles * splits).div_ceil(self.multiprocessors);
            let [step, ends] = if blocks_each == 1 { alone } else { among_others };
            let time = blocks_each as f64 * (steps_each as f64 * step + ends) + self.finish_time(splits);
            Schedule { tiling, splits, time }
        };
        let wanted = WANTED_BLOCKS.iter().map(|each| (each * self.multiprocessors as f64 / tiles as f64) as usize);
        wanted.filter(|&splits| splits > 1).map(in_splits).fold(in_splits(1), Schedule::or_faster)
    }
}

#[cfg(test)]
impl Job {
    pub fn on_h100(m: usize, n: usize, k: usize) -> Self {
        Self { sizes: [1, m, n, k], multiprocessors: 132 }
    }
}

//! Chooses among our kernels for DOUBLE factors.

use super::schedule::{Job, Schedule, Tile};
use super::tiling::Tiling;
use super::{Product, direct, sliced};
use crate::abi::common::VEC_SIZE;
use crate::abi::gemm::GEMM_SMALL_TILE;
use crate::array::DType;
use crate::device::{self, Grid};
use crate::error::Result;

static TILED: [Tile; 1] =
    [Tile(Tiling::strided("gemm/strided", "gemm_f64", [GEMM_SMALL_TILE; 2]), [1600.0, 1200.0], [1400.0, 800.0])];

/// The compute capabilities that multiply doubles half as fast as floats.
const FAST_CARDS: [u32; 5] = [60, 70, 80, 90, 100];
/// A multiprocessor of any other card does about two a clock. There the empty part of a tile costs most of all.
const SLOW_MULTIPLICATION_TIME: f64 = 0.28;

pub(super) enum Route {
    Direct,
    Tiled(Schedule),
}

impl Route {
    pub fn choose(product: &Product) -> Result<Self> {
        let is_fast = FAST_CARDS.contains(&device::current()?.capability);
        Ok(Self::fastest(&product.job()?, if is_fast { 0.0 } else { SLOW_MULTIPLICATION_TIME }))
    }

    fn fastest(job: &Job, multiplication_time: f64) -> Self {
        let multiplying = |blocks: usize, results_each: usize, depth: usize| {
            (blocks.div_ceil(job.multiprocessors) * results_each) as f64 * depth as f64 * multiplication_time
        };
        let k = job.sizes[3];
        let [sliced, tiled] = [sliced::schedule(job, DType::F64), job.fastest(&TILED)].map(|schedule| {
            let Schedule { tiling: Tiling { tile, .. }, splits, time } = schedule;
            let further = multiplying(job.tiles(tile) * splits, tile[0] * tile[1], k.div_ceil(splits));
            Schedule { time: time + further, ..schedule }
        });
        let (schedule, threads) = (sliced.or_faster(tiled), job.tiles([1, VEC_SIZE]));
        let (blocks, threads_each) = (threads.div_ceil(Grid::THREADS as usize), threads.min(Grid::THREADS as usize));
        let direct_time = direct::time(job) + multiplying(blocks, threads_each * VEC_SIZE, k);
        if direct_time < schedule.time { Self::Direct } else { Self::Tiled(schedule) }
    }

    /// Returns its name.
    pub fn run(&self, product: &Product) -> Result<&'static str> {
        match self {
            Self::Direct => direct::multiply(product).map(|()| "direct"),
            Self::Tiled(schedule) => product.through_sums(DType::F64, |plain| schedule.run(plain)).map(|()| "built-in"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_with_slow_doubles_leaves_no_tile_half_empty() {
        let rows = |m, multiplication_time| match Route::fastest(&Job::on_h100(m, 8192, 4096), multiplication_time) {
            Route::Direct => 1,
            Route::Tiled(schedule) => schedule.tiling.tile[0],
        };
        assert_eq!([1, 32, 8192].map(|m| rows(m, SLOW_MULTIPLICATION_TIME)), [4, 16, 64]);
        assert_eq!(rows(32, 0.0), 64);
    }
}

//! Shapes the tiles of the kernel for small and thin products, whose threads divide the inner axis.

use super::schedule::{Job, Schedule};
use super::tiling::Tiling;
use crate::abi::common::VEC_SIZE;
use crate::abi::gemm_sliced::{GEMM_SLICED_BATCH_BYTES, GEMM_SLICED_RESULTS};
use crate::array::DType;
use crate::device::Grid;

const SIDE: usize = GEMM_SLICED_RESULTS.isqrt();
const FLOAT: Tiling = Tiling::strided("gemm/sliced", "gemm_sliced_f32", [SIDE; 2]);
const DOUBLE: Tiling = Tiling::strided("gemm/sliced", "gemm_sliced_f64", [SIDE; 2]);
/// The blocks that a multiprocessor holds at once.
const RESIDENT: usize = 2;

/// A block's wait for one batch of loads, and its start and its sums.
const TRIP_TIME: f64 = 500.0;
const ENDS_TIME: f64 = 800.0;
/// For each byte of a factor that a multiprocessor loads.
const LOAD_TIME: f64 = 0.02;
/// A second launch takes as long as so many trips.
const MIN_SPLIT_TRIPS: usize = 6;

/// Tiles shrink until one batch of loads covers the inner axis, or they fill the GPU.
pub(super) fn schedule(job: &Job, dtype: DType) -> Schedule {
    let ([_, m, n, k], room) = (job.sizes, RESIDENT * job.multiprocessors);
    let trips = |[rows, columns]: [usize; 2], depth: usize| {
        let slices = Grid::THREADS as usize * VEC_SIZE.pow(2) / (rows * columns);
        depth.div_ceil(slices * GEMM_SLICED_BATCH_BYTES / (VEC_SIZE * dtype.size()))
    };
    // What a thin side does not need goes to the other.
    let needed = [m, n].map(|side| side.next_power_of_two().max(VEC_SIZE));
    let mut tile = [0, 1].map(|side| needed[side].min(GEMM_SLICED_RESULTS / needed[1 - side].min(SIDE)));
    while trips(tile, k) > 1 && tile != [VEC_SIZE; 2] && 2 * job.tiles(tile) <= room {
        tile[usize::from(tile[1] > tile[0])] /= 2;
    }

    let (tiles, whole) = (job.tiles(tile), trips(tile, k));
    let splits = if whole > MIN_SPLIT_TRIPS { (room / tiles).clamp(1, whole) } else { 1 };
    let (blocks, depth) = (tiles * splits, k.div_ceil(splits));
    let waiting = blocks.div_ceil(room) as f64 * (trips(tile, depth) as f64 * TRIP_TIME + ENDS_TIME);
    let loads = blocks.div_ceil(job.multiprocessors) * (tile[0].min(m) + tile[1].min(n)) * dtype.size();
    let time = waiting + loads as f64 * depth as f64 * LOAD_TIME + job.finish_time(splits);
    let kernel = if dtype == DType::F64 { DOUBLE } else { FLOAT };
    Schedule { tiling: Tiling { tile, ..kernel }, splits, time }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_shrink_to_fill_the_gpu_and_stretch_along_a_thin_result() {
        let tile = |m, n, k| schedule(&Job::on_h100(m, n, k), DType::F32).tiling.tile;
        assert_eq!(tile(256, 256, 32), [16, 16]);
        assert_eq!(tile(128, 10, 1024), [4, 8]);
        assert_eq!(tile(1, 100_000, 4096), [4, 64]);
    }
}

//! Chooses among our kernels for FLOAT factors.

use super::schedule::{Job, Schedule, Tile};
use super::tiling::Tiling;
use super::{Arithmetic, Product, direct, sliced, tensor_cores, warpgroups};
use crate::array::DType;
use crate::error::Result;

const fn plain(name: &'static str, tile: [usize; 2]) -> Tiling {
    Tiling::strided("gemm/strided", name, tile)
}

const fn plain_tiles(oblong: &'static str) -> [Tile; 3] {
    [
        Tile(plain("gemm_f32_128x128", [128, 128]), [3200.0, 2500.0], [2800.0, 1500.0]),
        Tile(plain("gemm_f32_64x64", [64, 64]), [950.0, 1500.0], [780.0, 900.0]),
        Tile(plain(oblong, [64, 32]), [550.0, 1300.0], [430.0, 700.0]),
    ]
}

/// For a result with no more columns than rows, and for the others.
static TALL: [Tile; 3] = plain_tiles("gemm_f32_64x32");
static WIDE: [Tile; 3] = plain_tiles("gemm_f32_32x64");

/// No tiled kernel takes less, so the smallest products, for which the host's time counts most, need no more thought.
const MIN_TILED_TIME: f64 = 2200.0;
/// With a shorter inner axis, all tiled kernels take about as long, and a product that may round does.
const MIN_CONTESTED_DEPTH: usize = 64;
/// The roundings of a shorter plain sum are too few to hide the terms that a split product leaves out.
const MIN_SPLIT_DEPTH: usize = 16;

pub(super) enum Route {
    Direct,
    Plain(Schedule),
    Split(Schedule),
    Tf32(Schedule),
}

impl Route {
    pub fn choose(product: &Product) -> Result<Self> {
        let (unrounded, time) = Self::timed(product)?;
        let is_even = product.sizes()[3] < MIN_CONTESTED_DEPTH && !matches!(unrounded, Self::Direct);
        let wins = |tf32: &Schedule| is_even || tf32.time < time;
        Ok(tensor_cores::tf32_schedule(product)?.filter(wins).map_or(unrounded, Self::Tf32))
    }

    pub fn unrounded(product: &Product) -> Result<Self> {
        Ok(Self::timed(product)?.0)
    }

    fn timed(product: &Product) -> Result<(Self, f64)> {
        let (job, arithmetic) = (product.job()?, Arithmetic::of_float32()?);
        let can_split = arithmetic != Arithmetic::Float && warpgroups::has_short_offsets(product);
        if can_split && arithmetic == Arithmetic::Split {
            let split = job.fastest(&warpgroups::SPLIT);
            return Ok((Self::Split(split), split.time));
        }
        let may_be_direct = product.epilogue.is_empty() || direct::finishes(product);
        Ok(Self::fastest(&job, can_split && job.sizes[3] >= MIN_SPLIT_DEPTH, may_be_direct))
    }

    fn fastest(job: &Job, may_split: bool, may_be_direct: bool) -> (Self, f64) {
        let mut plain = sliced::schedule(job, DType::F32);
        let is_contested = plain.time > MIN_TILED_TIME;
        if is_contested {
            plain = plain.or_faster(job.fastest(if job.is_wide() { &WIDE } else { &TALL }));
        }
        let split = (may_split && is_contested).then(|| job.fastest(&warpgroups::SPLIT));
        let (time, tiled) = match split.filter(|split| split.time < plain.time) {
            Some(split) => (split.time, Self::Split(split)),
            None => (plain.time, Self::Plain(plain)),
        };
        // Only tiles can take the ops that follow into their epilogue, and so save a launch.
        let direct_time = direct::time(job) + MIN_TILED_TIME;
        if may_be_direct && direct_time < time { (Self::Direct, direct_time) } else { (tiled, time) }
    }

    /// Returns its name.
    pub fn run(&self, product: &Product) -> Result<&'static str> {
        match self {
            Self::Direct => direct::multiply(product).map(|()| "direct"),
            Self::Plain(schedule) => schedule.run(product).map(|()| "built-in"),
            Self::Split(schedule) => schedule.run(product).map(|()| "split"),
            Self::Tf32(schedule) => schedule.run(&tensor_cores::arranged(product)?).map(|()| "TF32"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_product_finds_its_kernel() {
        let kind = |batches, m, n, k| match Route::fastest(
            &Job { sizes: [batches, m, n, k], multiprocessors: 132 },
            true,
            true,
        )
        .0
        {
            Route::Direct => "direct",
            Route::Plain(schedule) if schedule.tiling.tile.iter().product::<usize>() <= 256 => "sliced",
            Route::Split(_) => "split",
            _ => "tiled",
        };
        assert_eq!([kind(500_000, 4, 4, 4), kind(1, 1_000_000, 3, 3)], ["direct"; 2]);
        assert_eq!([kind(1, 1, 1024, 1024), kind(1, 32, 256, 256), kind(1, 3, 3, 1_000_000)], ["sliced"; 3]);
        assert_eq!([kind(1, 128, 3072, 768), kind(1, 4096, 512, 512)], ["split"; 2]);
    }
}

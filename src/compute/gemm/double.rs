//! Chooses between our kernels for DOUBLE factors.

use super::schedule::{Job, Tile};
use super::tiling::Tiling;
use super::{Product, direct};
use crate::abi::gemm::GEMM_SMALL_TILE;
use crate::error::Result;

static TILED: [Tile; 1] =
    [Tile(Tiling::strided("gemm/strided", "gemm_f64", [GEMM_SMALL_TILE; 2]), [1600.0, 1200.0], [1400.0, 800.0])];

/// Whether tiles would be mostly empty.
pub(super) fn suits_direct(job: &Job) -> bool {
    direct::time(job) < job.fastest(&TILED).time
}

/// Returns the name of its route.
pub(super) fn multiply(product: &Product) -> Result<&'static str> {
    let job = product.job()?;
    if suits_direct(&job) {
        return direct::multiply(product).map(|()| "direct");
    }
    product.through_sums(product.a.dtype, |plain| job.fastest(&TILED).run(plain)).map(|()| "built-in")
}

//! Our own tiled kernels, which need only the driver.

use super::tiling::Tiling;
use super::{Product, tensor_cores};
use crate::abi::common::VEC_SIZE;
use crate::abi::gemm::{GEMM_LARGE_TILE, GEMM_SMALL_TILE};
use crate::abi::gemm_sliced::GEMM_SLICED_TILE;
use crate::array::DType;
use crate::device;
use crate::error::Result;

pub(super) const PRODUCTS: Tilings = Tilings {
    large_f32: Some(Tiling::strided("gemm/strided", "gemm_large_f32", GEMM_LARGE_TILE)),
    f32: Tiling::strided("gemm/strided", "gemm_f32", GEMM_SMALL_TILE),
    f64: Tiling::strided("gemm/strided", "gemm_f64", GEMM_SMALL_TILE),
};
const INTEGER: Tiling = Tiling::strided("gemm/strided", "gemm_integer", GEMM_SMALL_TILE);
/// Each block divides the inner axis among its own threads, so only a very long one is split among blocks.
const SLICED: Tiling =
    Tiling { min_split: 1024, ..Tiling::strided("gemm/sliced", "gemm_sliced_f32", GEMM_SLICED_TILE) };
/// A shorter inner axis would leave most of those threads idle.
const MIN_SLICED_DEPTH: usize = 64;
/// So would this, where a thin result leaves four times as many.
const MIN_THIN_DEPTH: usize = 256;
/// For each multiprocessor, in whole tiles. Beyond this, the larger tiles' reuse of their loads is worth more.
const MAX_SLICED_WORK: usize = 1 << 18;

/// The kernels of one term, which compute in the operands' own type: FLOAT or DOUBLE.
pub(super) struct Tilings {
    pub large_f32: Option<Tiling>,
    pub f32: Tiling,
    pub f64: Tiling,
}

impl Tilings {
    pub fn multiply(&self, product: &Product) -> Result<()> {
        if product.a.dtype == DType::F64 {
            return self.f64.multiply(product);
        }
        let [batches, m, n, _] = product.sizes();
        let multiprocessors = device::current()?.multiprocessors;
        let suits = |large: &&Tiling| m.min(n) > GEMM_SMALL_TILE && batches * large.tiles(product) >= multiprocessors;
        self.large_f32.as_ref().filter(suits).unwrap_or(&self.f32).multiply(product)
    }
}

pub(super) fn multiply(product: &Product) -> Result<()> {
    if let Some(tiling) = tensor_cores::tiling(product)?
        && !(product.a.dtype == DType::F32 && suits_slices(product)?)
    {
        return tensor_cores::multiply(tiling, product);
    }
    let Product { a, b, alpha, beta, .. } = product;
    let is_whole = alpha.fract() == 0.0 && beta.fract() == 0.0;
    let dtype = if a.dtype.is_float() || is_whole { a.dtype.widened() } else { DType::F64 };
    if dtype != a.dtype {
        return multiply(&Product { a: a.cast(dtype)?, b: b.cast(dtype)?, ..product.clone() });
    }
    without_tensor_cores(product)
}

/// The factors have a compute type.
pub(super) fn without_tensor_cores(product: &Product) -> Result<()> {
    let dtype = product.a.dtype;
    match dtype {
        DType::F32 if suits_slices(product)? => SLICED.multiply(product),
        DType::F32 => PRODUCTS.multiply(product),
        DType::F64 => product.through_sums(dtype, |plain| PRODUCTS.multiply(plain)),
        _ => product.through_sums(dtype, |plain| INTEGER.multiply(plain)),
    }
}

/// Whether the product is too small for the other tiles to fill the GPU, or too thin to fill one of them.
fn suits_slices(product: &Product) -> Result<bool> {
    let ([batches, m, n, k], multiprocessors) = (product.sizes(), device::current()?.multiprocessors);
    let work = (batches * SLICED.tiles(product) * GEMM_SLICED_TILE.pow(2)).saturating_mul(k);
    let leaves_most_idle = 2 * batches * PRODUCTS.f32.tiles(product) <= multiprocessors;
    let is_thin = m.max(n) <= GEMM_SLICED_TILE || m.min(n) <= VEC_SIZE && k >= MIN_THIN_DEPTH;
    Ok(k >= MIN_SLICED_DEPTH && (is_thin || leaves_most_idle && work <= MAX_SLICED_WORK * multiprocessors))
}

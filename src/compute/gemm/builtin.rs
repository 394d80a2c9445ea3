//! Our own tiled kernels, which need only the driver.

use super::tiling::Tiling;
use super::{Product, tensor_cores};
use crate::abi::gemm::{GEMM_LARGE_TILE, GEMM_SMALL_TILE};
use crate::array::{DType, Tensor};
use crate::device;
use crate::error::Result;

pub(super) const PRODUCTS: Tilings = Tilings {
    large_f32: Some(Tiling::strided("gemm/strided", "gemm_large_f32", GEMM_LARGE_TILE)),
    f32: Tiling::strided("gemm/strided", "gemm_f32", GEMM_SMALL_TILE),
    f64: Tiling::strided("gemm/strided", "gemm_f64", GEMM_SMALL_TILE),
};
const INTEGER: Tiling = Tiling::strided("gemm/strided", "gemm_integer", GEMM_SMALL_TILE);

/// The kernels of one term, which compute in the operands' own type: FLOAT or DOUBLE.
pub(super) struct Tilings {
    pub large_f32: Option<Tiling>,
    pub f32: Tiling,
    pub f64: Tiling,
}

impl Tilings {
    pub fn multiply(&self, product: &Product) -> Result<()> {
        if product.c.dtype == DType::F64 {
            return self.f64.multiply(product);
        }
        let [batches, m, n, _] = product.sizes();
        let multiprocessors = device::current()?.multiprocessors;
        let suits = |large: &&Tiling| m.min(n) > GEMM_SMALL_TILE && batches * large.tiles(product) >= multiprocessors;
        self.large_f32.as_ref().filter(suits).unwrap_or(&self.f32).multiply(product)
    }
}

pub(super) fn multiply(product: &Product) -> Result<()> {
    if let Some(tiling) = tensor_cores::tiling(product)? {
        return tiling.multiply(&tensor_cores::arranged(product)?);
    }
    let Product { a, b, c, alpha, beta } = product;
    let is_whole = alpha.fract() == 0.0 && beta.fract() == 0.0;
    let dtype = if c.dtype.is_float() || is_whole { c.dtype.widened() } else { DType::F64 };
    if dtype != c.dtype {
        let result = if *beta == 0.0 { Tensor::allocate(c.arranged_alike(dtype))? } else { c.cast(dtype)? };
        multiply(&Product { a: a.cast(dtype)?, b: b.cast(dtype)?, c: result.clone(), ..*product })?;
        return c.assign(&result);
    }
    if dtype.is_float() { PRODUCTS.multiply(product) } else { INTEGER.multiply(product) }
}

//! Our own tiled kernels, which need only the driver.

use super::tiling::Tiling;
use super::{Product, tensor_cores};
use crate::abi::gemm::{GEMM_LARGE_TILE, GEMM_SMALL_TILE};
use crate::array::{DType, Tensor};
use crate::device;
use crate::error::Result;

const LARGE_F32: Tiling = Tiling::strided("gemm_large_f32", GEMM_LARGE_TILE);
const F32: Tiling = Tiling::strided("gemm_f32", GEMM_SMALL_TILE);
const F64: Tiling = Tiling::strided("gemm_f64", GEMM_SMALL_TILE);
const INTEGER: Tiling = Tiling::strided("gemm_integer", GEMM_SMALL_TILE);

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
    let [batches, m, n, _] = product.sizes();
    let fills_the_gpu = batches * LARGE_F32.tiles(product) >= device::current()?.multiprocessors;
    match dtype {
        DType::F32 if m.min(n) > GEMM_SMALL_TILE && fills_the_gpu => LARGE_F32.multiply(product),
        DType::F32 => F32.multiply(product),
        DType::F64 => F64.multiply(product),
        _ => INTEGER.multiply(product),
    }
}

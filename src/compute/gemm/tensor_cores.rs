//! Products in TF32, and vast 16-bit ones on cards without `wgmma`, through the kernel in which a warp has 64 x 64 results.

use super::Product;
use super::tiling::Tiling;
use crate::abi::gemm::{GEMM_LARGE_STAGES, GEMM_LARGE_TILE, GEMM_STEP_BYTES, GEMM_WIDE_STAGES, GEMM_WIDE_TILE};
use crate::array::{DType, Tensor};
use crate::compute::precision;
use crate::device::{self, Kernel};
use crate::error::Result;

/// With a shorter side than this, most of the tile would be padding.
const MIN_SIDE: usize = 32;
/// A wide tile reads a quarter less, but has its multiprocessor to itself, so nothing covers its start and its end.
const MIN_WIDE_SIDE: usize = 1024;
const MIN_WIDE_WAVES: usize = 2;
const ROW_ALIGNMENT: usize = 16;

static TF32: Tiling = tiled("gemm_tf32", GEMM_LARGE_TILE, GEMM_LARGE_STAGES);
static WIDE_HALF: Tiling = tiled("gemm_wide_half", GEMM_WIDE_TILE, GEMM_WIDE_STAGES);
static WIDE_BFLOAT16: Tiling = tiled("gemm_wide_bfloat16", GEMM_WIDE_TILE, GEMM_WIDE_STAGES);

pub(super) fn tiling(product: &Product) -> Result<Option<&'static Tiling>> {
    let (device, [batches, m, n, k]) = (device::current()?, product.sizes());
    let is_vast = |wide: &&Tiling| {
        n.min(k) >= MIN_WIDE_SIDE && batches * wide.tiles(product) >= MIN_WIDE_WAVES * device.multiprocessors
    };
    Ok(match product.a.dtype {
        _ if !device.has_tensor_cores() || m.min(n).min(k) < MIN_SIDE => None,
        DType::F16 => Some(&WIDE_HALF).filter(is_vast),
        DType::BF16 => Some(&WIDE_BFLOAT16).filter(is_vast),
        DType::F32 if precision::current()?.allows_tf32() => Some(&TF32),
        _ => None,
    })
}

const fn tiled(name: &'static str, columns: usize, stages: usize) -> Tiling {
    let shared_bytes = stages * (GEMM_LARGE_TILE + columns) * GEMM_STEP_BYTES;
    let kernel = Kernel::new("gemm/tensor_cores", name).with_shared(shared_bytes);
    Tiling { kernel, tile: [GEMM_LARGE_TILE, columns], threads: columns as u32, min_split: 256 }
}

pub(super) fn multiply(tiling: &Tiling, product: &Product) -> Result<()> {
    let (a, b) = (in_aligned_rows(&product.a)?, in_aligned_rows(&product.b.t()?)?.t()?);
    tiling.multiply(&Product { a, b, ..product.clone() })
}

/// The batch itself if its rows are contiguous and aligned, else such a copy. That costs little beside the product.
pub(super) fn in_aligned_rows(matrices: &Tensor) -> Result<Tensor> {
    if matrices.has_aligned_runs(2, ROW_ALIGNMENT) {
        return Ok(matrices.clone());
    }
    let [batches, rows, columns] = matrices.dims("an operand")?;
    let pitch = columns.next_multiple_of(ROW_ALIGNMENT / matrices.dtype.size());
    let copy = Tensor::empty(matrices.dtype, &[batches, rows, pitch])?.narrow(2, 0, columns)?;
    copy.assign(matrices)?;
    Ok(copy)
}

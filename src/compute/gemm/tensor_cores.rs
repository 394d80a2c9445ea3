//! Which of our own products run on tensor cores, and the form in which that kernel takes its operands.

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
const WIDE_FROM_SIDE: usize = 1024;
const WIDE_FROM_WAVES: usize = 2;
const ROW_ALIGNMENT: usize = 16;

static HALF: Tiling = tiled("gemm_half", GEMM_LARGE_TILE, GEMM_LARGE_STAGES);
static BFLOAT16: Tiling = tiled("gemm_bfloat16", GEMM_LARGE_TILE, GEMM_LARGE_STAGES);
static TF32: Tiling = tiled("gemm_tf32", GEMM_LARGE_TILE, GEMM_LARGE_STAGES);
static WIDE_HALF: Tiling = tiled("gemm_wide_half", GEMM_WIDE_TILE, GEMM_WIDE_STAGES);
static WIDE_BFLOAT16: Tiling = tiled("gemm_wide_bfloat16", GEMM_WIDE_TILE, GEMM_WIDE_STAGES);

pub(super) fn suit(sides: [usize; 3]) -> Result<bool> {
    Ok(device::current()?.has_tensor_cores() && sides.iter().all(|&side| side >= MIN_SIDE))
}

pub(super) fn tiling(product: &Product) -> Result<Option<&'static Tiling>> {
    let (large, wide) = match product.a.dtype {
        DType::F16 => (&HALF, Some(&WIDE_HALF)),
        DType::BF16 => (&BFLOAT16, Some(&WIDE_BFLOAT16)),
        DType::F32 if precision::current()?.allows_tf32() => (&TF32, None),
        _ => return Ok(None),
    };
    let (device, [batches, m, n, k]) = (device::current()?, product.sizes());
    if !suit([m, n, k])? {
        return Ok(None);
    }
    let is_vast = |wide: &&Tiling| {
        n.min(k) >= WIDE_FROM_SIDE && batches * wide.tiles(product) >= WIDE_FROM_WAVES * device.multiprocessors
    };
    Ok(wide.filter(is_vast).or(Some(large)))
}

const fn tiled(name: &'static str, columns: usize, stages: usize) -> Tiling {
    let shared_bytes = stages * (GEMM_LARGE_TILE + columns) * GEMM_STEP_BYTES;
    let kernel = Kernel::new("gemm/tensor_cores", name).with_shared(shared_bytes);
    Tiling { kernel, tile: [GEMM_LARGE_TILE, columns], threads: columns as u32, min_split: 256 }
}

pub(super) fn arranged(product: &Product) -> Result<Product> {
    Ok(Product {
        a: in_aligned_rows(&product.a)?,
        b: in_aligned_rows(&product.b.t()?)?.t()?,
        c: product.c.clone(),
        ..*product
    })
}

/// The batch itself if its rows are contiguous and aligned, else such a copy. That costs little beside the product.
fn in_aligned_rows(matrices: &Tensor) -> Result<Tensor> {
    if matrices.has_aligned_runs(2, ROW_ALIGNMENT) {
        return Ok(matrices.clone());
    }
    let [batches, rows, columns] = matrices.dims("an operand")?;
    let pitch = columns.next_multiple_of(ROW_ALIGNMENT / matrices.dtype.size());
    let copy = Tensor::empty(matrices.dtype, &[batches, rows, pitch])?.narrow(2, 0, columns)?;
    copy.assign(matrices)?;
    Ok(copy)
}

//! Products in TF32, and vast 16-bit ones on cards without `wgmma`. In their kernel a warp has 64 x 64 results.

use super::Product;
use super::schedule::{Schedule, Tile};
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

/// Copying a factor so that it runs along the inner axis, if it is small.
const COPY_TIME: f64 = 2500.0;

static TF32: [Tile; 1] =
    [Tile(tiled("gemm_tf32", GEMM_LARGE_TILE, GEMM_LARGE_STAGES), [850.0, 3000.0], [520.0, 1500.0])];
static WIDE_HALF: Tiling = tiled("gemm_wide_half", GEMM_WIDE_TILE, GEMM_WIDE_STAGES);
static WIDE_BFLOAT16: Tiling = tiled("gemm_wide_bfloat16", GEMM_WIDE_TILE, GEMM_WIDE_STAGES);

const fn tiled(name: &'static str, columns: usize, stages: usize) -> Tiling {
    let shared_bytes = stages * (GEMM_LARGE_TILE + columns) * GEMM_STEP_BYTES;
    let kernel = Kernel::new("gemm/tensor_cores", name).with_shared(shared_bytes);
    Tiling { kernel, tile: [GEMM_LARGE_TILE, columns], threads: columns as u32 }
}

/// `None` unless these FLOAT factors may be rounded.
pub(super) fn tf32_schedule(product: &Product) -> Result<Option<Schedule>> {
    if product.sizes()[1..].iter().any(|&side| side < MIN_SIDE) || !precision::current()?.allows_tf32() {
        return Ok(None);
    }
    let schedule = product.job()?.fastest(&TF32);
    let is_ready = [product.a.has_aligned_runs(2, ROW_ALIGNMENT), product.b.has_aligned_runs(1, ROW_ALIGNMENT)];
    let copies = is_ready.iter().filter(|&&is_ready| !is_ready).count();
    Ok(Some(Schedule { time: schedule.time + copies as f64 * COPY_TIME, ..schedule }))
}

/// `None` unless this product of 16-bit factors is vast.
pub(super) fn wide_tiling(product: &Product) -> Result<Option<&'static Tiling>> {
    let (device, [batches, m, n, k]) = (device::current()?, product.sizes());
    let wide = if product.a.dtype == DType::F16 { &WIDE_HALF } else { &WIDE_BFLOAT16 };
    let fills = batches * wide.tiles(product) >= MIN_WIDE_WAVES * device.multiprocessors;
    Ok((device.has_tensor_cores() && m >= GEMM_LARGE_TILE && n.min(k) >= MIN_WIDE_SIDE && fills).then_some(wide))
}

/// In the form that these kernels take.
pub(super) fn arranged(product: &Product) -> Result<Product> {
    let (a, b) = (in_aligned_rows(&product.a)?, in_aligned_rows(&product.b.t()?)?.t()?);
    Ok(Product { a, b, ..product.clone() })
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

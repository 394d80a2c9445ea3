//! Which of our own products run on tensor cores, and the form in which that kernel takes its operands.

use super::Product;
use super::builtin::Tiling;
use crate::array::{DType, Tensor};
use crate::compute::abi::gemm::{GEMM_LARGE_TILE, GEMM_TENSOR_THREADS};
use crate::device::{self, Kernel};
use crate::error::Result;
use crate::settings;

/// With a shorter side than this, most of the tile would be padding.
const SHORTEST_SIDE: usize = 32;
const ROW_ALIGNMENT: usize = 16;

pub(super) fn tiling(product: &Product) -> Result<Option<Tiling>> {
    let name = match product.c.dtype {
        DType::F16 => "gemm_half",
        DType::BF16 => "gemm_bfloat16",
        DType::F32 if settings::get()?.tf32 => "gemm_tf32",
        _ => return Ok(None),
    };
    let has_them = device::current()?.has_tensor_cores();
    Ok((has_them && product.sizes()[1..].iter().all(|&size| size >= SHORTEST_SIDE)).then_some(Tiling {
        kernel: Kernel::new("gemm/tensor_cores", name),
        tile: GEMM_LARGE_TILE,
        threads: GEMM_TENSOR_THREADS as u32,
        shortest_split: 256,
    }))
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

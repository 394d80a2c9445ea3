//! Products through cuBLAS.

use std::ptr::from_ref;

use super::Product;
use crate::array::{DType, Scalar, Tensor};
use crate::compute::launch::Launch;
use crate::compute::precision;
use crate::cuda::cublas::{
    Cublas,
    cublasComputeType_t::*,
    cublasGemmAlgo_t,
    cublasOperation_t::{self, *},
    cudaDataType::*,
};
use crate::device::{self, Address};
use crate::error::Result;
use crate::queue::{self, dry_run};

/// cuBLAS has BFLOAT16 products from this compute capability on.
const BFLOAT16_FROM: u32 = 80;

/// How cuBLAS, whose matrices are column-major, must read a batch to see the transpose of each of ours: the operation
/// and the leading dimension. `None` if the strides are not of that kind.
fn as_transpose(matrices: &Tensor) -> Option<(cublasOperation_t, i32)> {
    let fits = |fast: usize, slow: usize| {
        let least = matrices.shape[fast] as isize;
        let leading = if matrices.shape[slow] == 1 { least } else { matrices.strides[slow] };
        let is_packed = matrices.strides[fast] == 1 || least == 1;
        (is_packed && leading >= least && matrices.strides[0] >= 0).then(|| i32::try_from(leading).ok()).flatten()
    };
    fits(2, 1).map(|leading| (CUBLAS_OP_N, leading)).or_else(|| fits(1, 2).map(|leading| (CUBLAS_OP_T, leading)))
}

/// Returns false, having done nothing, if cuBLAS is absent or cannot take these operands.
pub(super) fn multiply(product: &Product) -> Result<bool> {
    let Product { a, b, c, .. } = product;
    let (data_type, compute_type) = match a.dtype {
        DType::F32 if precision::current()?.allows_tf32() => (CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32),
        DType::F32 => (CUDA_R_32F, CUBLAS_COMPUTE_32F),
        DType::F64 => (CUDA_R_64F, CUBLAS_COMPUTE_64F),
        DType::F16 => (CUDA_R_16F, CUBLAS_COMPUTE_32F),
        DType::BF16 if device::current()?.capability >= BFLOAT16_FROM => (CUDA_R_16BF, CUBLAS_COMPUTE_32F),
        _ => return Ok(false),
    };
    let [Ok(batches), Ok(m), Ok(n), Ok(k)] = product.sizes().map(i32::try_from) else { return Ok(false) };
    let [Some((a_op, lda)), Some((b_op, ldb)), Some((CUBLAS_OP_N, _))] = [a, b, c].map(as_transpose) else {
        return Ok(false);
    };
    if dry_run::is_active() {
        return Ok(true);
    }
    let Some(cublas) = queue::vendor::<Cublas>()? else { return Ok(false) };

    let multiply = |Product { c, alpha, beta, .. }: &Product| {
        let result_type = if c.dtype == DType::F32 { CUDA_R_32F } else { data_type };
        let ldc = if m == 1 { n } else { c.strides[1] as i32 };
        let launch = Launch::new()?;
        let handle = launch.queue.cublas_handle(cublas)?;
        let [a_stride, b_stride, c_stride] = [a, b, c].map(|matrices| matrices.strides[0] as i64);
        let scalars = [alpha, beta].map(|&value| Scalar::from(value).bits(c.dtype.widened()));
        let (a, b) = (launch.read(a)?, launch.read(b)?);
        let c = if *beta == 0.0 { launch.overwrite(c)? } else { launch.update(c)? };
        let algorithm = cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT;

        // cuBLAS computes the transpose of C, as B' A'.
        // SAFETY: the sizes and strides are those of checked tensors, and the scalars are read before the call returns.
        #[rustfmt::skip]
        let call = move |[a, b, c]: [Address; 3]| unsafe {
            let [alpha, beta] = scalars.each_ref().map(|bits| from_ref(bits).cast());
            if batches == 1 {
                return cublas.cublasGemmEx(
                    handle, b_op, a_op, n, m, k, alpha,
                    b, data_type, ldb,
                    a, data_type, lda, beta,
                    c, result_type, ldc, compute_type, algorithm,
                );
            }
            cublas.cublasGemmStridedBatchedEx(
                handle, b_op, a_op, n, m, k, alpha,
                b, data_type, ldb, b_stride,
                a, data_type, lda, a_stride, beta,
                c, result_type, ldc, c_stride, batches, compute_type, algorithm,
            )
        };
        // SAFETY: it touches the three operands alone.
        launch.record(|accesses| unsafe { launch.queue.call(accesses, [a, b, c], call) })
    };
    let is_final = product.epilogue.is_empty() && c.dtype == a.dtype;
    product.through_sums(if is_final { c.dtype } else { a.dtype.widened() }, multiply).map(|()| true)
}

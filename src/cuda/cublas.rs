//! The part of cuBLAS that we use. It is the same in versions 11 to 13.

use std::ffi::c_void;

use cudarc::cublas::sys;
pub use cudarc::cublas::sys::{cublasComputeType_t, cublasGemmAlgo_t, cublasMath_t, cublasOperation_t, cudaDataType};
use once_cell::sync::OnceCell;

use super::bind::{Handle, PassedAs, bind, status_name};
use super::driver::{Address, CuStream, Driver, query};
use super::search::{self, Component};
use super::vendor::{MATRIX_BYTES, PROBE_SIDE, VendorLibrary, probe};
use crate::error::{Error, Library, Result};

pub type CublasHandle = Handle<sys::cublasContext>;

impl PassedAs<sys::cudaStream_t> for CuStream {}

bind! {
    pub struct Cublas -> sys::cublasStatus_t {
        fn cublasCreate as cublasCreate_v2(handle: *mut CublasHandle);
        fn cublasSetStream as cublasSetStream_v2(handle: CublasHandle, stream: CuStream);
        fn cublasSetWorkspace as cublasSetWorkspace_v2(handle: CublasHandle, workspace: Address, bytes: usize);
        fn cublasSetMathMode(handle: CublasHandle, mode: cublasMath_t);
        fn cublasGemmEx(
            handle: CublasHandle, transpose_a: cublasOperation_t, transpose_b: cublasOperation_t,
            m: i32, n: i32, k: i32, alpha: *const c_void,
            a: Address, a_type: cudaDataType, lda: i32,
            b: Address, b_type: cudaDataType, ldb: i32, beta: *const c_void,
            c: Address, c_type: cudaDataType, ldc: i32,
            compute_type: cublasComputeType_t, algorithm: cublasGemmAlgo_t,
        );
        fn cublasGemmStridedBatchedEx(
            handle: CublasHandle, transpose_a: cublasOperation_t, transpose_b: cublasOperation_t,
            m: i32, n: i32, k: i32, alpha: *const c_void,
            a: Address, a_type: cudaDataType, lda: i32, a_stride: i64,
            b: Address, b_type: cudaDataType, ldb: i32, b_stride: i64, beta: *const c_void,
            c: Address, c_type: cudaDataType, ldc: i32, c_stride: i64,
            batches: i32, compute_type: cublasComputeType_t, algorithm: cublasGemmAlgo_t,
        );
    }
}

impl VendorLibrary for Cublas {
    const COMPONENT: Component = Component::Cublas;
    type Handle = CublasHandle;

    fn get() -> Result<Option<&'static Self>> {
        static LIBRARY: OnceCell<Option<Cublas>> = OnceCell::new();
        LIBRARY.get_or_try_init(|| search::load(Self::COMPONENT, Self::bind)).map(Option::as_ref)
    }

    unsafe fn open(&self, driver: &Driver, stream: CuStream) -> Result<CublasHandle> {
        let (n, plain, float) = (PROBE_SIDE, cublasOperation_t::CUBLAS_OP_N, cudaDataType::CUDA_R_32F);
        let (compute, algorithm) = (cublasComputeType_t::CUBLAS_COMPUTE_32F, cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT);
        let one = std::ptr::from_ref(&1f32).cast();
        // SAFETY: the caller vouches for the stream, and the matrices have the size that the call is told.
        unsafe {
            let handle = query(|handle| self.cublasCreate(handle))?;
            self.cublasSetStream(handle, stream)?;
            // Keeps the partial sums of a split HALF product in float32.
            self.cublasSetMathMode(handle, cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)?;
            probe(driver, stream, MATRIX_BYTES, |[a, b, c]| {
                self.cublasGemmEx(
                    handle, plain, plain, n, n, n, one, a, float, n, b, float, n, one, c, float, n, compute, algorithm,
                )
            })?;
            Ok(handle)
        }
    }
}

impl Cublas {
    #[cold]
    fn explain(&self, call: &'static str, code: i32) -> Error {
        let name = status_name!(code, sys::cublasStatus_t:
            CUBLAS_STATUS_NOT_INITIALIZED,
            CUBLAS_STATUS_ALLOC_FAILED,
            CUBLAS_STATUS_INVALID_VALUE,
            CUBLAS_STATUS_ARCH_MISMATCH,
            CUBLAS_STATUS_EXECUTION_FAILED,
            CUBLAS_STATUS_NOT_SUPPORTED,
        );
        let explanation = "set ND4J_RS_DISABLE=cublas to use the built-in kernels".into();
        Error::Driver { library: Library::Cublas, call, code, name: name.into(), explanation }
    }
}

//! The part of cuBLAS that we use. It is the same in versions 11 to 13.

use std::ffi::c_void;

use cudarc::cublas::sys;
pub use cudarc::cublas::sys::{cublasComputeType_t, cublasGemmAlgo_t, cublasMath_t, cublasOperation_t, cudaDataType};
use once_cell::sync::OnceCell;

use super::bind::{Handle, PassedAs, bind, status_name};
use super::driver::{Address, CuStream};
use super::search::{self, Component};
use crate::error::{Error, Library, Result};

pub type CublasHandle = Handle<sys::cublasContext>;

impl PassedAs<sys::cudaStream_t> for CuStream {}

bind! {
    pub struct Cublas -> sys::cublasStatus_t {
        fn cublasCreate as cublasCreate_v2(handle: *mut CublasHandle);
        fn cublasSetStream as cublasSetStream_v2(handle: CublasHandle, stream: CuStream);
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

/// cuBLAS, loaded on first need. `None` if it is absent, disabled or unfit.
pub fn cublas() -> Result<Option<&'static Cublas>> {
    static CUBLAS: OnceCell<Option<Cublas>> = OnceCell::new();
    CUBLAS.get_or_try_init(|| search::load(Component::Cublas, Cublas::bind)).map(Option::as_ref)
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

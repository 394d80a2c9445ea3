//! The part of cuBLAS that we use. It is the same in versions 11 to 13.

use std::ffi::c_void;

use once_cell::sync::OnceCell;

use super::bind::bind;
use super::driver::{Address, Handle};
use super::search::{self, Component};
use crate::error::{Error, Result};

pub const OP_N: i32 = 0;
pub const OP_T: i32 = 1;

pub const R_32F: i32 = 0;
pub const R_64F: i32 = 1;
pub const R_16F: i32 = 2;
pub const R_16BF: i32 = 14;

pub const COMPUTE_32F: i32 = 68;
pub const COMPUTE_64F: i32 = 70;
pub const COMPUTE_32F_FAST_TF32: i32 = 77;

pub const GEMM_DEFAULT: i32 = -1;
/// Keeps the partial sums of a split HALF product in float32.
pub const MATH_NO_REDUCED_PRECISION_REDUCTION: i32 = 16;

bind! {
    pub struct Cublas {
        fn cublasCreate as "cublasCreate_v2"(handle: *mut Handle);
        fn cublasSetStream as "cublasSetStream_v2"(handle: Handle, stream: Handle);
        fn cublasSetMathMode(handle: Handle, mode: i32);
        fn cublasGemmEx(
            handle: Handle, transpose_a: i32, transpose_b: i32, m: i32, n: i32, k: i32, alpha: *const c_void,
            a: Address, a_type: i32, lda: i32, b: Address, b_type: i32, ldb: i32, beta: *const c_void,
            c: Address, c_type: i32, ldc: i32, compute_type: i32, algorithm: i32,
        );
        fn cublasGemmStridedBatchedEx(
            handle: Handle, transpose_a: i32, transpose_b: i32, m: i32, n: i32, k: i32, alpha: *const c_void,
            a: Address, a_type: i32, lda: i32, a_stride: i64, b: Address, b_type: i32, ldb: i32, b_stride: i64,
            beta: *const c_void, c: Address, c_type: i32, ldc: i32, c_stride: i64, batches: i32,
            compute_type: i32, algorithm: i32,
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
        let name = match code {
            1 => "CUBLAS_STATUS_NOT_INITIALIZED",
            3 => "CUBLAS_STATUS_ALLOC_FAILED",
            7 => "CUBLAS_STATUS_INVALID_VALUE",
            8 => "CUBLAS_STATUS_ARCH_MISMATCH",
            13 => "CUBLAS_STATUS_EXECUTION_FAILED",
            15 => "CUBLAS_STATUS_NOT_SUPPORTED",
            _ => "an internal error",
        };
        let explanation = "set ND4J_RS_DISABLE=cublas to use the built-in kernels".into();
        Error::Driver { call, code, name: name.into(), explanation }
    }
}

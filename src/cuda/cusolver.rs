//! The part of cuSOLVER that we use. It is the same in versions 11 and 12.

use once_cell::sync::OnceCell;

use super::bind::bind;
use super::driver::{Address, Handle};
use super::search::{self, Component};
use crate::error::{Error, Result};

pub const FILL_LOWER: i32 = 0;

/// Binds each routine in FLOAT and in DOUBLE. Matrices are bare addresses, so both have one signature.
macro_rules! bind_pairs {
    ($(fn $single:ident, $double:ident $parameters:tt;)*) => {
        bind! {
            pub struct Cusolver {
                fn cusolverDnCreate(handle: *mut Handle);
                fn cusolverDnSetStream(handle: Handle, stream: Handle);
                $(fn $single $parameters; fn $double $parameters;)*
            }
        }
    };
}

bind_pairs! {
    fn cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize(
        handle: Handle, m: i32, n: i32, a: Address, lda: i32, work_size: *mut i32,
    );
    fn cusolverDnSgetrf, cusolverDnDgetrf(
        handle: Handle, m: i32, n: i32, a: Address, lda: i32, work: Address, pivots: Address, info: Address,
    );
    fn cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize(
        handle: Handle, fill: i32, n: i32, a: Address, lda: i32, work_size: *mut i32,
    );
    fn cusolverDnSpotrf, cusolverDnDpotrf(
        handle: Handle, fill: i32, n: i32, a: Address, lda: i32, work: Address, work_size: i32, info: Address,
    );
    fn cusolverDnSgeqrf_bufferSize, cusolverDnDgeqrf_bufferSize(
        handle: Handle, m: i32, n: i32, a: Address, lda: i32, work_size: *mut i32,
    );
    fn cusolverDnSgeqrf, cusolverDnDgeqrf(
        handle: Handle, m: i32, n: i32, a: Address, lda: i32, tau: Address, work: Address, work_size: i32,
        info: Address,
    );
    fn cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize(
        handle: Handle, m: i32, n: i32, k: i32, a: Address, lda: i32, tau: Address, work_size: *mut i32,
    );
    fn cusolverDnSorgqr, cusolverDnDorgqr(
        handle: Handle, m: i32, n: i32, k: i32, a: Address, lda: i32, tau: Address, work: Address, work_size: i32,
        info: Address,
    );
    fn cusolverDnSsyevd_bufferSize, cusolverDnDsyevd_bufferSize(
        handle: Handle, vectors: i32, fill: i32, n: i32, a: Address, lda: i32, values: Address, work_size: *mut i32,
    );
    fn cusolverDnSsyevd, cusolverDnDsyevd(
        handle: Handle, vectors: i32, fill: i32, n: i32, a: Address, lda: i32, values: Address, work: Address,
        work_size: i32, info: Address,
    );
    fn cusolverDnSgesvd_bufferSize, cusolverDnDgesvd_bufferSize(handle: Handle, m: i32, n: i32, work_size: *mut i32);
    fn cusolverDnSgesvd, cusolverDnDgesvd(
        handle: Handle, job_u: i8, job_vt: i8, m: i32, n: i32, a: Address, lda: i32, values: Address, u: Address,
        ldu: i32, vt: Address, ldvt: i32, work: Address, work_size: i32, unconverged: Address, info: Address,
    );
}

/// cuSOLVER, loaded on first need. `None` if it is absent, disabled or unfit.
pub fn cusolver() -> Result<Option<&'static Cusolver>> {
    static CUSOLVER: OnceCell<Option<Cusolver>> = OnceCell::new();
    CUSOLVER.get_or_try_init(|| search::load(Component::Cusolver, Cusolver::bind)).map(Option::as_ref)
}

impl Cusolver {
    #[cold]
    fn explain(&self, call: &'static str, code: i32) -> Error {
        let name = match code {
            1 => "CUSOLVER_STATUS_NOT_INITIALIZED",
            2 => "CUSOLVER_STATUS_ALLOC_FAILED",
            3 => "CUSOLVER_STATUS_INVALID_VALUE",
            4 => "CUSOLVER_STATUS_ARCH_MISMATCH",
            6 => "CUSOLVER_STATUS_EXECUTION_FAILED",
            9 => "CUSOLVER_STATUS_NOT_SUPPORTED",
            _ => "an internal error",
        };
        let explanation = "set ND4J_RS_DISABLE=cusolver to factorise on the host".into();
        Error::Driver { call, code, name: name.into(), explanation }
    }
}

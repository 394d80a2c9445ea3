//! The part of cuSOLVER that we use. It is the same in versions 11 and 12.

use cudarc::cusolver::sys;
pub use cudarc::cusolver::sys::{cublasFillMode_t, cusolverEigMode_t};
use once_cell::sync::OnceCell;

use super::bind::{Handle, PassedAs, bind, status_name};
use super::driver::{Address, CuStream, Driver, query};
use super::search::{self, Component};
use super::vendor::{MATRIX_BYTES, PROBE_SIDE, VendorLibrary, probe};
use crate::error::{Error, Library, Result};

pub type CusolverHandle = Handle<sys::cusolverDnContext>;

pub const FILL_LOWER: cublasFillMode_t = cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;

impl PassedAs<sys::cudaStream_t> for CuStream {}

/// Binds each routine in FLOAT and in DOUBLE. Matrices are bare addresses, so both have one signature.
macro_rules! bind_pairs {
    ($(fn $single:ident, $double:ident $parameters:tt;)*) => {
        bind! {
            pub struct Cusolver -> sys::cusolverStatus_t {
                fn cusolverDnCreate(handle: *mut CusolverHandle);
                fn cusolverDnSetStream(handle: CusolverHandle, stream: CuStream);
                $(fn $single $parameters; fn $double $parameters;)*
            }
        }
    };
}

bind_pairs! {
    fn cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize(
        handle: CusolverHandle, m: i32, n: i32, a: Address, lda: i32, work_size: *mut i32,
    );
    fn cusolverDnSgetrf, cusolverDnDgetrf(
        handle: CusolverHandle, m: i32, n: i32, a: Address, lda: i32, work: Address, pivots: Address, info: Address,
    );
    fn cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize(
        handle: CusolverHandle, fill: cublasFillMode_t, n: i32, a: Address, lda: i32, work_size: *mut i32,
    );
    fn cusolverDnSpotrf, cusolverDnDpotrf(
        handle: CusolverHandle, fill: cublasFillMode_t, n: i32, a: Address, lda: i32, work: Address, work_size: i32,
        info: Address,
    );
    fn cusolverDnSgeqrf_bufferSize, cusolverDnDgeqrf_bufferSize(
        handle: CusolverHandle, m: i32, n: i32, a: Address, lda: i32, work_size: *mut i32,
    );
    fn cusolverDnSgeqrf, cusolverDnDgeqrf(
        handle: CusolverHandle, m: i32, n: i32, a: Address, lda: i32, tau: Address, work: Address, work_size: i32,
        info: Address,
    );
    fn cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize(
        handle: CusolverHandle, m: i32, n: i32, k: i32, a: Address, lda: i32, tau: Address, work_size: *mut i32,
    );
    fn cusolverDnSorgqr, cusolverDnDorgqr(
        handle: CusolverHandle, m: i32, n: i32, k: i32, a: Address, lda: i32, tau: Address, work: Address,
        work_size: i32, info: Address,
    );
    fn cusolverDnSsyevd_bufferSize, cusolverDnDsyevd_bufferSize(
        handle: CusolverHandle, vectors: cusolverEigMode_t, fill: cublasFillMode_t, n: i32, a: Address, lda: i32,
        values: Address, work_size: *mut i32,
    );
    fn cusolverDnSsyevd, cusolverDnDsyevd(
        handle: CusolverHandle, vectors: cusolverEigMode_t, fill: cublasFillMode_t, n: i32, a: Address, lda: i32,
        values: Address, work: Address, work_size: i32, info: Address,
    );
    fn cusolverDnSgesvd_bufferSize, cusolverDnDgesvd_bufferSize(
        handle: CusolverHandle, m: i32, n: i32, work_size: *mut i32,
    );
    fn cusolverDnSgesvd, cusolverDnDgesvd(
        handle: CusolverHandle, job_u: i8, job_vt: i8, m: i32, n: i32, a: Address, lda: i32, values: Address,
        u: Address, ldu: i32, vt: Address, ldvt: i32, work: Address, work_size: i32, unconverged: Address,
        info: Address,
    );
}

impl VendorLibrary for Cusolver {
    const COMPONENT: Component = Component::Cusolver;
    type Handle = CusolverHandle;

    fn get() -> Result<Option<&'static Self>> {
        static LIBRARY: OnceCell<Option<Cusolver>> = OnceCell::new();
        LIBRARY.get_or_try_init(|| search::load(Self::COMPONENT, Self::bind)).map(Option::as_ref)
    }

    unsafe fn open(&self, driver: &Driver, stream: CuStream) -> Result<CusolverHandle> {
        let n = PROBE_SIDE;
        // SAFETY: the caller vouches for the stream. The matrix has the size that the calls are told, and the workspace
        // the size that they ask for.
        unsafe {
            let handle = query(|handle| self.cusolverDnCreate(handle))?;
            self.cusolverDnSetStream(handle, stream)?;
            probe(driver, stream, MATRIX_BYTES, |[a, pivots, info]| {
                let size = query(|size| self.cusolverDnSgetrf_bufferSize(handle, n, n, a, n, size))?;
                let bytes = size.max(1) as usize * size_of::<f32>();
                probe(driver, stream, bytes, |[work]| self.cusolverDnSgetrf(handle, n, n, a, n, work, pivots, info))
            })?;
            Ok(handle)
        }
    }
}

impl Cusolver {
    #[cold]
    fn explain(&self, call: &'static str, code: i32) -> Error {
        let name = status_name!(code, sys::cusolverStatus_t:
            CUSOLVER_STATUS_NOT_INITIALIZED,
            CUSOLVER_STATUS_ALLOC_FAILED,
            CUSOLVER_STATUS_INVALID_VALUE,
            CUSOLVER_STATUS_ARCH_MISMATCH,
            CUSOLVER_STATUS_EXECUTION_FAILED,
            CUSOLVER_STATUS_NOT_SUPPORTED,
        );
        let explanation = "set ND4J_RS_DISABLE=cusolver to factorise without it".into();
        Error::Driver { library: Library::Cusolver, call, code, name: name.into(), explanation }
    }
}

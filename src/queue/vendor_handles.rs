//! The device's one handle of each of NVIDIA's libraries, bound to its stream and made on first use.

use super::Queue;
use crate::cuda::cublas::{Cublas, CublasHandle, cublasMath_t::*};
use crate::cuda::cudnn::{Cudnn, CudnnHandle};
use crate::cuda::cusolver::{Cusolver, CusolverHandle};
use crate::cuda::driver::{CuStream, query};
use crate::device::counters::Counter;
use crate::error::Result;

#[derive(Default)]
pub(super) struct VendorHandles {
    cublas: Option<CublasHandle>,
    cudnn: Option<CudnnHandle>,
    cusolver: Option<CusolverHandle>,
}

/// A handle may put work on the stream only within [`Queue::call`] or [`Queue::call_now`].
impl Queue {
    pub fn cublas_handle(&self, cublas: &Cublas) -> Result<CublasHandle> {
        Counter::Cublas.add();
        // SAFETY: the context is current while a queue is held, and the stream is never destroyed.
        let create = |stream| unsafe {
            let handle = query(|handle| cublas.cublasCreate(handle))?;
            cublas.cublasSetStream(handle, stream)?;
            // Keeps the partial sums of a split HALF product in float32.
            cublas.cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION).map(|()| handle)
        };
        self.vendor_handle(|handles| &mut handles.cublas, create)
    }

    pub fn cudnn_handle(&self, cudnn: &Cudnn) -> Result<CudnnHandle> {
        // SAFETY: as for cuBLAS.
        let create = |stream| unsafe {
            let handle = query(|handle| cudnn.cudnnCreate(handle))?;
            cudnn.cudnnSetStream(handle, stream).map(|()| handle)
        };
        self.vendor_handle(|handles| &mut handles.cudnn, create)
    }

    pub fn cusolver_handle(&self, cusolver: &Cusolver) -> Result<CusolverHandle> {
        Counter::Cusolver.add();
        // SAFETY: as for cuBLAS.
        let create = |stream| unsafe {
            let handle = query(|handle| cusolver.cusolverDnCreate(handle))?;
            cusolver.cusolverDnSetStream(handle, stream).map(|()| handle)
        };
        self.vendor_handle(|handles| &mut handles.cusolver, create)
    }

    fn vendor_handle<H: Copy>(
        &self,
        slot: fn(&mut VendorHandles) -> &mut Option<H>,
        create: impl FnOnce(CuStream) -> Result<H>,
    ) -> Result<H> {
        let known = *slot(&mut self.state().vendor_handles);
        let handle = known.map_or_else(|| create(self.device.stream), Ok)?;
        Ok(*slot(&mut self.state().vendor_handles).insert(handle))
    }
}

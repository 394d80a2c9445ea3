//! The device's one handle of each of NVIDIA's libraries, bound to its stream and made on first use.

use super::{AddressRange, Queue, scope};
use crate::cuda::VendorLibrary;
use crate::cuda::cublas::{Cublas, CublasHandle};
use crate::cuda::cudnn::{Cudnn, CudnnHandle};
use crate::cuda::cusolver::{Cusolver, CusolverHandle};
use crate::cuda::driver::{CuStream, is_fatal};
use crate::cuda::search::unmet_requirement;
use crate::device::counters::Counter;
use crate::device::{self, Device};
use crate::error::{Error, Result};

/// Each is the outcome of the one attempt to make it, so that a device keeps to its routes and results repeat.
#[derive(Default)]
pub struct VendorHandles {
    cublas: Option<Result<CublasHandle>>,
    cudnn: Option<Result<CudnnHandle>>,
    cusolver: Option<Result<CusolverHandle>>,
}

pub trait HasHandle: VendorLibrary {
    fn slot(handles: &mut VendorHandles) -> &mut Option<Result<Self::Handle>>;
}

impl HasHandle for Cublas {
    fn slot(handles: &mut VendorHandles) -> &mut Option<Result<CublasHandle>> {
        &mut handles.cublas
    }
}

impl HasHandle for Cudnn {
    fn slot(handles: &mut VendorHandles) -> &mut Option<Result<CudnnHandle>> {
        &mut handles.cudnn
    }
}

impl HasHandle for Cusolver {
    fn slot(handles: &mut VendorHandles) -> &mut Option<Result<CusolverHandle>> {
        &mut handles.cusolver
    }
}

/// A library, if it has been found and works on this thread's device. Unless it is required, an op can do without.
pub fn vendor<L: HasHandle>() -> Result<Option<&'static L>> {
    let Some(library) = L::get()? else { return Ok(None) };
    scope(device::current()?, |queue| {
        let is_first = L::slot(&mut queue.state().vendor_handles).is_none();
        let Err(error) = queue.vendor_handle(library) else { return Ok(Some(library)) };
        if is_fatal(&error) {
            return Err(error);
        }
        if queue.shared.settings.is_required(L::COMPONENT.key()) {
            return Err(unmet_requirement(L::COMPONENT, &error.to_string()));
        }
        if is_first {
            tracing::warn!("{} is not used, since {error}", L::COMPONENT);
        }
        Ok(None)
    })
}

/// Fails if a library has been found, and does not work on this device.
pub fn check_vendor<L: HasHandle>(device: &'static Device) -> Result<()> {
    L::get()?.map_or(Ok(()), |library| scope(device, |queue| queue.vendor_handle(library).map(drop)))
}

/// A handle may put work on the stream only within [`Queue::call`] or [`Queue::call_now`].
impl Queue {
    pub fn cublas_handle(&self, cublas: &Cublas) -> Result<CublasHandle> {
        Counter::Cublas.add();
        self.vendor_handle(cublas)
    }

    pub fn cudnn_handle(&self, cudnn: &Cudnn) -> Result<CudnnHandle> {
        self.vendor_handle(cudnn)
    }

    pub fn cusolver_handle(&self, cusolver: &Cusolver) -> Result<CusolverHandle> {
        Counter::Cusolver.add();
        self.vendor_handle(cusolver)
    }

    pub(super) fn has_cublas(&self) -> bool {
        matches!(self.state().vendor_handles.cublas, Some(Ok(_)))
    }

    /// Makes cuBLAS and cuDNN put their work on another stream. Without a workspace, cuBLAS goes back to its own.
    pub(super) fn move_vendor_handles(&self, stream: CuStream, workspace: Option<AddressRange>) -> Result<()> {
        let VendorHandles { cublas, cudnn, .. } = &self.state().vendor_handles;
        // SAFETY: streams are never destroyed, and the caller keeps the workspace for as long as it is used.
        unsafe {
            if let Some(&Ok(handle)) = cublas.as_ref()
                && let Some(library) = Cublas::get()?
            {
                library.cublasSetStream(handle, stream)?;
                workspace.map_or(Ok(()), |range| library.cublasSetWorkspace(handle, range.start(), range.len()))?;
            }
            if let Some(&Ok(handle)) = cudnn.as_ref()
                && let Some(library) = Cudnn::get()?
            {
                library.cudnnSetStream(handle, stream)?;
            }
        }
        Ok(())
    }

    fn vendor_handle<L: HasHandle>(&self, library: &L) -> Result<L::Handle> {
        let (state, Device { id, context, stream, .. }) = (&mut *self.state(), self.device);
        if let Some(known) = L::slot(&mut state.vendor_handles) {
            return known.clone();
        }
        // SAFETY: the context is current while a queue is held, and the stream is never destroyed. The proving call
        // touches only memory of its own, so its place among the queue's work does not matter.
        let opened = state.with_room(self.shared, |_| unsafe { library.open(context.driver, *stream) });
        let explain = |error: Error| error.within(format!("it does not work on GPU {id}"));
        L::slot(&mut state.vendor_handles).insert(opened.map_err(explain)).clone()
    }
}

//! Queues work on a device, under its lock.

use std::cell::{RefCell, RefMut};

use parking_lot::ReentrantMutexGuard;

use super::counters::Counter;
use super::deferred::{Content, Deferred, SMALL_BYTES};
use super::kernel::Loaded;
use super::memory::Memory;
use super::staging::UploadRing;
use super::{Address, Device};
use crate::cuda::cublas::{Cublas, MATH_NO_REDUCED_PRECISION_REDUCTION};
use crate::cuda::cudnn::Cudnn;
use crate::cuda::cusolver::Cusolver;
use crate::cuda::driver::{Handle, query};
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct State {
    pub memory: Memory,
    pub deferred: Deferred,
    uploads: UploadRing,
    /// The ranges of mapped host memory that the running op has touched.
    mapped_ranges: Vec<(Address, usize)>,
    pub kernels: Loaded,
    cublas: Option<Handle>,
    cudnn: Option<Handle>,
    cusolver: Option<Handle>,
}

impl State {
    pub fn new(memory: Memory) -> Self {
        Self { memory, ..Self::default() }
    }
}

/// The right to queue work on a device. An op holds one throughout, so that no other op's launches come between its
/// own.
///
/// Every access to device memory must be announced with [`Queue::will_read`], [`Queue::will_update`] or
/// [`Queue::will_overwrite`], because some writes are still held on the host. `Tensor` does that for kernels.
pub struct Queue {
    pub device: &'static Device,
    state: ReentrantMutexGuard<'static, RefCell<State>>,
}

impl Device {
    pub fn queue(&'static self) -> Result<Queue> {
        if let Some(cause) = self.first_fault.get() {
            return Err(Error::Unavailable(format!(
                "GPU {} cannot be used again by this process, because of an earlier fault: {cause}. GPU faults are \
                 reported late: ND4J_RS_SYNC=1 shows which op causes one.",
                self.id
            )));
        }
        let is_outermost = !self.state.is_owned_by_current_thread();
        let state = self.state.lock();
        if is_outermost || super::start::has_several() {
            self.stream.enter()?;
        }
        Ok(Queue { device: self, state })
    }
}

impl Queue {
    pub(super) fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    pub fn upload(&self, target: Address, source: &[u8]) -> Result<()> {
        let state = &mut *self.state();
        match source.len() {
            0 => {}
            1..=SMALL_BYTES => state.deferred.write(target, Content::Bytes(source.into())),
            _ => {
                state.deferred.forget(target, source.len());
                state.uploads.upload(&self.device.stream, target, source)?;
            }
        }
        Ok(())
    }

    pub fn fill(&self, target: Address, value: u8, bytes: usize) {
        if bytes > 0 {
            self.state().deferred.write(target, Content::Fill { value, bytes });
        }
    }

    /// Reads device memory without the GPU, if the host knows its content.
    pub fn peek(&self, source: Address, target: &mut [u8]) -> bool {
        self.state().deferred.read(source, target)
    }

    pub fn will_read(&self, address: Address, bytes: usize) -> Result<()> {
        let State { deferred, uploads, .. } = &mut *self.state();
        deferred.deliver(address, bytes, |start, content| match content {
            Content::Fill { value, bytes } => self.device.stream.fill(start, *value, *bytes),
            Content::Bytes(bytes) => uploads.upload(&self.device.stream, start, bytes),
        })
    }

    /// Announces a write that may leave part of the range as it was.
    pub fn will_update(&self, address: Address, bytes: usize) -> Result<()> {
        self.will_read(address, bytes)?;
        self.will_overwrite(address, bytes);
        Ok(())
    }

    /// Announces a write to every byte of the range.
    pub fn will_overwrite(&self, address: Address, bytes: usize) {
        self.state().deferred.forget(address, bytes);
    }

    /// Announces an access to mapped host memory.
    pub fn will_touch_mapped(&self, address: Address, bytes: usize) {
        self.state().mapped_ranges.push((address, bytes));
    }

    /// Ends an op. If it has touched host memory, this waits until that memory is Java's again.
    pub fn finish(self) -> Result<()> {
        let (ranges, device) = (std::mem::take(&mut self.state().mapped_ranges), self.device);
        ranges.iter().try_for_each(|&(address, bytes)| self.will_update(address, bytes))?;
        drop(self);
        if ranges.is_empty() { Ok(()) } else { device.synchronize() }
    }

    /// The device's one cuBLAS handle, bound to its stream.
    pub fn cublas_handle(&self, cublas: &Cublas) -> Result<Handle> {
        Counter::Cublas.add();
        if let Some(handle) = self.state().cublas {
            return Ok(handle);
        }
        // SAFETY: the context is current while a queue is held, and the stream is never destroyed.
        let handle = unsafe {
            let handle = query(|handle| cublas.cublasCreate(handle))?;
            cublas.cublasSetStream(handle, self.device.stream.handle)?;
            cublas.cublasSetMathMode(handle, MATH_NO_REDUCED_PRECISION_REDUCTION)?;
            handle
        };
        Ok(*self.state().cublas.insert(handle))
    }

    /// The device's one cuDNN handle, bound to its stream.
    pub fn cudnn_handle(&self, cudnn: &Cudnn) -> Result<Handle> {
        if let Some(handle) = self.state().cudnn {
            return Ok(handle);
        }
        // SAFETY: the context is current while a queue is held, and the stream is never destroyed.
        let handle = unsafe {
            let handle = query(|handle| cudnn.cudnnCreate(handle))?;
            cudnn.cudnnSetStream(handle, self.device.stream.handle)?;
            handle
        };
        Ok(*self.state().cudnn.insert(handle))
    }

    /// The device's one cuSOLVER handle, bound to its stream.
    pub fn cusolver_handle(&self, cusolver: &Cusolver) -> Result<Handle> {
        Counter::Cusolver.add();
        if let Some(handle) = self.state().cusolver {
            return Ok(handle);
        }
        // SAFETY: the context is current while a queue is held, and the stream is never destroyed.
        let handle = unsafe {
            let handle = query(|handle| cusolver.cusolverDnCreate(handle))?;
            cusolver.cusolverDnSetStream(handle, self.device.stream.handle)?;
            handle
        };
        Ok(*self.state().cusolver.insert(handle))
    }
}

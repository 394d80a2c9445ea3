//! Queues work on a device, under its lock.

use std::cell::{Cell, RefCell, RefMut};

use parking_lot::ReentrantMutexGuard;
use smallvec::smallvec;

use super::deferred::{Content, Deferred, SMALL_BYTES};
use super::kernel::Loaded;
use super::memory::DeviceMemory;
use super::staging::{UploadRing, from_slice};
use super::vendor_handles::VendorHandles;
use super::{Address, Device};
use crate::cuda::driver::CuStream;
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct State {
    pub memory: DeviceMemory,
    pub deferred: Deferred,
    uploads: UploadRing,
    /// The ranges of mapped host memory that the running op has touched.
    mapped_ranges: Vec<(Address, usize)>,
    pub kernels: Loaded,
    pub vendor_handles: VendorHandles,
    /// The live queues that have given the stream to another library.
    pub stream_sharers: usize,
}

impl State {
    pub fn new(memory: DeviceMemory) -> Self {
        Self { memory, ..Self::default() }
    }

    fn remember(&mut self, target: Address, bytes: usize, content: Content) {
        if self.memory.is_allocation(target, bytes) {
            self.deferred.write_allocation(target, content);
        } else {
            self.deferred.write(target, content);
        }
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
    shares_stream: Cell<bool>,
}

impl Device {
    pub fn queue(&'static self) -> Result<Queue> {
        if let Some(cause) = self.first_fault.get() {
            return Err(Error::Unavailable(format!(
                "GPU {} cannot be used again by this process, because of an earlier fault: {cause}. GPU asserts are \
                 reported late: ND4J_RS_SYNC=1 shows which op causes one.",
                self.id
            )));
        }
        let is_outermost = !self.state.is_owned_by_current_thread();
        let state = self.state.lock();
        if is_outermost || super::start::has_several() {
            self.stream.enter()?;
        }
        Ok(Queue { device: self, state, shares_stream: Cell::new(false) })
    }

    /// For a thread that has made the context current already.
    pub(super) fn queue_if_free(&'static self) -> Option<Queue> {
        self.state.try_lock().map(|state| Queue { device: self, state, shares_stream: Cell::new(false) })
    }
}

impl Queue {
    pub(super) fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    pub fn upload(&self, target: Address, source: &[u8]) -> Result<()> {
        self.upload_with(target, source.len(), from_slice(source))
    }

    /// `fill` writes the part of the source that starts at an offset.
    pub fn upload_with(
        &self,
        target: Address,
        bytes: usize,
        fill: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let state = &mut *self.state();
        match bytes {
            0 => {}
            1..=SMALL_BYTES => {
                let mut content = smallvec![0; bytes];
                fill(0, &mut content)?;
                state.remember(target, bytes, Content::Bytes(content));
            }
            _ => {
                state.deferred.forget(target, bytes);
                state.uploads.upload(&self.device.stream, target, bytes, fill)?;
            }
        }
        Ok(())
    }

    pub fn fill(&self, target: Address, value: u8, bytes: usize) {
        if bytes > 0 {
            self.state().remember(target, bytes, Content::Fill { value, bytes });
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
            Content::Bytes(bytes) => uploads.upload(&self.device.stream, start, bytes.len(), from_slice(bytes)),
        })
    }

    pub(super) fn will_read_everything(&self) -> Result<()> {
        self.state().deferred.demote_all();
        self.will_read(0, usize::MAX)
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

    /// The stream, for a library that queues work by itself. No launch is held back until this queue is dropped.
    pub(super) fn share_stream(&self) -> Result<CuStream> {
        if !self.shares_stream.replace(true) {
            self.state().stream_sharers += 1;
        }
        self.device.stream.launcher.flushed()
    }

    /// Keeps another library's next call from overtaking a launch of ours.
    pub(super) fn flush_if_shared(&self) -> Result<()> {
        let is_shared = self.state().stream_sharers > 0;
        if is_shared { self.device.stream.launcher.flushed().map(drop) } else { Ok(()) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.shares_stream.get() {
            self.state().stream_sharers -= 1;
        }
    }
}

//! A device's context and its one stream.

use std::any::Any;
use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};
use std::time::Duration;

use parking_lot::Mutex;

use super::counters::Counter;
use super::{Address, Grid};
use crate::cuda::Driver;
use crate::cuda::driver::{EVENT_DISABLE_TIMING, HOST_PORTABLE_MAPPED, Handle, STREAM_NON_BLOCKING, query};
use crate::error::Result;

pub(super) struct Stream {
    pub driver: &'static Driver,
    context: Handle,
    handle: Handle,
    held: Mutex<Option<Held>>,
}

/// The last launch, while it may still grow. It goes to the driver before anything else does.
pub(super) struct Held {
    pub function: Handle,
    pub grid: Grid,
    pub arguments: Box<dyn Any + Send>,
}

impl Stream {
    /// Opens the primary context, which other CUDA libraries in the process share, and leaves it current.
    pub fn open(driver: &'static Driver, device: i32) -> Result<Self> {
        // SAFETY: `device` came from the driver, and the results are written to live handles.
        unsafe {
            let context = query(|context| driver.cuDevicePrimaryCtxRetain(context, device))?;
            driver.cuCtxSetCurrent(context)?;
            let handle = query(|stream| driver.cuStreamCreate(stream, STREAM_NON_BLOCKING))?;
            Ok(Self { driver, context, handle, held: Mutex::default() })
        }
    }

    /// Makes the context current. Not cached per thread, because another library may have changed it.
    pub fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained for the life of the process.
        unsafe { self.driver.cuCtxSetCurrent(self.context) }
    }

    pub fn new_event(&self) -> Result<Handle> {
        // SAFETY: the result is written to a live handle.
        query(|event| unsafe { self.driver.cuEventCreate(event, EVENT_DISABLE_TIMING) })
    }

    pub fn new_timing_event(&self) -> Result<Handle> {
        // SAFETY: the result is written to a live handle.
        query(|event| unsafe { self.driver.cuEventCreate(event, 0) })
    }

    /// Both must be timing events that the GPU has passed.
    pub fn time_between(&self, start: Handle, end: Handle) -> Result<Duration> {
        // SAFETY: events are never destroyed, and the result is written to a live float.
        let milliseconds = query(|time| unsafe { self.driver.cuEventElapsedTime(time, start, end) })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    pub fn record(&self, event: Handle) -> Result<()> {
        // SAFETY: events and the stream are never destroyed.
        unsafe { self.driver.cuEventRecord(event, self.flushed()?) }
    }

    pub fn wait_for(&self, event: Handle) -> Result<()> {
        // SAFETY: events are never destroyed.
        unsafe { self.driver.cuEventSynchronize(event) }
    }

    /// Waits for all queued work.
    pub fn drain(&self) -> Result<()> {
        Counter::Waits.add();
        // SAFETY: the stream is never destroyed.
        unsafe { self.driver.cuStreamSynchronize(self.flushed()?) }
    }

    /// Pinned host memory that kernels can reach. It is never freed.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<Address> {
        // SAFETY: the result is written to a live integer.
        query(|address| unsafe { self.driver.cuMemHostAlloc(address, bytes, HOST_PORTABLE_MAPPED) })
    }

    /// # Safety
    /// Both ranges must stay valid until the copy has run.
    pub unsafe fn copy(&self, target: Address, source: Address, bytes: usize) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.driver.cuMemcpyAsync(target, source, bytes, self.flushed()?) }
    }

    pub fn fill(&self, target: Address, value: u8, bytes: usize) -> Result<()> {
        Counter::Launches.add();
        // SAFETY: the driver checks that the range is device memory.
        unsafe { self.driver.cuMemsetD8Async(target, value, bytes, self.flushed()?) }
    }

    /// # Safety
    /// The function's one parameter must have the layout of `arguments`.
    pub unsafe fn launch<Args>(&self, function: Handle, grid: Grid, arguments: &Args) -> Result<()> {
        self.flushed()?;
        Counter::Launches.add();
        // SAFETY: passed on to the caller.
        unsafe { self.send(function, grid, from_ref(arguments).cast()) }
    }

    /// # Safety
    /// As for [`Stream::launch`].
    pub unsafe fn hold(&self, launch: Held) -> Result<()> {
        self.flushed()?;
        Counter::Launches.add();
        *self.held.lock() = Some(launch);
        Ok(())
    }

    /// Returns false if no launch is held, and else what `change` does.
    pub fn amend_held(&self, change: impl FnOnce(&mut Held) -> bool) -> bool {
        self.held.lock().as_mut().is_some_and(change)
    }

    /// The driver's handle, with all that was queued so far on it.
    pub fn flushed(&self) -> Result<Handle> {
        // Locked throughout, since a thread that only waits comes here without the device's lock.
        let mut held = self.held.lock();
        if let Some(Held { function, grid, arguments }) = held.take() {
            // SAFETY: `hold` was promised that the arguments fit.
            unsafe { self.send(function, grid, from_ref(&*arguments).cast())? };
        }
        Ok(self.handle)
    }

    unsafe fn send(&self, function: Handle, grid: Grid, arguments: *const c_void) -> Result<()> {
        let ([x, y, z], parameters) = (grid.blocks.map(|blocks| blocks as u32), &mut arguments.cast_mut());
        // SAFETY: the arguments fit, by the caller's promise, and the driver copies them before it returns.
        unsafe {
            self.driver.cuLaunchKernel(function, x, y, z, grid.threads, 1, 1, 0, self.handle, parameters, null_mut())
        }
    }
}

//! A device's context and its one stream.

use std::time::Duration;

use super::Address;
use super::counters::Counter;
use super::launcher::Launcher;
use crate::cuda::Driver;
use crate::cuda::driver::{CUevent_flags::*, CUstream_flags::*, CuContext, CuEvent, HOST_ALLOC_PORTABLE_MAPPED, query};
use crate::error::Result;

pub(super) struct Stream {
    pub driver: &'static Driver,
    context: CuContext,
    pub launcher: &'static Launcher,
}

impl Stream {
    /// Opens the primary context, which other CUDA libraries in the process share, and leaves it current.
    pub fn open(driver: &'static Driver, device: i32, may_use_thread: bool) -> Result<Self> {
        // SAFETY: `device` came from the driver, and the results are written to live handles.
        unsafe {
            let context = query(|context| driver.cuDevicePrimaryCtxRetain(context, device))?;
            driver.cuCtxSetCurrent(context)?;
            let handle = query(|stream| driver.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING as u32))?;
            Ok(Self { driver, context, launcher: Launcher::new(driver, context, handle, may_use_thread) })
        }
    }

    /// Makes the context current. Not cached per thread, because another library may have changed it.
    pub fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained for the life of the process.
        unsafe { self.driver.cuCtxSetCurrent(self.context) }
    }

    pub fn new_event(&self) -> Result<CuEvent> {
        // SAFETY: the result is written to a live handle.
        query(|event| unsafe { self.driver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING as u32) })
    }

    pub fn new_timing_event(&self) -> Result<CuEvent> {
        // SAFETY: the result is written to a live handle.
        query(|event| unsafe { self.driver.cuEventCreate(event, CU_EVENT_DEFAULT as u32) })
    }

    /// Both must be timing events that the GPU has passed.
    pub fn time_between(&self, start: CuEvent, end: CuEvent) -> Result<Duration> {
        // SAFETY: events are never destroyed, and the result is written to a live float.
        let milliseconds = query(|time| unsafe { self.driver.cuEventElapsedTime(time, start, end) })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    pub fn record(&self, event: CuEvent) -> Result<()> {
        // SAFETY: events and the stream are never destroyed.
        unsafe { self.driver.cuEventRecord(event, self.launcher.flushed()?) }
    }

    pub fn wait_for(&self, event: CuEvent) -> Result<()> {
        // SAFETY: events are never destroyed.
        unsafe { self.driver.cuEventSynchronize(event) }
    }

    /// Waits for all queued work.
    pub fn drain(&self) -> Result<()> {
        Counter::Waits.add();
        // SAFETY: the stream is never destroyed.
        unsafe { self.driver.cuStreamSynchronize(self.launcher.flushed()?) }
    }

    /// Pinned host memory that kernels can reach. It is never freed.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<Address> {
        // SAFETY: the result is written to a live integer.
        query(|address| unsafe { self.driver.cuMemHostAlloc(address, bytes, HOST_ALLOC_PORTABLE_MAPPED) })
    }

    /// # Safety
    /// Both ranges must stay valid until the copy has run.
    pub unsafe fn copy(&self, target: Address, source: Address, bytes: usize) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.driver.cuMemcpyAsync(target, source, bytes, self.launcher.flushed()?) }
    }

    pub fn fill(&self, target: Address, value: u8, bytes: usize) -> Result<()> {
        Counter::Launches.add();
        // SAFETY: the driver checks that the range is device memory.
        unsafe { self.driver.cuMemsetD8Async(target, value, bytes, self.launcher.flushed()?) }
    }
}

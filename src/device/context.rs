//! A device's context, and the driver's objects that belong to it. None of them is ever destroyed.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Address;
use super::counters::Counts;
use super::images::Fit;
use crate::cuda::Driver;
use crate::cuda::driver::{
    CUevent_flags::*, CUresult::CUDA_ERROR_NOT_READY, CUstream_flags::*, CuContext, CuEvent, CuStream,
    HOST_ALLOC_PORTABLE_MAPPED, has_status, query,
};
use crate::error::Result;

pub struct Context {
    pub driver: &'static Driver,
    /// The form in which it loads modules.
    pub(super) image: Fit,
    pub counts: &'static Counts,
    pub handle: CuContext,
    waiters: AtomicUsize,
}

impl Context {
    /// Opens the primary context, which other CUDA libraries in the process share, and leaves it current.
    pub(super) fn open(driver: &'static Driver, device: i32, image: Fit) -> Result<Self> {
        // SAFETY: `device` came from the driver, and the result is written to a live handle.
        let handle = query(|context| unsafe { driver.cuDevicePrimaryCtxRetain(context, device) })?;
        let context =
            Self { driver, image, counts: Box::leak(Box::new(Counts::new())), handle, waiters: AtomicUsize::new(0) };
        context.enter().map(|()| context)
    }

    /// Makes the context current. Not cached per thread, because another library may have changed it.
    pub fn enter(&self) -> Result<()> {
        self.counts.enter();
        // SAFETY: the context is retained for the life of the process.
        unsafe { self.driver.cuCtxSetCurrent(self.handle) }
    }

    pub fn new_stream(&self) -> Result<CuStream> {
        // SAFETY: the result is written to a live handle.
        query(|stream| unsafe { self.driver.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING as u32) })
    }

    /// Its blocks run ahead of other streams' that have not started yet.
    pub fn new_urgent_stream(&self) -> Result<CuStream> {
        // The driver clamps this to the greatest priority that it has.
        const PRIORITY: i32 = -100;
        let flags = CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the result is written to a live handle.
        query(|stream| unsafe { self.driver.cuStreamCreateWithPriority(stream, flags, PRIORITY) })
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

    pub fn has_passed(&self, event: CuEvent) -> Result<bool> {
        // SAFETY: events are never destroyed.
        match unsafe { self.driver.cuEventQuery(event) } {
            Err(error) if has_status(&error, CUDA_ERROR_NOT_READY) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn wait_for(&self, event: CuEvent) -> Result<()> {
        self.waiters.fetch_add(1, Relaxed);
        // SAFETY: events are never destroyed.
        let outcome = unsafe { self.driver.cuEventSynchronize(event) };
        self.waiters.fetch_sub(1, Relaxed);
        outcome
    }

    /// Whether some thread is waiting for the GPU.
    pub fn is_awaited(&self) -> bool {
        self.waiters.load(Relaxed) > 0
    }

    /// Pinned host memory that kernels can reach.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<Address> {
        // SAFETY: the result is written to a live integer.
        query(|address| unsafe { self.driver.cuMemHostAlloc(address, bytes, HOST_ALLOC_PORTABLE_MAPPED) })
    }
}

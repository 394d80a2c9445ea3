//! Allocating and freeing device memory: the limits, the garbage collector's part, and what happens when it runs out.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::allocator::{Allocator, Source, Usage};
use super::budget::ALL_DEVICES;
use super::counters::Counter;
use super::pressure::{self, Pressure};
use super::{Address, Device, Queue, regions};
use crate::cuda::driver::{CUresult::CUDA_ERROR_OUT_OF_MEMORY, has_status, query};
use crate::error::{Error, Result};

/// After a collection, frees are awaited until none has come for this long.
const QUIET_TIME: Duration = Duration::from_millis(50);

/// The cache is trimmed no more often than this, in time and in downloads, so that a loop's blocks stay in it.
const TRIM_PERIOD: Duration = Duration::from_secs(1);
const TRIM_DOWNLOADS: u32 = 16;

#[derive(Default)]
pub(super) struct DeviceMemory {
    allocator: Allocator,
    pressure: Pressure,
    last_trim: Option<Instant>,
    downloads_since_trim: u32,
}

impl DeviceMemory {
    pub fn new(is_cached: bool, capacity: usize) -> Self {
        Self { allocator: Allocator::new(is_cached, capacity), pressure: Pressure::new(capacity), ..Self::default() }
    }

    pub fn is_allocation(&self, address: Address, bytes: usize) -> bool {
        self.allocator.requested_size(address) == Some(bytes)
    }
}

impl Device {
    /// Frees a block in stream order, without waiting for the device's lock. The thread that holds that lock may itself
    /// be waiting for this memory.
    pub fn release(&'static self, address: Address) -> Result<()> {
        if self.state.is_owned_by_current_thread() {
            return self.queue()?.free(address);
        }
        self.released.lock().push(address);
        Ok(())
    }

    /// Bytes that could still be allocated: what the driver has free within our limit, and what our cache holds.
    pub fn available_memory(&'static self) -> Result<usize> {
        let queue = self.queue()?;
        let (Usage { in_use, cached }, capacity) = (queue.usage()?, queue.state().memory.allocator.capacity());
        Ok((self.driver_free_memory()? + cached).min(capacity.saturating_sub(in_use)))
    }

    fn driver_free_memory(&self) -> Result<usize> {
        // SAFETY: both pointers are to live integers.
        query(|free| unsafe { self.stream.driver.cuMemGetInfo(free, &mut 0) })
    }
}

impl Queue {
    pub fn allocate(&self, bytes: usize) -> Result<Address> {
        let in_use = self.usage()?.in_use;
        if self.state().memory.pressure.is_due(in_use) {
            let took = pressure::collect().unwrap_or_default();
            self.state().memory.pressure.note_collection(in_use, Instant::now(), took);
        }
        let could_fit = bytes <= self.state().memory.allocator.capacity();
        match self.try_allocate(bytes) {
            Err(Error::OutOfMemory(_)) if could_fit && pressure::collect().is_some() => self.await_room(bytes),
            result => result,
        }
    }

    fn await_room(&self, bytes: usize) -> Result<Address> {
        let mut last_free = Instant::now();
        while last_free.elapsed() < QUIET_TIME {
            sleep(QUIET_TIME / 25);
            if self.take_released()? {
                match self.try_allocate(bytes) {
                    Err(Error::OutOfMemory(_)) => last_free = Instant::now(),
                    result => return result,
                }
            }
        }
        self.try_allocate(bytes)
    }

    fn try_allocate(&self, bytes: usize) -> Result<Address> {
        let budgets = [&self.device.budget, &ALL_DEVICES];
        budgets.iter().try_for_each(|budget| budget.check(bytes))?;
        let found = self.state().memory.allocator.allocate(bytes, &mut DriverMemory(self.device))?;
        let address = found.ok_or_else(|| self.out_of_memory(bytes))?;
        budgets.iter().for_each(|budget| budget.add(bytes));
        Ok(address)
    }

    #[cold]
    fn out_of_memory(&self, bytes: usize) -> Error {
        let allocator = &self.state().memory.allocator;
        let (Usage { in_use, cached }, Device { id, name, total_memory, .. }) = (allocator.usage(), self.device);
        let free = self.device.driver_free_memory().unwrap_or(0);
        let limit = match allocator.capacity() {
            limit if limit < *total_memory => format!(" ND4J_RS_MEMORY_LIMIT allows {limit}."),
            _ => String::new(),
        };
        Error::OutOfMemory(format!(
            "Failed to allocate {bytes} bytes on device {id} ({name}): {in_use} bytes are in use, {cached} cached and \
             {free} free.{limit} Close arrays that are no longer needed, or use a smaller batch."
        ))
    }

    /// Frees a block in stream order. Ignores an address that is not a live block.
    pub fn free(&self, address: Address) -> Result<()> {
        self.free_block(address, false)
    }

    fn free_block(&self, address: Address, was_collected: bool) -> Result<()> {
        let state = &mut *self.state();
        let DeviceMemory { allocator, pressure, .. } = &mut state.memory;
        let Some(bytes) = allocator.requested_size(address) else { return Ok(()) };
        state.deferred.forget(address, bytes);
        [&self.device.budget, &ALL_DEVICES].iter().for_each(|budget| budget.subtract(bytes));
        let freed = allocator.free(address, &mut DriverMemory(self.device));
        pressure.note_free(allocator.usage().in_use, if was_collected { bytes } else { 0 });
        freed
    }

    /// Now and then, returns cached blocks that have fallen out of use, such as those from which a workspace learnt its
    /// size. The driver waits for the GPU when it frees, so the time for that is just after a download.
    pub(super) fn note_download(&self) -> Result<()> {
        let memory = &mut self.state().memory;
        memory.downloads_since_trim = memory.downloads_since_trim.saturating_add(1);
        if memory.downloads_since_trim < TRIM_DOWNLOADS
            || memory.last_trim.is_some_and(|last| last.elapsed() < TRIM_PERIOD)
        {
            return Ok(());
        }
        (memory.last_trim, memory.downloads_since_trim) = (Some(Instant::now()), 0);
        memory.allocator.trim(&mut DriverMemory(self.device))
    }

    /// Frees what other threads have released. Returns whether there was anything.
    fn take_released(&self) -> Result<bool> {
        let released = std::mem::take(&mut *self.device.released.lock());
        let freed = released.iter().map(|&address| self.free_block(address, true));
        // Not `try_for_each`: one failure must not leak the rest.
        freed.fold(Ok(()), Result::and).map(|()| !released.is_empty())
    }

    pub fn usage(&self) -> Result<Usage> {
        self.take_released()?;
        Ok(self.state().memory.allocator.usage())
    }
}

struct DriverMemory(&'static Device);

impl Source for DriverMemory {
    fn acquire(&mut self, bytes: usize) -> Result<Option<Address>> {
        // SAFETY: the result is written to a live integer.
        match query(|address| unsafe { self.0.stream.driver.cuMemAlloc(address, bytes) }) {
            Ok(address) => {
                Counter::Allocations.add();
                regions::insert(address, bytes, self.0.id, false);
                Ok(Some(address))
            }
            Err(error) if has_status(&error, CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
            Err(other) => Err(other),
        }
    }

    fn release(&mut self, segments: &[Address]) -> Result<()> {
        if !segments.is_empty() {
            self.0.stream.drain()?;
        }
        segments.iter().try_for_each(|&address| {
            regions::remove(address);
            // SAFETY: the segment came from `acquire`, no block of it is live, and queued work has finished.
            unsafe { self.0.stream.driver.cuMemFree(address) }
        })
    }
}

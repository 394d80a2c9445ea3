//! Allocating and freeing device memory: the limits, the garbage collector's part, and what happens when it runs out.
//!
//! A command owns the memory that it touches. So a freed block goes back to the allocator only once the commands that
//! need it have left the list, and from there on the order of the stream protects it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::list::Set;
use super::scope::{Shared, State, open_queue_of};
use super::submit::Submitter;
use super::values::Constant;
use super::{AddressRange, Queue, scope};
use crate::cuda::driver::{CUresult::CUDA_ERROR_OUT_OF_MEMORY, has_status, query};
use crate::device::allocator::{Allocator, Source, Usage};
use crate::device::budget::ALL_DEVICES;
use crate::device::counters::Counter;
use crate::device::pressure::{self, Pressure};
use crate::device::{self, Address, Device, regions};
use crate::error::{Error, Result};

/// Freed blocks that waiting commands still need may take up one part in this many of the capacity.
const HELD_SHARE: usize = 16;
/// A NaN in every floating-point type.
const POISON: u8 = 0xff;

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
}

/// Frees a block without waiting for the queue's lock. The thread that holds that lock may itself be waiting for this
/// memory.
///
/// # Safety
/// The block must not be passed to the queue again.
pub unsafe fn release(device: &'static Device, block: Address) -> Result<()> {
    match open_queue_of(device) {
        Some(queue) => queue.free_block(block, false),
        None => Shared::of(device).map(|shared| shared.released.lock().push(block)),
    }
}

/// Frees a block of any device at once. Ignores an address that is not a live block.
///
/// # Safety
/// The block must not be passed to the queue again.
pub unsafe fn free(block: Address) -> Result<()> {
    let Some(region) = regions::find(block) else { return Ok(()) };
    scope(device::get(region.device)?, |queue| queue.free_block(block, false))
}

/// Says that a workspace's scope has ended, so that nothing will read what it holds. Ignores host memory.
///
/// # Safety
/// The bytes must be the caller's to overwrite.
pub unsafe fn discard(address: Address, bytes: usize) -> Result<()> {
    let Some(region) = regions::find(address).filter(|region| !region.is_mapped && bytes > 0) else { return Ok(()) };
    // SAFETY: the bytes are in one of our allocations, and the caller owns them.
    let range = unsafe { AddressRange::new(address, bytes.min((region.end - address) as usize)) };
    scope(device::get(region.device)?, |queue| {
        let state = &mut *queue.state();
        let touching = queue.discard(state, range);
        state.list.mark_expiring(touching);
        if queue.shared.settings.poison {
            state.values.set_constant(range, Constant::Fill(POISON));
        }
        Ok(())
    })
}

/// Bytes that could still be allocated: what the driver has free within our limit, and what our cache holds.
pub fn available_memory(device: &'static Device) -> Result<usize> {
    scope(device, |queue| {
        let Usage { in_use, cached } = queue.usage()?;
        let capacity = queue.state().memory.allocator.capacity();
        Ok((driver_free_memory(device)? + cached).min(capacity.saturating_sub(in_use)))
    })
}

fn driver_free_memory(device: &Device) -> Result<usize> {
    // SAFETY: both pointers are to live integers.
    query(|free| unsafe { device.context.driver.cuMemGetInfo(free, &mut 0) })
}

impl Queue {
    pub fn allocate(&self, bytes: usize) -> Result<AddressRange> {
        self.take_released()?;
        let in_use = self.state().memory.allocator.usage().in_use;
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

    fn await_room(&self, bytes: usize) -> Result<AddressRange> {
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

    fn try_allocate(&self, bytes: usize) -> Result<AddressRange> {
        let budgets = [&self.device.budget, &ALL_DEVICES];
        budgets.iter().try_for_each(|budget| budget.check(bytes))?;
        let take = || self.state().memory.allocator.allocate(bytes, &mut DriverMemory(self.shared));
        let mut found = take()?;
        if found.is_none() && !self.state().list.held().is_empty() {
            self.free_held()?;
            found = take()?;
        }
        let address = found.ok_or_else(|| self.out_of_memory(bytes))?;
        budgets.iter().for_each(|budget| budget.add(bytes));
        // SAFETY: just allocated with this length.
        Ok(unsafe { AddressRange::new(address, bytes) })
    }

    #[cold]
    fn out_of_memory(&self, bytes: usize) -> Error {
        let allocator = &self.state().memory.allocator;
        let (Usage { in_use, cached }, Device { id, name, total_memory, .. }) = (allocator.usage(), self.device);
        let free = driver_free_memory(self.device).unwrap_or(0);
        let limit = match allocator.capacity() {
            limit if limit < *total_memory => format!(" ND4J_RS_MEMORY_LIMIT allows {limit}."),
            _ => String::new(),
        };
        Error::OutOfMemory(format!(
            "Failed to allocate {bytes} bytes on device {id} ({name}): {in_use} bytes are in use, {cached} cached and \
             {free} free.{limit} Close arrays that are no longer needed, or use a smaller batch."
        ))
    }

    /// Ends the values in a range. Returns the commands that touch it.
    fn discard(&self, state: &mut State, range: AddressRange) -> Set {
        state.values.forget(range);
        self.shared.stream.discard(range);
        state.list.discard(range)
    }

    fn free_block(&self, address: Address, was_collected: bool) -> Result<()> {
        let state = &mut *self.state();
        let Some(bytes) = state.memory.allocator.requested_size(address) else { return Ok(()) };
        if state.list.held().iter().any(|(block, _)| block.start() == address) {
            return Ok(());
        }
        [&self.device.budget, &ALL_DEVICES].iter().for_each(|budget| budget.subtract(bytes));
        // SAFETY: it is a live block of this size.
        let block = unsafe { AddressRange::new(address, bytes.max(1)) };
        let touching = self.discard(state, block);
        let DeviceMemory { allocator, pressure, .. } = &mut state.memory;
        let freed = if touching.is_empty() {
            allocator.free(address, &mut DriverMemory(self.shared))
        } else {
            state.list.hold(block, touching);
            Ok(())
        };
        pressure.note_free(allocator.usage().in_use, if was_collected { bytes } else { 0 });
        freed
    }

    /// Frees the held blocks that are no longer needed, and all of them if they have become many.
    pub(super) fn limit_held(&self) -> Result<()> {
        if self.state().list.held().is_empty() {
            return Ok(());
        }
        self.free_unheld()?;
        let held: usize = self.state().list.held().iter().map(|(block, _)| block.len()).sum();
        let is_much = held > self.state().memory.allocator.capacity() / HELD_SHARE;
        if is_much { self.free_held() } else { Ok(()) }
    }

    fn free_held(&self) -> Result<()> {
        let holders = self.state().list.held().iter().fold(Set::default(), |all, &(_, commands)| all | commands);
        Submitter::new(self.shared, &mut self.state()).submit(holders);
        self.free_unheld()
    }

    fn free_unheld(&self) -> Result<()> {
        let State { list, memory: DeviceMemory { allocator, pressure, .. }, .. } = &mut *self.state();
        list.drop_dead(Set::default());
        while let Some(block) = list.take_unheld() {
            self.shared.stream.discard(block);
            allocator.free(block.start(), &mut DriverMemory(self.shared))?;
            pressure.note_free(allocator.usage().in_use, 0);
        }
        Ok(())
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
        memory.allocator.trim(&mut DriverMemory(self.shared))
    }

    /// Frees what other threads have released. Returns whether there was anything.
    fn take_released(&self) -> Result<bool> {
        let released = std::mem::take(&mut *self.shared.released.lock());
        if released.is_empty() {
            return Ok(false);
        }
        let freed = released.iter().map(|&address| self.free_block(address, true));
        // Not `try_for_each`: one failure must not leak the rest.
        freed.fold(Ok(()), Result::and).and(self.free_unheld()).map(|()| true)
    }

    /// With every block that has been freed counted as free.
    pub fn usage(&self) -> Result<Usage> {
        self.take_released()?;
        self.free_held()?;
        Ok(self.state().memory.allocator.usage())
    }
}

struct DriverMemory(&'static Shared);

impl Source for DriverMemory {
    fn acquire(&mut self, bytes: usize) -> Result<Option<Address>> {
        // SAFETY: the result is written to a live integer.
        match query(|address| unsafe { self.0.device.context.driver.cuMemAlloc(address, bytes) }) {
            Ok(address) => {
                Counter::Allocations.add();
                regions::insert(address, bytes, self.0.device.id, false);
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
            unsafe { self.0.device.context.driver.cuMemFree(address) }
        })
    }
}

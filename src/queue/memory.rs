//! Allocating and freeing device memory: the limits, and what happens when it runs out.
//!
//! A command owns the memory that it touches. So a freed block goes back to the allocator only once the commands that
//! need it have left the list, and from there on the order of the stream protects it.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::list::Set;
use super::page_table::PageTable;
use super::reclaim::{Garbage, watch_for_idleness};
use super::scope::{Shared, State, open_queue_of};
use super::values::Constant;
use super::{AddressRange, Queue, scope};
use crate::cuda::driver::{CUresult::CUDA_ERROR_OUT_OF_MEMORY, has_status, query};
use crate::device::allocator::{Allocator, Source, Usage};
use crate::device::counters::Counter;
use crate::device::pressure::{Level, MIN_ALLOWANCE, Urgency};
use crate::device::{self, Address, Device, regions};
use crate::error::{Error, Result};

/// A NaN in every floating-point type.
const POISON: u8 = 0xff;

/// The cache is trimmed no more often than this, in time and in downloads, so that a loop's blocks stay in it.
const TRIM_PERIOD: Duration = Duration::from_secs(1);
const TRIM_DOWNLOADS: u32 = 16;

#[derive(Default)]
pub(super) struct DeviceMemory {
    pub allocator: Allocator,
    pub pages: PageTable,
    /// How often the program has asked for memory.
    pub requests: u64,
    last_trim: Option<Instant>,
    downloads_since_trim: u32,
}

impl DeviceMemory {
    pub fn new(is_cached: bool, capacity: usize) -> Self {
        Self { allocator: Allocator::new(is_cached, capacity), ..Self::default() }
    }

    /// The live block, of either kind, that starts at an address.
    pub fn block_at(&self, start: Address) -> Option<AddressRange> {
        // SAFETY: it is a live block of this size.
        let plain = self.allocator.requested_size(start).map(|bytes| unsafe { AddressRange::new(start, bytes.max(1)) });
        plain.or_else(|| self.pages.starting_at(start))
    }

    /// Takes a block that the program has freed off the budgets. Pages count for as long as they are mapped.
    pub fn uncount(&self, device: &Device, start: Address) {
        let bytes = self.allocator.requested_size(start).unwrap_or(0);
        device.budgets().iter().for_each(|budget| budget.subtract(bytes));
    }

    /// For a block that no waiting command touches.
    pub fn free(&mut self, shared: &'static Shared, start: Address) -> Result<()> {
        match self.pages.starting_at(start) {
            Some(block) => self.free_paged(shared, block),
            None => self.allocator.free(start, &mut DriverMemory::new(shared)),
        }
    }

    #[cold]
    pub fn out_of_memory(&self, device: &Device, bytes: usize) -> Error {
        let (Usage { in_use, cached }, Device { id, name, total_memory, .. }) = (self.allocator.usage(), device);
        let free = device.free_memory().unwrap_or(0);
        let limit = match self.allocator.capacity() {
            limit if limit < *total_memory => format!(" ND4J_RS_MEMORY_LIMIT allows {limit}."),
            _ => String::new(),
        };
        Error::OutOfMemory(format!(
            "Failed to allocate {bytes} bytes on device {id} ({name}): {in_use} bytes are in use, {cached} cached and \
             {free} free.{limit} Close arrays that are no longer needed, or use a smaller batch."
        ))
    }
}

/// Allocates an array. If a garbage collection is due, it runs first. Within an op it would run under the lock and hold
/// up other threads, so there it must be overdue.
pub fn allocate(device: &'static Device, bytes: usize) -> Result<AddressRange> {
    let slack = if open_queue_of(device).is_some() { MIN_ALLOWANCE } else { 0 };
    device.pacer.collect_if_due(device.budget.used().saturating_sub(slack), &Garbage(device))?;
    scope(device, |queue| queue.allocate(bytes))
}

/// Frees a block without waiting for the queue's lock. The thread that holds that lock may itself be waiting for this
/// memory.
///
/// # Safety
/// The block must not be passed to the queue again.
pub unsafe fn release(device: &'static Device, block: Address) -> Result<()> {
    match open_queue_of(device) {
        Some(queue) => queue.free_block(block),
        None => Shared::of(device).map(|shared| shared.released.lock().push(block)),
    }
}

/// Frees a block of any device: at once if its queue is free, and else as [`release`] does. Ignores an address that is
/// not a live block.
///
/// # Safety
/// The block must not be passed to the queue again.
pub unsafe fn free(block: Address) -> Result<()> {
    let Some(region) = regions::find(block) else { return Ok(()) };
    let device = device::get(region.device)?;
    device.enter()?;
    match Shared::of(device)?.lock_if_free() {
        Some(queue) => queue.free_block(block),
        // SAFETY: passed on to the caller.
        None => unsafe { release(device, block) },
    }
}

/// Says that a workspace's scope has ended, so that nothing will read what it holds. Ignores host memory.
///
/// # Safety
/// The bytes must be the caller's to overwrite.
pub unsafe fn discard(address: Address, bytes: usize) -> Result<()> {
    let Some(region) = regions::find(address).filter(|region| !region.is_mapped() && bytes > 0) else { return Ok(()) };
    // SAFETY: the bytes are in one of our allocations, and the caller owns them.
    let range = unsafe { AddressRange::new(address, bytes.min((region.end - address) as usize)) };
    scope(device::get(region.device)?, |queue| {
        let mut state = queue.state();
        let touching = queue.discard(&mut state, range);
        state.list.mark_expiring(touching);
        state.memory.pages.mark_vacant(address);
        if queue.shared.settings.poison {
            state.values.set_constant(range, Constant::Fill(POISON));
        }
        drop(state);
        // The blocks of packed values have died too.
        queue.take_released()
    })
}

/// Bytes that could still be allocated: what the driver has free within our limit, and what our cache holds.
pub fn available_memory(device: &'static Device) -> Result<usize> {
    scope(device, |queue| {
        let Usage { in_use, cached } = queue.usage()?;
        let capacity = queue.state().memory.allocator.capacity();
        Ok((device.free_memory()? + cached).min(capacity.saturating_sub(in_use)))
    })
}

impl Queue {
    pub fn allocate(&self, bytes: usize) -> Result<AddressRange> {
        self.state().memory.requests += 1;
        self.take_released()?;
        match self.try_allocate(bytes, Reserve::Keep) {
            Err(Error::OutOfMemory(_)) if bytes <= self.state().memory.allocator.capacity() => self.make_room(bytes),
            outcome => outcome,
        }
    }

    /// The most that may be allocated.
    pub fn capacity(&self) -> usize {
        self.state().memory.allocator.capacity()
    }

    /// The largest of these sizes that the cache could serve now.
    pub fn largest_cached(&self, sizes: RangeInclusive<usize>) -> Result<Option<usize>> {
        self.take_released()?;
        self.free_unheld()?;
        Ok(self.state().memory.allocator.largest_idle(sizes))
    }

    /// The cache is empty by now. Garbage and the pages of closed workspaces go before the driver's reserve does, but
    /// a program that lives in the reserve does not pay for a collection with every small array.
    #[cold]
    fn make_room(&self, bytes: usize) -> Result<AddressRange> {
        let Device { pacer, budget, .. } = self.device;
        self.state().values.drop_copies();
        self.take_released()?;
        if !pacer.has_changed(budget.used().saturating_add(bytes))
            && let Ok(block) = self.try_allocate(bytes, Reserve::Use)
        {
            return Ok(block);
        }
        let collect = || pacer.collect(Urgency::OutOfMemory, &Garbage(self.device));
        collect()?;
        if let Ok(block) = self.try_allocate(bytes, Reserve::Keep) {
            return Ok(block);
        }
        self.state().pager(self.shared).evict(&[])?;
        match self.try_allocate(bytes, Reserve::Use) {
            // An array that has lent out a view of its host side dies one collection after that view.
            Err(Error::OutOfMemory(_)) => collect().and_then(|()| self.try_allocate(bytes, Reserve::Use)),
            outcome => outcome,
        }
    }

    pub(super) fn level(&self) -> Result<Level> {
        self.take_released()?;
        let allocator = &self.state().memory.allocator;
        let Usage { in_use, cached } = allocator.usage();
        let room =
            (self.device.spare_memory(in_use + cached)? + cached).min(allocator.capacity().saturating_sub(in_use));
        Ok(Level { used: self.device.budget.used(), room })
    }

    fn try_allocate(&self, bytes: usize, reserve: Reserve) -> Result<AddressRange> {
        let budgets = self.device.budgets();
        budgets.iter().try_for_each(|budget| budget.check(bytes))?;
        let take = || self.state().memory.allocator.allocate(bytes, &mut DriverMemory { shared: self.shared, reserve });
        let mut found = take()?;
        if found.is_none() && !self.state().list.held().is_empty() {
            self.free_held(bytes)?;
            found = take()?;
        }
        let address = found.ok_or_else(|| self.state().memory.out_of_memory(self.device, bytes))?;
        budgets.iter().for_each(|budget| budget.add(bytes));
        // SAFETY: just allocated with this length.
        Ok(unsafe { AddressRange::new(address, bytes) })
    }

    /// Ends the values in a range. Returns the commands that touch it.
    fn discard(&self, state: &mut State, range: AddressRange) -> Set {
        state.values.forget(range);
        self.shared.stream.discard(range);
        state.list.discard(range)
    }

    fn free_block(&self, address: Address) -> Result<()> {
        let state = &mut *self.state();
        let Some(block) = state.memory.block_at(address) else { return Ok(()) };
        if state.list.held().iter().any(|(block, _)| block.start() == address) {
            return Ok(());
        }
        state.memory.uncount(self.device, address);
        let touching = self.discard(state, block);
        if touching.is_empty() {
            state.memory.free(self.shared, address)
        } else {
            state.list.hold(block, touching);
            Ok(())
        }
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
        memory.allocator.trim(&mut DriverMemory::new(self.shared))
    }

    /// Frees what other threads have released.
    pub(super) fn take_released(&self) -> Result<()> {
        let released = std::mem::take(&mut *self.shared.released.lock());
        if released.is_empty() {
            return Ok(());
        }
        let freed = released.iter().map(|&address| self.free_block(address));
        // Not `try_for_each`: one failure must not leak the rest.
        freed.fold(Ok(()), Result::and).and(self.free_unheld())
    }

    /// Held blocks count as cached, so that a program which watches its memory does not change what is computed.
    pub fn usage(&self) -> Result<Usage> {
        self.take_released()?;
        self.free_held_pages()?;
        let held = self.held_bytes();
        let Usage { in_use, cached } = self.state().memory.allocator.usage();
        Ok(Usage { in_use: in_use - held, cached: cached + held })
    }
}

/// Whether an allocation may take the last of the memory that the driver has free, or on Windows more than that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reserve {
    Keep,
    Use,
}

impl Reserve {
    /// Whether the driver may be asked for `bytes` more than the `held` that we have.
    pub fn allows(self, device: &Device, bytes: usize, held: usize) -> Result<bool> {
        Ok(self == Self::Use || bytes <= device.spare_memory(held)?)
    }
}

pub(super) struct DriverMemory {
    shared: &'static Shared,
    reserve: Reserve,
}

impl DriverMemory {
    pub fn new(shared: &'static Shared) -> Self {
        Self { shared, reserve: Reserve::Keep }
    }
}

impl Source for DriverMemory {
    fn acquire(&mut self, bytes: usize, held: usize) -> Result<Option<Address>> {
        if !self.reserve.allows(self.shared.device, bytes, held)? {
            return Ok(None);
        }
        watch_for_idleness();
        // SAFETY: the result is written to a live integer.
        match query(|address| unsafe { self.shared.device.context.driver.cuMemAlloc(address, bytes) }) {
            Ok(address) => {
                Counter::Allocations.add();
                regions::insert(address, bytes, self.shared.device.id, regions::Kind::Plain);
                Ok(Some(address))
            }
            Err(error) if has_status(&error, CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
            Err(other) => Err(other),
        }
    }

    fn release(&mut self, segments: &[Address]) -> Result<()> {
        if !segments.is_empty() {
            self.shared.stream.drain()?;
        }
        segments.iter().try_for_each(|&address| {
            regions::remove(address);
            // SAFETY: the segment came from `acquire`, no block of it is live, and queued work has finished.
            unsafe { self.shared.device.context.driver.cuMemFree(address) }
        })
    }
}

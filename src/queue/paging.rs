//! Paged blocks: a workspace's addresses, with memory only where submitted work has touched them.
//!
//! DL4J sizes a workspace for every array of a step, and the queue drops many of those before they are written. In a
//! paged block they cost no memory. A page stays mapped from step to step, so only the first step calls the driver.
//! While the workspace's scope is closed, its pages are like the cache: whoever lacks memory may evict them.
//!
//! Memory can therefore run out when work is submitted. The op that is under way then throws before it launches
//! anything of its own, and the results of the waiting commands that found no memory are lost.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::list::CommandList;
use super::memory::{DeviceMemory, DriverMemory, Reserve};
use super::scope::{Shared, State};
use super::values::Values;
use super::{Access, AddressRange, Queue, scope};
use crate::cuda::driver::is_out_of_memory;
use crate::device::counters::Counter;
use crate::device::pressure::{self, Urgency};
use crate::device::regions::{self, Kind};
use crate::device::virtual_memory::VirtualMemory;
use crate::device::{Address, Device};
use crate::error::{Error, Result};

static FAILURES: AtomicU64 = AtomicU64::new(0);

/// Reserves a paged block, which is freed like any other. `None` if there can be none, or none is wanted: without the
/// cache every allocation is exact, and without laziness another library may be given any address.
pub fn reserve(device: &'static Device, bytes: usize) -> Result<Option<Address>> {
    scope(device, |queue| {
        let settings = queue.shared.settings;
        let Some(driver) = device.virtual_memory.as_ref().filter(|_| settings.cache && settings.lazy) else {
            return Ok(None);
        };
        let bytes = bytes.max(1).next_multiple_of(driver.page_bytes);
        queue.take_released()?;
        queue.state().memory.allocator.make_way_for(bytes, &mut DriverMemory::new(queue.shared))?;
        let Ok(start) = driver.reserve(bytes) else { return Ok(None) };
        regions::insert(start, bytes, device.id, Kind::Paged);
        // SAFETY: the queue maps what its work touches.
        queue.state().memory.pages.insert(unsafe { AddressRange::new(start, bytes) }, driver.page_bytes);
        Ok(Some(start))
    })
}

/// Counts the times that pages could not be had, on any device.
pub fn paging_failures() -> u64 {
    FAILURES.load(Relaxed)
}

impl Queue {
    /// Puts memory behind a range whose address leaves the library.
    pub fn map_pages(&self, range: AddressRange) -> Result<()> {
        self.state().pager(self.shared).map_pages(&[Access::overwrite(range)])
    }
}

/// The parts of a queue's state that paging needs. It leaves the list alone, so it can run in the middle of a plan.
pub(super) struct Pager<'a> {
    pub shared: &'static Shared,
    pub list: &'a CommandList,
    pub memory: &'a mut DeviceMemory,
    pub values: &'a mut Values,
}

impl State {
    pub(super) fn pager(&mut self, shared: &'static Shared) -> Pager<'_> {
        Pager { shared, list: &self.list, memory: &mut self.memory, values: &mut self.values }
    }
}

impl Pager<'_> {
    /// Maps what work with these accesses lacks.
    #[inline]
    pub fn map_pages(&mut self, accesses: &[Access]) -> Result<()> {
        if self.memory.pages.is_empty() {
            return Ok(());
        }
        for &access in accesses {
            while let Some(run) = self.memory.pages.touch(access) {
                self.map(run, accesses).inspect_err(|_| _ = FAILURES.fetch_add(1, Relaxed))?;
            }
        }
        Ok(())
    }

    /// For work that has left the list, and so cannot be put off. Returns whether it may go ahead. If not, its results
    /// are lost, and `failure` has the cause.
    #[inline]
    pub fn admits(&mut self, accesses: &[Access], failure: &mut Option<Error>) -> bool {
        let Err(error) = self.map_pages(accesses) else { return true };
        self.shared.stream.lose(accesses, error.clone());
        failure.get_or_insert(self.shared.stream.report_failure().err().unwrap_or(error));
        false
    }

    /// Makes room in ever more costly ways, and takes the driver's reserve last.
    #[cold]
    fn map(&mut self, run: AddressRange, accesses: &[Access]) -> Result<()> {
        let has_failed = |outcome: &Result<()>| matches!(outcome, Err(Error::OutOfMemory(_)));
        let mut outcome = self.try_map(run, Reserve::Keep);
        if has_failed(&outcome) {
            outcome = self.empty_cache().and_then(|()| self.try_map(run, Reserve::Keep));
        }
        if has_failed(&outcome) {
            outcome = self.evict(accesses).and_then(|()| self.try_map(run, Reserve::Keep));
        }
        let Device { pacer, budget, .. } = self.shared.device;
        if has_failed(&outcome) && !pacer.has_changed(budget.used() + run.len()) {
            outcome = self.try_map(run, Reserve::Use);
        }
        if has_failed(&outcome) {
            outcome = self.free_garbage().and_then(|()| self.try_map(run, Reserve::Use));
        }
        outcome
    }

    fn try_map(&mut self, run: AddressRange, reserve: Reserve) -> Result<()> {
        let (device, bytes) = (self.shared.device, run.len());
        device.budgets().iter().try_for_each(|budget| budget.check(bytes))?;
        if !self.memory.allocator.has_room_for(bytes)
            || !reserve.allows(device, bytes, self.memory.allocator.usage().held())?
        {
            return Err(self.memory.out_of_memory(device, bytes));
        }
        // SAFETY: the page table lists the run as reserved and not mapped.
        let mapped = unsafe { virtual_memory(device).map(run.start(), bytes) };
        mapped
            .map_err(|error| if is_out_of_memory(&error) { self.memory.out_of_memory(device, bytes) } else { error })?;
        Counter::Allocations.add();
        tracing::trace!(bytes, "mapped pages");
        super::reclaim::watch_for_idleness();
        self.memory.pages.mark_mapped(run);
        self.memory.allocator.charge(bytes);
        device.budgets().iter().for_each(|budget| budget.add(bytes));
        Ok(())
    }

    fn empty_cache(&mut self) -> Result<()> {
        self.memory.allocator.empty_cache(&mut DriverMemory::new(self.shared))
    }

    /// Unmaps the blocks of closed scopes, unless a waiting command or one of these accesses touches them.
    pub fn evict(&mut self, accesses: &[Access]) -> Result<()> {
        // A capture has set the waiting commands aside.
        if self.shared.stream.is_capturing() {
            return Ok(());
        }
        let is_needed = |block: AddressRange| {
            !self.list.touching(block).is_empty() || accesses.iter().any(|access| access.range.overlaps(block))
        };
        let mappings = self.memory.pages.evict(is_needed);
        self.memory.unmap(self.shared, &mappings)
    }

    /// Collects, and frees what was found. A block that a waiting command touches is left for later.
    fn free_garbage(&mut self) -> Result<()> {
        let shared = self.shared;
        pressure::collect(Urgency::OutOfMemory, || shared.released.lock().len());
        let is_free = |&mut start: &mut Address| {
            self.memory.block_at(start).is_some_and(|block| self.list.touching(block).is_empty())
        };
        let garbage: Vec<_> = shared.released.lock().extract_if(.., is_free).collect();
        for start in garbage {
            let Some(block) = self.memory.block_at(start) else { continue };
            self.values.forget(block);
            shared.stream.discard(block);
            self.memory.uncount(shared.device, start);
            self.memory.free(shared, start)?;
        }
        shared.device.pacer.note_live(shared.device.budget.used());
        self.empty_cache()
    }
}

impl DeviceMemory {
    /// Gives a paged block's memory and addresses back to the driver.
    pub(super) fn free_paged(&mut self, shared: &'static Shared, block: AddressRange) -> Result<()> {
        let mappings = self.pages.remove(block.start());
        regions::remove(block.start());
        self.unmap(shared, &mappings)?;
        // SAFETY: it is a whole reservation, and nothing in it is mapped any more.
        unsafe { virtual_memory(shared.device).free(block.start(), block.len()) }
    }

    fn unmap(&mut self, shared: &'static Shared, mappings: &[AddressRange]) -> Result<()> {
        if !mappings.is_empty() {
            shared.stream.drain()?;
        }
        mappings.iter().try_for_each(|run| {
            self.allocator.refund(run.len());
            shared.device.budgets().iter().for_each(|budget| budget.subtract(run.len()));
            // SAFETY: the run was mapped as one, and submitted work has finished.
            unsafe { virtual_memory(shared.device).unmap(run.start(), run.len()) }
        })
    }
}

fn virtual_memory(device: &Device) -> &VirtualMemory {
    device.virtual_memory.as_ref().expect("a device with paged blocks has virtual memory")
}

//! The ranges of host memory that stand for device memory and pinned memory, and the red zones around them.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::{array, slice};

use crate::status::{Fault, Result, Status, require};

/// The size of each red zone, and the alignment that the driver promises.
const ZONE: usize = 256;

/// Set in the address at which a GPU sees registered host memory, where that is not the host's own.
pub const ALIAS_BIT: u64 = 1 << 56;

/// A NaN in every floating-point type, and -1 in every integer type.
pub const POISON: u8 = 0xff;

/// What fills a red zone, with a low byte that differs between allocations so that copying one zone to another shows.
/// It begins a signalling NaN in half, float and double, so that arithmetic in place changes it. No byte is
/// 0, 1 or poison, which are what a stray write is likeliest to store.
const CANARY: u64 = 0x7ff4_7da5_7fa0_7d80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    Device(usize),
    Pinned,
    /// The caller's own memory, pinned.
    Registered,
    /// A variable of a module.
    Global,
}

#[derive(Clone, Copy)]
pub struct Region {
    pub start: u64,
    pub size: usize,
    pub kind: RegionKind,
    canary: u64,
}

impl Region {
    pub fn end(&self) -> u64 {
        self.start + self.size as u64
    }

    fn zone(&self) -> u64 {
        if matches!(self.kind, RegionKind::Device(_) | RegionKind::Pinned) { ZONE as u64 } else { 0 }
    }

    fn pattern(&self) -> [u8; ZONE] {
        array::from_fn(|index| self.canary.to_le_bytes()[index % 8])
    }

    fn zones(&self) -> [u64; 2] {
        [self.start - ZONE as u64, self.end()]
    }

    pub fn check_red_zones(&self) -> std::result::Result<(), Fault> {
        if self.zone() == 0 {
            return Ok(());
        }
        let pattern = self.pattern();
        for start in self.zones() {
            // SAFETY: regions are only checked while they are allocated, and the zones are part of the allocation.
            let zone = unsafe { slice::from_raw_parts(start as *const u8, ZONE) };
            if zone != pattern {
                let intact = zone.iter().zip(pattern).take_while(|&(&found, expected)| found == expected).count();
                let offset = (start + intact as u64).wrapping_sub(self.start) as i64;
                let reason = format!("a write at offset {offset} of an allocation of {} bytes", self.size);
                return Err(Fault { status: Status::ILLEGAL_ADDRESS, reason });
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct AddressSpace {
    regions: BTreeMap<u64, Region>,
    salt: u64,
}

impl AddressSpace {
    pub fn allocate(&mut self, size: usize, kind: RegionKind) -> Result<u64> {
        let start = self.reserve(size, kind)?;
        // SAFETY: the region has this size.
        unsafe { (start as *mut u8).write_bytes(POISON, size) };
        Ok(start)
    }

    /// Allocates a region without touching it.
    pub fn reserve(&mut self, size: usize, kind: RegionKind) -> Result<u64> {
        require(size > 0, Status::INVALID_VALUE)?;
        // SAFETY: the layout is not empty.
        let block = unsafe { alloc::alloc(layout(size)?) };
        require(!block.is_null(), Status::OUT_OF_MEMORY)?;
        self.salt = (self.salt + 1) % 64;
        let region = Region { start: block as u64 + ZONE as u64, size, kind, canary: CANARY | self.salt };
        // SAFETY: the block holds the region and both of its zones.
        region.zones().into_iter().for_each(|zone| unsafe { (zone as *mut [u8; ZONE]).write(region.pattern()) });
        self.regions.insert(region.start, region);
        Ok(region.start)
    }

    /// Takes note of memory that belongs to someone else.
    pub fn adopt(&mut self, start: u64, size: usize, kind: RegionKind) -> Result {
        let end = start.checked_add(size as u64).filter(|_| start != 0 && size > 0).ok_or(Status::INVALID_VALUE)?;
        let overlaps = self.regions.range(..end).next_back().is_some_and(|(_, region)| region.end() > start);
        require(!overlaps, Status::HOST_MEMORY_ALREADY_REGISTERED)?;
        self.regions.insert(start, Region { start, size, kind, canary: 0 });
        Ok(())
    }

    /// Forgets a region, and frees it if it was allocated here.
    pub fn release(&mut self, start: u64) -> Result {
        let region = self.regions.remove(&start).ok_or(Status::INVALID_VALUE)?;
        if region.zone() > 0 {
            // SAFETY: `allocate` made this block with this layout, and it was still in the map.
            unsafe { alloc::dealloc(region.zones()[0] as *mut u8, layout(region.size)?) };
        }
        Ok(())
    }

    /// The host's address for an alias of registered memory. Any other word stays as it is.
    pub fn resolve(&self, word: u64) -> u64 {
        let is_alias = word & ALIAS_BIT != 0
            && self.around(word ^ ALIAS_BIT).is_some_and(|region| region.kind == RegionKind::Registered);
        if is_alias { word ^ ALIAS_BIT } else { word }
    }

    pub fn starting_at(&self, address: u64) -> Option<Region> {
        self.regions.get(&address).copied()
    }

    /// The region that an address falls in, its red zones included.
    pub fn around(&self, address: u64) -> Option<Region> {
        let candidates = self.regions.range(..=address.saturating_add(ZONE as u64)).rev().map(|(_, region)| *region);
        candidates
            .take_while(|region| address < region.end() + region.zone())
            .find(|region| address >= region.start - region.zone())
    }

    /// The kind of memory that a range lies in: `None` for pageable memory, and an error if it leaves its region.
    pub fn classify(&self, start: u64, size: usize) -> Result<Option<RegionKind>> {
        require(start != 0, Status::INVALID_VALUE)?;
        let Some(region) = self.around(start) else { return Ok(None) };
        if start < region.start || start.saturating_add(size as u64) > region.end() {
            let offset = start.wrapping_sub(region.start) as i64;
            let reason = format!("{size} bytes at offset {offset} do not fit an allocation of {} bytes", region.size);
            return Err(Status::INVALID_VALUE.because(reason));
        }
        Ok(Some(region.kind))
    }
}

fn layout(size: usize) -> Result<Layout> {
    Layout::from_size_align(size.saturating_add(2 * ZONE), ZONE).map_err(|_| Status::OUT_OF_MEMORY)
}

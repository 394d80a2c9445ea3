//! Virtual memory: reserved addresses, physical memory, and the mappings between them.
//!
//! A reservation is backed by the host's memory throughout. Only these tables say which parts a GPU could touch.

use std::collections::{BTreeMap, HashMap};

use crate::status::{Fault, Result, Status, require};

pub const PAGE_BYTES: usize = 2 << 20;

/// It is freed once its handle has been released and it is not mapped.
#[derive(Clone, Copy)]
pub struct Physical {
    pub device: usize,
    pub size: usize,
    pub references: u32,
}

struct Mapping {
    end: u64,
    handle: usize,
    is_accessible: bool,
}

#[derive(Default)]
pub struct Pages {
    /// The end of each reservation, by its start.
    reservations: BTreeMap<u64, u64>,
    physical: HashMap<usize, Physical>,
    mappings: BTreeMap<u64, Mapping>,
}

impl Pages {
    pub fn reserve(&mut self, start: u64, size: usize) {
        self.reservations.insert(start, start + size as u64);
    }

    pub fn free(&mut self, start: u64, size: usize) -> Result {
        let end = start + size as u64;
        let is_unmapped = self.mappings.range(start..end).next().is_none();
        require(self.reservations.get(&start) == Some(&end) && is_unmapped, Status::INVALID_VALUE)?;
        self.reservations.remove(&start);
        Ok(())
    }

    pub fn create(&mut self, handle: usize, device: usize, size: usize) {
        self.physical.insert(handle, Physical { device, size, references: 1 });
    }

    /// Drops a reference, and returns what is left.
    pub fn release(&mut self, handle: usize) -> Result<Physical> {
        let mut physical = self.physical.remove(&handle).ok_or(Status::INVALID_VALUE)?;
        physical.references -= 1;
        if physical.references > 0 {
            self.physical.insert(handle, physical);
        }
        Ok(physical)
    }

    pub fn map(&mut self, start: u64, size: usize, handle: usize) -> Result {
        let end = start + size as u64;
        let (base, limit) = self.reservation_of(start).ok_or(Status::INVALID_VALUE)?;
        let is_free = self.mappings.range(..end).next_back().is_none_or(|(_, mapping)| mapping.end <= start);
        require(is_free && end <= limit && (start - base).is_multiple_of(PAGE_BYTES as u64), Status::INVALID_VALUE)?;
        let physical = self.physical.get_mut(&handle).filter(|physical| physical.size == size);
        physical.ok_or(Status::INVALID_VALUE)?.references += 1;
        self.mappings.insert(start, Mapping { end, handle, is_accessible: false });
        Ok(())
    }

    pub fn grant_access(&mut self, start: u64, size: usize) -> Result {
        self.whole_mapping(start, size).map(|mapping| mapping.is_accessible = true)
    }

    /// Returns the handle of the physical memory.
    pub fn unmap(&mut self, start: u64, size: usize) -> Result<usize> {
        let handle = self.whole_mapping(start, size)?.handle;
        self.mappings.remove(&start);
        Ok(handle)
    }

    /// Fails if the range starts in a reservation, and any of it cannot be accessed.
    pub fn check(&self, start: u64, size: usize) -> std::result::Result<(), Fault> {
        let mut next = start;
        while next < start + size as u64 && self.reservation_of(start).is_some() {
            let holding = self.mappings.range(..=next).next_back().map(|(_, mapping)| mapping);
            let Some(mapping) = holding.filter(|mapping| next < mapping.end && mapping.is_accessible) else {
                let reason = format!("{next:#x} is reserved, but not mapped for access");
                return Err(Fault { status: Status::ILLEGAL_ADDRESS, reason });
            };
            next = mapping.end;
        }
        Ok(())
    }

    fn reservation_of(&self, address: u64) -> Option<(u64, u64)> {
        let (&start, &end) = self.reservations.range(..=address).next_back()?;
        (address < end).then_some((start, end))
    }

    fn whole_mapping(&mut self, start: u64, size: usize) -> Result<&mut Mapping> {
        self.mappings.get_mut(&start).filter(|mapping| mapping.end == start + size as u64).ok_or(Status::INVALID_VALUE)
    }
}

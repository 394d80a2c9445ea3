//! Ranges of device memory. They, and not tensors, are what the queue tracks: arrays in a workspace alias.

use crate::device::Address;

/// Bytes that a GPU may read and write. Only an allocation, or an `unsafe` promise, makes one.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AddressRange {
    start: Address,
    end: Address,
}

impl AddressRange {
    /// # Safety
    /// The bytes must be device memory, or host memory mapped for the device, for as long as the range is passed to
    /// the queue. The queue itself keeps its own allocations alive for the work that it has recorded.
    pub unsafe fn new(start: Address, bytes: usize) -> Self {
        Self { start, end: start + bytes as u64 }
    }

    pub fn start(self) -> Address {
        self.start
    }

    pub fn end(self) -> Address {
        self.end
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Neither range may be empty.
    pub fn overlaps(self, other: Self) -> bool {
        self.overlap_sign(other) < 0
    }

    /// Negative if they overlap, since addresses are far below 2^63. In a scan, a comparison of either end alone would
    /// be a branch that cannot be predicted.
    pub(super) fn overlap_sign(self, other: Self) -> i64 {
        (self.start.wrapping_sub(other.end) & other.start.wrapping_sub(self.end)) as i64
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn holds(self, address: Address) -> bool {
        (self.start..self.end).contains(&address)
    }

    /// Grows to cover another range, if the two overlap. Returns whether they do.
    pub fn absorb(&mut self, other: Self) -> bool {
        let overlaps = self.overlaps(other);
        if overlaps {
            *self = Self { start: self.start.min(other.start), end: self.end.max(other.end) };
        }
        overlaps
    }

    /// At most `bytes`, from `offset` on.
    pub fn part(self, offset: usize, bytes: usize) -> Self {
        let start = self.start + offset.min(self.len()) as u64;
        Self { start, end: self.end.min(start.saturating_add(bytes as u64)) }
    }

    /// What is left before and after an overlapping range is cut out.
    pub fn without(self, cut: Self) -> impl Iterator<Item = Self> {
        let parts = [Self { start: self.start, end: cut.start }, Self { start: cut.end, end: self.end }];
        parts.into_iter().filter(|part| part.start < part.end)
    }
}

/// Each range's old place, and its new one. Where two hold an address, the first counts.
pub type Moves = [[AddressRange; 2]];

/// Where a range is after these moves.
pub fn moved(range: AddressRange, moves: &Moves) -> AddressRange {
    let found = moves.iter().find(|[old, _]| old.contains(range));
    found.map_or(range, |[old, new]| new.part((range.start - old.start) as usize, range.len()))
}

/// The same for an address.
pub(super) fn relocated(address: Address, moves: &Moves) -> Address {
    let moved = moves.iter().find(|[old, _]| old.holds(address));
    moved.map_or(address, |[old, new]| new.start + (address - old.start))
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// May read any byte, and may leave some as they were.
    Update,
    /// Writes every byte, and reads none that it has not written.
    Overwrite,
}

/// What a piece of work does to a range. Ordering, fusion and dead stores all follow from these, and from nothing else.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub range: AddressRange,
    pub mode: Mode,
}

impl Access {
    pub fn read(range: AddressRange) -> Self {
        Self { range, mode: Mode::Read }
    }

    pub fn overwrite(range: AddressRange) -> Self {
        Self { range, mode: Mode::Overwrite }
    }

    pub fn reads(self) -> bool {
        self.mode != Mode::Overwrite
    }

    pub fn writes(self) -> bool {
        self.mode != Mode::Read
    }
}

/// For tests, which never submit.
#[cfg(test)]
pub(super) fn range(bytes: std::ops::Range<u64>) -> AddressRange {
    AddressRange { start: bytes.start, end: bytes.end }
}

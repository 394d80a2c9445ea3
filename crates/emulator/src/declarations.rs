//! Holds a kernel to the ranges that its launch declares.
//!
//! The library's queue orders, fuses and drops work by these declarations alone, so a wrong one would be a rare wrong
//! result on a GPU. They follow the kernel's parameter, behind a marker, where a real driver never looks.

use std::ops::Range;
use std::slice;

use crate::memory::{AddressSpace, POISON, RegionKind};
use crate::status::{Fault, Status};

pub const DECLARATION_MARKER: usize = 0x6e64_346a_7273;
/// How much on either side of a range is watched, and how much of one that is only read.
const MARGIN: u64 = 1 << 10;
const MAX_WATCHED: u64 = 64 << 10;

#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Update,
    Overwrite,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Access {
    pub start: u64,
    pub end: u64,
    pub mode: Mode,
}

/// What `cuLaunchKernel`'s list of parameters points to.
#[repr(C)]
pub struct Parameters {
    pub arguments: *const u8,
    /// The rest is there only if this is [`DECLARATION_MARKER`].
    pub marker: usize,
    pub accesses: *const Access,
    pub count: usize,
}

impl Parameters {
    /// # Safety
    /// With the marker, the accesses must be there.
    pub unsafe fn accesses(&self) -> Vec<Access> {
        let is_declared = self.marker == DECLARATION_MARKER && self.count > 0;
        // SAFETY: passed on to the caller.
        if is_declared { unsafe { slice::from_raw_parts(self.accesses, self.count) }.to_vec() } else { Vec::new() }
    }
}

/// Copies of device memory that a kernel must leave alone.
pub struct Watch(Vec<(u64, Vec<u8>)>);

impl Watch {
    /// Also fills what is to be overwritten with NaN, so that an element which the kernel skips, or reads first, shows.
    pub fn start(memory: &AddressSpace, accesses: &[Access]) -> Result<Self, Fault> {
        let mut watched = Vec::new();
        for &Access { start, end, mode } in accesses {
            let region = memory.around(start).filter(|region| region.start <= start && end <= region.end());
            let region =
                region.ok_or_else(|| fault(format!("it declares {start:#x}..{end:#x}, which is not allocated")))?;
            if !matches!(region.kind, RegionKind::Device(_)) {
                continue;
            }
            let is_read = |other: &Access| other.mode != Mode::Overwrite && other.start < end && start < other.end;
            if mode == Mode::Overwrite && !accesses.iter().any(is_read) {
                // SAFETY: the range is in an allocation.
                unsafe { (start as *mut u8).write_bytes(POISON, (end - start) as usize) };
            }
            let head = region.start.max(start - MARGIN)..end.min(start + MAX_WATCHED);
            for part in [head, end..region.end().min(end + MARGIN)] {
                watched.extend(unwritten(part, accesses));
            }
        }
        // SAFETY: the ranges are in allocations.
        Ok(Self(watched.into_iter().map(|range| (range.start, unsafe { bytes(range) }.to_vec())).collect()))
    }

    pub fn check(&self) -> Result<(), Fault> {
        for (start, before) in &self.0 {
            // SAFETY: nothing is freed while a kernel runs.
            let after = unsafe { bytes(*start..start + before.len() as u64) };
            if after != before {
                let offset = after.iter().zip(before).take_while(|(now, then)| now == then).count();
                return Err(fault(format!("it wrote at {:#x}, which it did not declare", start + offset as u64)));
            }
        }
        Ok(())
    }
}

/// The parts of a range that no access writes.
fn unwritten(range: Range<u64>, accesses: &[Access]) -> Vec<Range<u64>> {
    let mut parts = vec![range];
    for written in accesses.iter().filter(|access| access.mode != Mode::Read) {
        let cut = |part: &Range<u64>| [part.start..part.end.min(written.start), part.start.max(written.end)..part.end];
        parts = parts.iter().flat_map(cut).filter(|part| !part.is_empty()).collect();
    }
    parts
}

/// # Safety
/// The range must be in an allocation for as long as the slice is used.
unsafe fn bytes<'a>(range: Range<u64>) -> &'a [u8] {
    // SAFETY: passed on to the caller.
    unsafe { slice::from_raw_parts(range.start as *const u8, (range.end - range.start) as usize) }
}

fn fault(reason: String) -> Fault {
    Fault { status: Status::ILLEGAL_ADDRESS, reason }
}

//! Lets a small read pass the work that it does not depend on.
//!
//! DL4J reads the score after it has queued the backward pass, and only then runs the updater's Java. The score needs
//! the forward pass alone, but its few launches are behind the backward pass in the stream, and use memory that the
//! backward pass uses too. So those launches run once more on a second stream, with their results moved to memory of
//! its own. They are the same kernels on the same values, and so give the same bits.

use super::journal::{Shortcut, Time};
use super::range::{moved, relocated};
use super::staging::PinnedBuffer;
use super::stream::KeptCall;
use super::{Access, AddressRange, Queue, asserts};
use crate::cuda::driver::{CuEvent, CuStream, query};
use crate::device::counters::Counter;
use crate::device::{Address, Context};
use crate::error::Result;

const SCRATCH_BYTES: usize = 24 << 20;
/// A kernel may rely on its operands' alignment, so a moved range keeps its place in a block of this size.
const ALIGNMENT: u64 = 256;

/// The second stream, and its memory. That is not from the allocator, whose blocks the first stream may still be using.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    stream: CuStream,
    scratch: AddressRange,
}

impl Lane {
    fn open(context: &Context) -> Result<Self> {
        let stream = context.new_urgent_stream()?;
        // SAFETY: the result is written to a live integer, and the memory is never freed.
        unsafe {
            let start = query(|address| context.driver.cuMemAlloc(address, SCRATCH_BYTES))?;
            Ok(Self { stream, scratch: AddressRange::new(start, SCRATCH_BYTES) })
        }
    }
}

/// Each range that the launches write, with its place in the scratch memory. They are disjoint.
struct Moves(Vec<[AddressRange; 2]>);

impl Moves {
    /// `None` if they do not fit.
    fn new(written: impl Iterator<Item = AddressRange>, scratch: AddressRange) -> Option<Self> {
        let mut ranges: Vec<_> = written.collect();
        ranges.sort_unstable_by_key(|range| range.start());
        ranges.dedup_by(|next, last| last.absorb(*next));
        let mut used = 0;
        let place = |old: AddressRange| {
            let offset = used + old.start().wrapping_sub(scratch.start() + used) % ALIGNMENT;
            used = offset + old.len() as u64;
            Some([old, scratch.part(offset as usize, old.len())]).filter(|[old, new]| old.len() == new.len())
        };
        ranges.into_iter().map(place).collect::<Option<_>>().map(Self)
    }

    fn range(&self, range: AddressRange) -> AddressRange {
        moved(range, &self.0)
    }

    fn address(&self, address: Address) -> Address {
        relocated(address, &self.0)
    }

    /// `None` if the kernel reaches a range that moves in some other way than by an address among its arguments.
    fn launch(&self, call: &KeptCall, accesses: &[Access]) -> Option<(KeptCall, Vec<Access>)> {
        let moved: Vec<_> =
            accesses.iter().map(|&access| Access { range: self.range(access.range), ..access }).collect();
        let mut unfound: Vec<_> = accesses.iter().zip(&moved).filter(|(old, new)| old != new).collect();
        let mut call = call.clone();
        call.for_each_word(&mut |word| {
            unfound.retain(|(old, _)| !old.range.holds(*word));
            *word = self.address(*word);
        });
        unfound.is_empty().then_some((call, moved))
    }
}

/// A shortcut, ready for the second stream.
struct Detour {
    ready: CuEvent,
    ready_time: Time,
    launches: Vec<(KeptCall, Vec<Access>)>,
    result: AddressRange,
}

impl Detour {
    fn new(shortcut: Shortcut<KeptCall, CuEvent>, read: AddressRange, scratch: AddressRange) -> Option<Self> {
        let accesses = shortcut.launches.iter().flat_map(|launch| &launch.accesses);
        let moves = Moves::new(accesses.filter(|access| access.writes()).map(|access| access.range), scratch)?;
        let launches = shortcut.launches.iter().map(|launch| moves.launch(&launch.call, &launch.accesses));
        let (Shortcut { ready, ready_time, .. }, launches) = (&shortcut, launches.collect::<Option<_>>()?);
        Some(Self { ready: *ready, ready_time: *ready_time, launches, result: moves.range(read) })
    }
}

impl Queue {
    /// If the GPU is behind with work that a submitted value does not need, starts to copy the value into the buffer,
    /// whose event then says when it is there. Returns whether it did.
    pub(super) fn overtake(&self, source: AddressRange, buffer: &PinnedBuffer) -> Result<bool> {
        let (context, stream, found) = (&self.device.context, &self.shared.stream, self.find_detour(source)?);
        stream.with_journal(|journal| journal.forget(found.as_ref().map(|(_, detour)| detour.ready_time)));
        let Some((lane, detour)) = found else { return Ok(false) };
        // After this call, the marks are in the stream, and any failure of the launches so far is known.
        stream.call(&[Access::read(source)], |own| {
            // SAFETY: streams, events and the buffer are never destroyed. The launches keep to their accesses, which
            // have moved with their addresses. Work that could change what they read waits for them.
            unsafe {
                context.driver.cuStreamWaitEvent(lane.stream, detour.ready, 0)?;
                for (call, accesses) in &detour.launches {
                    call.launch(context, lane.stream, accesses)?;
                }
                context.driver.cuMemcpyAsync(buffer.memory, detour.result.start(), source.len(), lane.stream)?;
                context.driver.cuEventRecord(buffer.event, lane.stream)?;
                context.driver.cuStreamWaitEvent(own, buffer.event, 0)
            }
        })?;
        Counter::Overtakes.add();
        Ok(true)
    }

    fn find_detour(&self, source: AddressRange) -> Result<Option<(Lane, Detour)>> {
        let (context, stream) = (&self.device.context, &self.shared.stream);
        // A bad index is reported by the thread's next read, which must therefore wait for the check.
        if !self.shared.settings.lazy || asserts::has_unchecked() || !stream.is_behind()? || stream.has_lost_values() {
            return Ok(None);
        }
        stream.with_journal(|journal| {
            let Some(shortcut) = journal.shortcut(source) else { return Ok(None) };
            if context.has_passed(shortcut.skipped)? {
                return Ok(None);
            }
            // Without room for the lane, reads wait their turn.
            let lane = *self.state().lane.get_or_insert_with(|| Lane::open(context).ok());
            Ok(lane.and_then(|lane| Some((lane, Detour::new(shortcut, source, lane.scratch)?))))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::range::range;

    #[test]
    fn ranges_that_overlap_move_together_and_keep_their_alignment() {
        let written = || [range(1100..1200), range(520..530), range(1040..1120)].into_iter();
        let moves = Moves::new(written(), range(4096..4608)).unwrap();
        assert_eq!([520, 1040, 1199, 1200].map(|address| moves.address(address)), [4104, 4368, 4527, 1200]);
        assert!(Moves::new(written(), range(4096..4500)).is_none());
    }
}

//! Copies between devices. Events order them, so the host never waits.
//!
//! A copy runs on its source's stream, which keeps later work from changing the source too soon. It starts once the
//! target's stream has finished with the target, and that stream goes on once it has ended. Each of the three steps
//! holds one device's lock. Without peer access, the driver passes the bytes through the host's memory by itself.

use std::mem;

use parking_lot::Mutex;

use super::{Access, AddressRange, allocate, release, scope};
use crate::cuda::driver::CuEvent;
use crate::device::Device;
use crate::device::counters::Counter;
use crate::device::regions::{self, Kind};
use crate::error::Result;

/// Two ranges of one length, on different devices.
pub(super) struct PeerCopy {
    pub to: &'static Device,
    pub target: AddressRange,
    pub from: &'static Device,
    pub source: AddressRange,
}

/// Takes all copies through each step together, so that those from different devices run at the same time. No target
/// may overlap another range. A target that a failure leaves unfinished is lost.
pub(super) fn copy_all(mut copies: Vec<PeerCopy>) -> Result<()> {
    let (mut sources, mut targets) = (Vec::new(), Vec::new());
    for copy in &mut copies {
        if let Some(block) = Bounce::if_paged(copy.from, copy.source)? {
            scope(copy.from, |queue| queue.copy(block.range, copy.source))?;
            copy.source = block.range;
            sources.push(block);
        }
        if let Some(block) = Bounce::if_paged(copy.to, copy.target)? {
            targets.push((mem::replace(&mut copy.target, block.range), block));
        }
    }
    copy_plain_memory(&copies)?;
    targets.iter().try_for_each(|(target, block)| scope(block.device, |queue| queue.copy(*target, block.range)))
}

fn copy_plain_memory(copies: &[PeerCopy]) -> Result<()> {
    let run = || {
        let cleared = copies.iter().map(PeerCopy::clear_target).collect::<Result<Vec<_>>>()?;
        let sent = copies.iter().zip(&cleared).map(|(copy, cleared)| copy.send(cleared));
        let sent: Vec<_> = sent.collect();
        // Even after a failure, each target's stream must wait for a copy that is under way.
        copies.iter().zip(sent).map(|(copy, sent)| copy.receive(&sent?)).fold(Ok(()), Result::and)
    };
    run().inspect_err(|error| {
        for copy in copies {
            // A device that cannot be entered fails every read anyway.
            _ = scope(copy.to, |queue| {
                queue.shared.stream.lose(&[Access::overwrite(copy.target)], error.clone());
                Ok(())
            });
        }
    })
}

impl PeerCopy {
    fn clear_target(&self) -> Result<Event> {
        scope(self.to, |queue| {
            let (event, driver) = (Event::take(self.to)?, self.to.context.driver);
            // SAFETY: the event and the stream are of one context, and are never destroyed.
            unsafe { queue.call_now(&[Access::overwrite(self.target)], |at| driver.cuEventRecord(event.handle, at))? };
            Ok(event)
        })
    }

    fn send(&self, cleared: &Event) -> Result<Event> {
        let Self { to, target, from, source } = *self;
        let counter = if from.link_with(to) { Counter::PeerBytes } else { Counter::StagedBytes };
        scope(from, |queue| {
            let (sent, driver) = (Event::take(from)?, from.context.driver);
            let (into, out_of) = (to.context.handle, from.context.handle);
            // SAFETY: each range is its device's, and the target's stream has declared the write.
            unsafe {
                queue.call_now(&[Access::read(source)], |stream| {
                    driver.cuStreamWaitEvent(stream, cleared.handle, 0)?;
                    driver.cuMemcpyPeerAsync(target.start(), into, source.start(), out_of, source.len(), stream)?;
                    driver.cuEventRecord(sent.handle, stream)
                })?;
            }
            counter.add_many(source.len() as u64);
            Ok(sent)
        })
    }

    fn receive(&self, sent: &Event) -> Result<()> {
        let (written, driver) = ([Access::overwrite(self.target)], self.to.context.driver);
        // SAFETY: events and streams are never destroyed.
        scope(self.to, |queue| unsafe { queue.call_now(&written, |at| driver.cuStreamWaitEvent(at, sent.handle, 0)) })
    }
}

/// Plain memory that stands in for part of a paged workspace, which no other device can reach.
struct Bounce {
    device: &'static Device,
    range: AddressRange,
}

impl Bounce {
    fn if_paged(device: &'static Device, range: AddressRange) -> Result<Option<Self>> {
        let is_paged = regions::find(range.start()).is_some_and(|region| region.kind == Kind::Paged);
        is_paged.then(|| Ok(Self { device, range: allocate(device, range.len())? })).transpose()
    }
}

impl Drop for Bounce {
    fn drop(&mut self) {
        // SAFETY: nothing else has the block. A free fails only on a broken device, which the next op reports.
        _ = unsafe { release(self.device, self.range.start()) };
    }
}

/// A wait is for the record that came last before it, so an event can be used again as soon as the wait is queued.
struct Event {
    device: usize,
    handle: CuEvent,
}

static SPARE_EVENTS: Mutex<Vec<(usize, CuEvent)>> = Mutex::new(Vec::new());

impl Event {
    /// The device's context must be current.
    fn take(device: &Device) -> Result<Self> {
        let spare = SPARE_EVENTS.lock().extract_if(.., |(owner, _)| *owner == device.id).next();
        let handle = spare.map_or_else(|| device.context.new_event(), |(_, handle)| Ok(handle))?;
        Ok(Self { device: device.id, handle })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        SPARE_EVENTS.lock().push((self.device, self.handle));
    }
}

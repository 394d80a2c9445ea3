//! Pinned host memory through which transfers pass.

use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::AddressRange;
use crate::cuda::driver::{CuEvent, CuStream, query};
use crate::device::counters::Counter;
use crate::device::{Address, Context, Device, copy_on_host};
use crate::error::Result;

/// Enough for a batch of images, so that the host need not wait for the step before it.
const SEGMENTS: usize = 8;
/// Pinning costs about 0.5 ms per MB, so segments are small and made on first use.
const SEGMENT_BYTES: usize = 4 << 20;
/// A shorter upload crosses the bus in about the time that a second copy and a second stream would add.
pub(super) const MIN_PREFETCHED_BYTES: usize = 1 << 20;
/// Of each upload within a segment.
const ALIGNMENT: usize = 64;
pub(super) const SMALL_DOWNLOAD_BYTES: usize = 64 << 10;
const MAX_DOWNLOAD_BYTES: usize = 4 << 20;
/// Up to this, a kernel moves bytes to or from the host. Beyond it, the copy engine makes up for its slow start.
pub(super) const MAX_BYTES_BY_KERNEL: usize = 16 << 10;
/// Of all the buffers for larger downloads. Beyond it they are not staged.
const MAX_PINNED_FOR_DOWNLOADS: usize = 16 << 20;

/// Pinned memory, and an event that says when the GPU has finished with it.
pub(super) struct PinnedBuffer {
    pub memory: Address,
    pub event: CuEvent,
    bytes: usize,
}

impl PinnedBuffer {
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        Ok(Self { event: context.new_event()?, memory: context.allocate_pinned(bytes)?, bytes })
    }
}

/// The buffers that downloads pass through. Each thread that is waiting has one to itself.
#[derive(Default)]
pub(super) struct DownloadBuffers {
    spare: Mutex<Vec<PinnedBuffer>>,
    large_bytes: AtomicUsize,
}

impl DownloadBuffers {
    /// `None` if so much is not to be staged now.
    pub fn take(&self, context: &Context, bytes: usize) -> Result<Option<PinnedBuffer>> {
        if bytes <= SMALL_DOWNLOAD_BYTES {
            return self.take_small(context).map(Some);
        }
        let Some(bytes) = bytes.checked_next_power_of_two().filter(|&bytes| bytes <= MAX_DOWNLOAD_BYTES) else {
            return Ok(None);
        };
        let grow = |pinned: usize| Some(pinned + bytes).filter(|&total| total <= MAX_PINNED_FOR_DOWNLOADS);
        let new = || {
            self.large_bytes.fetch_update(Relaxed, Relaxed, grow).ok()?;
            PinnedBuffer::new(context, bytes).ok()
        };
        Ok(self.take_spare(|size| size >= bytes).or_else(new))
    }

    pub fn take_small(&self, context: &Context) -> Result<PinnedBuffer> {
        let spare = self.take_spare(|size| size == SMALL_DOWNLOAD_BYTES);
        spare.map_or_else(|| PinnedBuffer::new(context, SMALL_DOWNLOAD_BYTES), Ok)
    }

    fn take_spare(&self, suits: impl Fn(usize) -> bool) -> Option<PinnedBuffer> {
        let mut spare = self.spare.lock();
        spare.iter().rposition(|buffer| suits(buffer.bytes)).map(|index| spare.swap_remove(index))
    }

    pub fn give_back(&self, buffer: PinnedBuffer) {
        self.spare.lock().push(buffer);
    }
}

/// Serves an upload from a slice.
pub(super) fn from_slice(source: &[u8]) -> impl Fn(usize, &mut [u8]) -> Result<()> {
    move |start, part| {
        copy_on_host(part, &source[start..][..part.len()]);
        Ok(())
    }
}

/// A ring that consumes the source of an upload at once: Java may reuse that memory as soon as the call returns.
#[derive(Default)]
pub(super) struct UploadRing {
    segments: Vec<PinnedBuffer>,
    current: usize,
    used: usize,
    /// The outcome of the one attempt to open it.
    prefetcher: Option<Option<Prefetcher>>,
}

/// Takes the ring's bytes across the bus on a stream of its own, while the GPU is still busy with earlier work.
///
/// That work may be using an upload's target, or the allocator's free blocks. So the bytes land in a mirror of the ring
/// on the device, and the device's stream copies them from there in its turn. A segment's event follows those copies,
/// and so protects its mirror too.
struct Prefetcher {
    stream: CuStream,
    arrived: CuEvent,
    mirror: Address,
}

impl Prefetcher {
    /// `None` if the GPU has no bus to cross, or no room.
    fn open(device: &Device) -> Option<Self> {
        let (context, bytes) = (&device.context, SEGMENTS * SEGMENT_BYTES);
        if device.is_integrated || device.spare_memory(0).ok()? < bytes {
            return None;
        }
        let (stream, arrived) = (context.new_stream().ok()?, context.new_event().ok()?);
        // SAFETY: the result is written to a live integer, and the memory is never freed.
        let mirror = query(|address| unsafe { context.driver.cuMemAlloc(address, bytes) }).ok()?;
        Some(Self { stream, arrived, mirror })
    }

    /// Returns where `stream`'s next work finds the bytes that were staged at this offset of the ring.
    ///
    /// # Safety
    /// They must have been reserved in the ring.
    unsafe fn fetch(&self, context: &Context, stream: CuStream, staged: AddressRange, offset: u64) -> Result<Address> {
        Counter::Prefetches.add();
        // SAFETY: no queued copy reads this part of the mirror. Streams and events are never destroyed.
        unsafe {
            context.driver.cuMemcpyAsync(self.mirror + offset, staged.start(), staged.len(), self.stream)?;
            context.driver.cuEventRecord(self.arrived, self.stream)?;
            context.driver.cuStreamWaitEvent(stream, self.arrived, 0)?;
        }
        Ok(self.mirror + offset)
    }
}

impl UploadRing {
    /// Room for bytes that a command will read, if the segment in use has it.
    pub fn take(&mut self, bytes: usize) -> Option<AddressRange> {
        let room = self.segment()?.part(self.used, bytes);
        (room.len() == bytes).then(|| {
            self.used += bytes.next_multiple_of(ALIGNMENT);
            room
        })
    }

    /// The segment in use, if an upload of this length moves on from it. Its readers must be in the stream by then.
    pub fn segment_left_by(&self, bytes: usize) -> Option<AddressRange> {
        self.segment().filter(|_| self.used + bytes > SEGMENT_BYTES)
    }

    fn segment(&self) -> Option<AddressRange> {
        // SAFETY: it is pinned, and is never freed.
        self.segments.get(self.current).map(|segment| unsafe { AddressRange::new(segment.memory, segment.bytes) })
    }

    /// `fill` writes the part of the source that starts at an offset. The GPU copies one part while it writes the next.
    pub fn upload(
        &mut self,
        device: &Device,
        stream: CuStream,
        target: AddressRange,
        prefetches: bool,
        fill: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let context = &device.context;
        if prefetches {
            self.prefetcher.get_or_insert_with(|| Prefetcher::open(device));
        }
        for start in (0..target.len()).step_by(SEGMENT_BYTES) {
            let part = target.part(start, SEGMENT_BYTES);
            let staged = self.reserve(context, stream, part.len())?;
            let offset = (self.current * SEGMENT_BYTES) as u64 + (staged - self.segments[self.current].memory);
            let prefetcher = self.prefetcher.iter().flatten().find(|_| prefetches);
            // SAFETY: `reserve` gave pinned memory of this length that no queued copy reads, and it is never freed.
            unsafe {
                fill(start, slice::from_raw_parts_mut(staged as *mut u8, part.len()))?;
                let source = match prefetcher {
                    Some(it) => it.fetch(context, stream, AddressRange::new(staged, part.len()), offset)?,
                    None => staged,
                };
                context.driver.cuMemcpyAsync(part.start(), source, part.len(), stream)?;
            }
        }
        Ok(())
    }

    fn reserve(&mut self, context: &Context, stream: CuStream, bytes: usize) -> Result<Address> {
        if self.used + bytes > SEGMENT_BYTES {
            // SAFETY: events and the stream are never destroyed.
            unsafe { context.driver.cuEventRecord(self.segments[self.current].event, stream)? };
            let next = (self.current + 1) % SEGMENTS;
            // This blocks only when the GPU is a whole ring behind.
            if let Some(segment) = self.segments.get(next) {
                context.wait_for(segment.event)?;
            }
            (self.current, self.used) = (next, 0);
        }
        if self.current == self.segments.len() {
            self.segments.push(PinnedBuffer::new(context, SEGMENT_BYTES)?);
        }
        let address = self.segments[self.current].memory + self.used as u64;
        self.used += bytes.next_multiple_of(ALIGNMENT);
        Ok(address)
    }
}

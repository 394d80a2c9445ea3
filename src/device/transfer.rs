//! Downloads and waits, and the raw copies that ND4J asks for.

use std::slice;
use std::time::Instant;

use super::counters::Counter;
use super::staging::{DOWNLOAD_BUFFER_BYTES, PinnedBuffer};
use super::{Address, Device, asserts, profile, regions};
use crate::ensure;
use crate::error::Result;

impl Device {
    /// Copies device memory to the host, after all queued work. Other threads can queue more while this one waits.
    pub fn download(&'static self, source: Address, target: &mut [u8]) -> Result<()> {
        let queue = self.queue()?;
        if target.is_empty() || queue.peek(source, target) {
            return Ok(());
        }
        Counter::Downloads.add();
        queue.will_read(source, target.len())?;
        self.with_download_buffer(|pinned| {
            if target.len() <= DOWNLOAD_BUFFER_BYTES {
                // SAFETY: the pinned buffer is this long, is never freed, and is ours until we give it back.
                unsafe { self.stream.copy(pinned.memory, source, target.len())? };
                drop(queue);
                self.wait(pinned)?;
                // SAFETY: as above, and the copy has finished.
                target.copy_from_slice(unsafe { slice::from_raw_parts(pinned.memory as *const u8, target.len()) });
                return Ok(());
            }
            drop(queue);
            // A copy to unpinned memory blocks inside the driver, where it would hold up other threads: wait first.
            self.wait(pinned)?;
            // SAFETY: `target` outlives the copy, which the event waits for.
            unsafe { self.stream.copy(target.as_mut_ptr() as Address, source, target.len())? };
            self.stream.record(pinned.event)?;
            self.stream.wait_for(pinned.event)
        })?;
        // Whoever holds the lock may be waiting for something that this thread holds.
        self.queue_if_free().map_or(Ok(()), |queue| queue.note_download())?;
        asserts::report_own()
    }

    /// Waits for all queued work.
    pub fn synchronize(&'static self) -> Result<()> {
        drop(self.queue()?);
        self.with_download_buffer(|pinned| self.wait(pinned))?;
        asserts::report_own()
    }

    /// Makes device memory what another CUDA library would expect to find: nothing held back, nothing in flight.
    pub fn flush_and_sync(&'static self) -> Result<()> {
        self.queue()?.will_read_everything()?;
        self.synchronize()
    }

    fn wait(&self, pinned: &PinnedBuffer) -> Result<()> {
        Counter::Waits.add();
        let start = Instant::now();
        self.stream.record(pinned.event)?;
        self.stream.wait_for(pinned.event)?;
        profile::note_wait(start);
        asserts::mark_finished(self.id);
        Ok(())
    }

    fn with_download_buffer(&self, body: impl FnOnce(&PinnedBuffer) -> Result<()>) -> Result<()> {
        let spare = self.download_buffers.lock().pop();
        let pinned = spare.map_or_else(|| PinnedBuffer::new(&self.stream, DOWNLOAD_BUFFER_BYTES), Ok)?;
        let result = body(&pinned);
        self.download_buffers.lock().push(pinned);
        result
    }
}

/// The device that owns a range, or `None` for host memory.
fn owner(address: Address, bytes: usize) -> Result<Option<&'static Device>> {
    ensure!(address != 0, "cannot access {bytes} bytes at a null address: was the array closed?");
    let Some(region) = regions::find(address) else { return Ok(None) };
    let room = region.end - address;
    ensure!(bytes as u64 <= room, "cannot access {bytes} bytes at {address:#x}: its allocation ends after {room}");
    if region.is_mapped { Ok(None) } else { super::get(region.device).map(Some) }
}

/// Copies between any two kinds of memory. The source is consumed, and a host target is complete, on return.
///
/// # Safety
/// An address that is not in our device memory must be host memory of this length.
pub unsafe fn copy(target: Address, source: Address, bytes: usize) -> Result<()> {
    if bytes == 0 || target == source {
        return Ok(());
    }
    match (owner(target, bytes)?, owner(source, bytes)?) {
        // SAFETY: both ranges are host memory, by the caller's promise.
        (None, None) => unsafe { std::ptr::copy(source as *const u8, target as *mut u8, bytes) },
        // SAFETY: the source is host memory, by the caller's promise.
        (Some(to), None) => to.queue()?.upload(target, unsafe { slice::from_raw_parts(source as _, bytes) })?,
        // SAFETY: the target is host memory, by the caller's promise.
        (None, Some(from)) => from.download(source, unsafe { slice::from_raw_parts_mut(target as _, bytes) })?,
        (Some(to), Some(from)) if to.id == from.id => {
            let queue = to.queue()?;
            queue.will_read(source, bytes)?;
            queue.will_overwrite(target, bytes);
            // SAFETY: both ranges are device memory, which is freed in stream order.
            unsafe { to.stream.copy(target, source, bytes)? };
        }
        (Some(to), Some(from)) => {
            let mut staged = vec![0; bytes];
            from.download(source, &mut staged)?;
            to.queue()?.upload(target, &staged)?;
        }
    }
    Ok(())
}

/// Sets every byte of a range of either kind of memory.
///
/// # Safety
/// An address that is not in our device memory must be host memory of this length.
pub unsafe fn fill(target: Address, value: u8, bytes: usize) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    match owner(target, bytes)? {
        Some(device) => device.queue()?.fill(target, value, bytes),
        // SAFETY: the range is host memory, by the caller's promise.
        None => unsafe { std::ptr::write_bytes(target as *mut u8, value, bytes) },
    }
    Ok(())
}

/// Says that nothing will read a range of device memory before writing to it again.
pub fn discard(address: Address, bytes: usize) -> Result<()> {
    if let Some(device) = owner(address, bytes)? {
        device.queue()?.will_overwrite(address, bytes);
    }
    Ok(())
}

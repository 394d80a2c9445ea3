//! Brings device memory to the host.
//!
//! Up to a few megabytes pass through a pinned buffer. That copy is queued before the wait, and its reader can take the
//! bytes from there. A larger one goes straight to its target.

use std::slice;

use super::scope::Shared;
use super::staging::{MAX_BYTES_BY_KERNEL, PinnedBuffer, SMALL_DOWNLOAD_BYTES};
use super::submit::Submitter;
use super::{Access, AddressRange, Queue, asserts, scope};
use crate::abi::to_host::{TO_HOST_THREADS, ToHostArgs};
use crate::device::counters::Counter;
use crate::device::{Address, Device, Grid, Kernel, argument_bytes, copy_on_host};
use crate::error::Result;

static TO_HOST: Kernel<ToHostArgs> = Kernel::new("to_host", "to_host");

/// Copies device memory to the host, after the work that makes it. `target` has the source's length.
///
/// Outside an op, other threads can go on recording while this one waits.
pub fn download(device: &'static Device, source: AddressRange, target: &mut [u8]) -> Result<()> {
    assert_eq!(source.len(), target.len(), "a download's ends differ in length");
    let copy = |bytes: &[u8]| {
        copy_on_host(target, bytes);
        Ok(())
    };
    download_staged(device, source, copy)?.map_or_else(|| download_directly(device, source, target), Ok)
}

/// Like [`download`], but lends `body` the bytes. Returns `None`, having done nothing, if no buffer can take them.
pub fn download_staged<T>(
    device: &'static Device,
    source: AddressRange,
    body: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<Option<T>> {
    let started = scope(device, |queue| {
        let Some(buffer) = queue.shared.download_buffers.take(&device.context, source.len())? else { return Ok(None) };
        // SAFETY: the pinned memory is this long, is never freed, and is ours until we give it back.
        let staged = unsafe { slice::from_raw_parts_mut(buffer.memory as *mut u8, source.len()) };
        let progress = if queue.peek(source, staged) { Ok(Progress::Done) } else { queue.start_copy(source, &buffer) };
        Ok(Some((queue.shared, buffer, progress)))
    })?;
    let Some((shared, buffer, progress)) = started else { return Ok(None) };
    let arrived = progress.and_then(|progress| match progress {
        Progress::Done => Ok(()),
        Progress::Overtaking => shared.wait_for(buffer.event).and_then(|()| shared.end_download()),
        Progress::InTurn => shared.wait(&buffer).and_then(|()| shared.end_download()),
    });
    // SAFETY: as above, and the copy has finished.
    let result =
        arrived.and_then(|()| body(unsafe { slice::from_raw_parts(buffer.memory as *const u8, source.len()) }));
    shared.download_buffers.give_back(buffer);
    result.map(Some)
}

fn download_directly(device: &'static Device, source: AddressRange, target: &mut [u8]) -> Result<()> {
    let submitted = scope(device, |queue| {
        if queue.peek(source, target) {
            return Ok(None);
        }
        queue.submit_for(source)?;
        queue.shared.stream.call(&[Access::read(source)], |_| Ok(())).map(|()| Some(queue.shared))
    })?;
    let Some(shared) = submitted else { return Ok(()) };
    shared.with_event(|buffer| {
        // A copy to unpinned memory blocks inside the driver, where it would hold up other threads, so it waits first.
        shared.wait(buffer)?;
        let (driver, to) = (device.context.driver, target.as_mut_ptr() as Address);
        // SAFETY: `target` outlives the copy, which the event waits for.
        shared.stream.call(&[], |stream| unsafe { driver.cuMemcpyAsync(to, source.start(), source.len(), stream) })?;
        shared.stream.record(buffer.event)?;
        device.context.wait_for(buffer.event)
    })?;
    shared.end_download()
}

enum Progress {
    /// The host knew the bytes.
    Done,
    /// The buffer's event follows the copy, on the second stream.
    Overtaking,
    InTurn,
}

impl Queue {
    fn submit_for(&self, source: AddressRange) -> Result<()> {
        let (read, state) = ([Access::read(source)], &mut *self.state());
        let mut submitter = Submitter::new(self.shared, state);
        submitter.update_values(&read)?;
        submitter.submit_before(&read)
    }

    /// The same, but a small copy goes on waiting if its original can be read in its place. Returns what to read.
    fn submit_or_redirect(&self, source: AddressRange) -> Result<AddressRange> {
        if source.len() <= MAX_BYTES_BY_KERNEL {
            let state = &mut *self.state();
            let mut submitter = Submitter::new(self.shared, state);
            submitter.write_constants(source)?;
            if let Some(original) = submitter.original_of(source)? {
                return Ok(original);
            }
        }
        self.submit_for(source).map(|()| source)
    }

    fn start_copy(&self, source: AddressRange, buffer: &PinnedBuffer) -> Result<Progress> {
        let source = self.submit_or_redirect(source)?;
        if source.len() <= SMALL_DOWNLOAD_BYTES && self.overtake(source, buffer)? {
            return Ok(Progress::Overtaking);
        }
        let (read, context) = ([Access::read(source)], &self.device.context);
        let (words, word_bytes) = (source.len() / size_of::<u32>(), size_of::<u32>() as u64);
        let is_words = (source.start() | source.len() as u64).is_multiple_of(word_bytes) && words > 0;
        let grid = Grid { blocks: [words.div_ceil(TO_HOST_THREADS as usize), 1, 1], threads: TO_HOST_THREADS };
        // With no room to load the kernel, the copy engine serves.
        let prepare = || Submitter::new(self.shared, &mut self.state()).prepare(&TO_HOST, grid).ok();
        let kernel = (is_words && source.len() <= MAX_BYTES_BY_KERNEL).then(prepare).flatten();
        let arguments = ToHostArgs { target: buffer.memory, source: source.start(), words: words as u32 };
        // SAFETY: the buffer is pinned, is this long, and is not given back before the copy has been waited for.
        self.shared.stream.call(&read, |stream| unsafe {
            match kernel {
                Some(kernel) => kernel.launch(context, stream, argument_bytes(&arguments), &read),
                None => context.driver.cuMemcpyAsync(buffer.memory, source.start(), source.len(), stream),
            }
        })?;
        Ok(Progress::InTurn)
    }
}

impl Shared {
    fn end_download(&'static self) -> Result<()> {
        Counter::Downloads.add();
        // Whoever holds the lock may be waiting for something that this thread holds.
        self.lock_if_free().map_or(Ok(()), |queue| queue.note_download())?;
        asserts::report_own()
    }
}

//! Reads and writes of a buffer's bytes by the jar. Each is atomic: threads that write different bytes lose nothing.

use std::ops::Range;
use std::slice;

use super::{Buffer, DType, Layout, Tensor, escapes};
use crate::error::{Error, Result};
use crate::{invalid, queue};

/// A whole array that is read in bulk gets a host side up to this size. Faulting in the pages of a larger one would
/// cost more than its download.
const MAX_KEPT_BYTES: usize = 64 << 10;

/// What is likely to follow an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// More of the kind, element by element. The whole storage comes to the host, where those are cheap.
    Element,
    /// An op. Only the bytes in question move.
    Bulk,
}

impl Buffer {
    /// Lends `body` the current bytes from `offset` on. Waits for the GPU, unless the host has them.
    pub fn read<T>(&self, offset: usize, bytes: usize, access: Access, body: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
        let (storage, range) = (&self.storage, self.range(offset, bytes)?);
        if range.is_empty() {
            return body(&[]);
        }
        storage.note_value_used();
        let mut host = storage.lock_host_side();
        let is_whole = bytes == storage.bytes();
        if access == Access::Bulk && !storage.is_host_fresh() && !(is_whole && bytes <= MAX_KEPT_BYTES) {
            let staged =
                queue::download_staged(storage.device(), storage.device_range()?.part(range.start, bytes), &body);
            // A bad index is reported once, whether or not this thread's own op met it.
            let checked = if matches!(staged, Ok(None)) { Ok(()) } else { storage.check_watch() };
            if let Some(result) = staged.and_then(|staged| checked.map(|()| staged))? {
                return Ok(result);
            }
        }
        if access == Access::Element || is_whole || storage.is_host_fresh() {
            storage.download(&mut host)?;
            // SAFETY: the range is within the host side, which the lock keeps.
            return body(unsafe {
                slice::from_raw_parts((storage.host_address() as *const u8).add(range.start), bytes)
            });
        }
        let mut part = Vec::new();
        part.try_reserve_exact(bytes)
            .map_err(|_| Error::OutOfMemory(format!("the host has no room for {bytes} bytes")))?;
        part.resize(bytes, 0);
        let source = storage.device_range()?.part(range.start, bytes);
        queue::download(storage.device(), source, &mut part).and(storage.check_watch())?;
        body(&part)
    }

    /// Replaces the bytes from `offset` on. `fill` writes the part of the new ones that starts at an offset.
    pub fn write(
        &self,
        offset: usize,
        bytes: usize,
        access: Access,
        fill: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let (storage, range) = (&self.storage, self.range(offset, bytes)?);
        if range.is_empty() {
            return Ok(());
        }
        storage.note_write_by_host();
        let mut host = storage.lock_host_side();
        // Stock code that has the device address will declare the device side fresh, whatever the host side holds.
        if !storage.is_on_loan() {
            if access == Access::Element {
                storage.download(&mut host)?;
            }
            let write_on_host = || {
                if !storage.is_host_fresh() {
                    return Ok(false);
                }
                let start = storage.host_address() as *mut u8;
                // SAFETY: the range is within the host side, which the lock keeps.
                fill(0, unsafe { slice::from_raw_parts_mut(start.add(range.start), bytes) })?;
                Ok(storage.try_mark_host_written())
            };
            // An op that writes to an exposed storage also overwrites the gaps between its elements on the host.
            let is_done = if storage.is_host_exposed() { storage.with_queue(write_on_host) } else { write_on_host() };
            if is_done? {
                return Ok(());
            }
        }
        self.write_on_device(offset, bytes, fill)
    }

    fn write_on_device(
        &self,
        offset: usize,
        bytes: usize,
        fill: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let target = self.elements(offset, DType::U8, bytes)?;
        self.storage.with_queue(|| {
            let uploaded = target.overwrite_with(|queue, range| queue.upload_with(range, fill));
            uploaded.and(escapes::write_back())
        })
    }

    /// A vector that starts `offset` bytes into the buffer.
    pub fn elements(&self, offset: usize, dtype: DType, length: usize) -> Result<Tensor> {
        Tensor::from_buffer(Some(&self.shifted_by(offset)), Layout::new(dtype, &[length]))
    }

    /// Counted from the start of the storage.
    fn range(&self, offset: usize, bytes: usize) -> Result<Range<usize>> {
        let (start, length) = (self.offset.saturating_add(offset), self.storage.bytes());
        let range = Some(start..start.saturating_add(bytes)).filter(|range| range.end <= length);
        range.ok_or_else(|| invalid!("cannot access {bytes} bytes from byte {start} of a buffer of {length}"))
    }
}

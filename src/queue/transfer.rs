//! Waits, and the raw copies that ND4J asks for.

use std::slice;
use std::time::Instant;

use super::peer::{self, PeerCopy};
use super::replay::{entries, tape};
use super::scope::Shared;
use super::staging::PinnedBuffer;
use super::submit::Submitter;
use super::{Access, AddressRange, Map, Queue, View, asserts, download, profile, scope};
use crate::cuda::driver::CuEvent;
use crate::device::counters::Counter;
use crate::device::{self, Address, Device, regions};
use crate::ensure;
use crate::error::Result;

/// Submits every command, and waits for the GPU.
pub fn synchronize(device: &'static Device) -> Result<()> {
    let shared = scope(device, |queue| {
        Submitter::new(queue.shared, &mut queue.state()).submit_all();
        Ok(queue.shared)
    })?;
    shared.wait_for_all()
}

impl Shared {
    /// Waits for all submitted work, and reports what went wrong in it.
    pub fn wait_for_all(&self) -> Result<()> {
        let waited = self.with_event(|buffer| self.wait(buffer));
        self.stream.report_failure().and(waited)?;
        asserts::report_own()
    }

    pub(super) fn wait(&self, buffer: &PinnedBuffer) -> Result<()> {
        self.stream.record(buffer.event)?;
        self.wait_for(buffer.event)?;
        asserts::mark_finished(self.device.id);
        Ok(())
    }

    pub(super) fn wait_for(&self, event: CuEvent) -> Result<()> {
        Counter::Waits.add();
        let start = Instant::now();
        self.device.context.wait_for(event)?;
        profile::note_wait(start);
        Ok(())
    }

    /// Lends a buffer, for the sake of its event.
    pub(super) fn with_event(&self, body: impl FnOnce(&PinnedBuffer) -> Result<()>) -> Result<()> {
        let buffer = self.download_buffers.take_small(&self.device.context)?;
        let outcome = body(&buffer);
        self.download_buffers.give_back(buffer);
        outcome
    }
}

impl Queue {
    /// Copies between two ranges of the same length on this device.
    pub fn copy(&self, target: AddressRange, source: AddressRange) -> Result<()> {
        assert_eq!(source.len(), target.len(), "a copy's ends differ in length");
        let _taped = entries::copy(target, source);
        // As a map of words, it can be fused or dropped.
        let words = View::of_words(source).zip(View::of_words(target));
        if let Some((source, target)) = words.filter(|_| !target.overlaps(source)) {
            return self.map(Map::copy(source, target), false);
        }
        let driver = self.device.context.driver;
        // SAFETY: both ranges are the device's, and the copy touches no others.
        unsafe {
            let copy = |stream| driver.cuMemcpyAsync(target.start(), source.start(), source.len(), stream);
            self.call_now(&[Access::read(source), Access::overwrite(target)], copy)
        }
    }
}

/// The device that owns some bytes, or `None` for host memory.
///
/// # Safety
/// Device memory must stay allocated for as long as the range is used.
unsafe fn locate(address: Address, bytes: usize) -> Result<Option<(&'static Device, AddressRange)>> {
    ensure!(address != 0, "cannot access {bytes} bytes at a null address: was the array closed?");
    let Some(region) = regions::find(address) else { return Ok(None) };
    let room = region.end - address;
    ensure!(bytes as u64 <= room, "cannot access {bytes} bytes at {address:#x}: its allocation ends after {room}");
    if region.is_mapped() {
        return Ok(None);
    }
    // SAFETY: the bytes are in one of our allocations, and the caller vouches that it stays.
    Ok(Some((device::get(region.device)?, unsafe { AddressRange::new(address, bytes) })))
}

/// Copies between any two kinds of memory. The source is consumed, and a host target is complete, on return.
///
/// # Safety
/// Each address must hold this many bytes, on the host or on a device.
pub unsafe fn copy(target: Address, source: Address, bytes: usize) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe { copy_all(&[(target, source, bytes)]) }
}

/// Like [`copy`] for each target, source and length, but those between devices run at the same time.
///
/// # Safety
/// As for [`copy`].
pub unsafe fn copy_all(copies: &[(Address, Address, usize)]) -> Result<()> {
    let mut between_devices = Vec::new();
    for &(target, source, bytes) in copies {
        // SAFETY: passed on to the caller.
        between_devices.extend(unsafe { copy_unless_between_devices(target, source, bytes) }?);
    }
    peer::copy_all(between_devices)
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_unless_between_devices(target: Address, source: Address, bytes: usize) -> Result<Option<PeerCopy>> {
    if bytes == 0 || target == source {
        return Ok(None);
    }
    // SAFETY: by the caller's promise, what is not on a device is host memory of this length.
    unsafe {
        match (locate(target, bytes)?, locate(source, bytes)?) {
            (None, None) => std::ptr::copy(source as *const u8, target as *mut u8, bytes),
            (Some((to, target)), None) => {
                scope(to, |queue| queue.upload(target, slice::from_raw_parts(source as _, bytes)))?
            }
            (None, Some((from, source))) => {
                tape::note_host_read(source);
                download(from, source, slice::from_raw_parts_mut(target as _, bytes))?
            }
            (Some((to, target)), Some((from, source))) if to.id == from.id => {
                scope(to, |queue| queue.copy(target, source))?
            }
            (Some((to, target)), Some((from, source))) => {
                tape::refuse("uses an array on another device");
                return Ok(Some(PeerCopy { to, target, from, source }));
            }
        }
    }
    Ok(None)
}

/// Sets every byte of either kind of memory.
///
/// # Safety
/// The address must hold this many bytes, on the host or on a device.
pub unsafe fn fill(target: Address, value: u8, bytes: usize) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    // SAFETY: by the caller's promise, what is not on a device is host memory of this length.
    unsafe {
        match locate(target, bytes)? {
            Some((device, target)) => scope(device, |queue| queue.fill(target, value))?,
            None => std::ptr::write_bytes(target as *mut u8, value, bytes),
        }
    }
    Ok(())
}

//! The memory behind an array and all its views: a device side, perhaps a host side, and which of them is fresh.
//!
//! There are two locks, always taken in this order: the storage's host lock, and then its device's. An op holds the
//! device's, so it never waits for a host lock. The host side changes or goes only under both, so either keeps it.

use std::ops::Range;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::{Mutex, MutexGuard};

use super::deferral::Deferral;
use super::escapes::Escapes;
use super::freshness::Freshness;
use super::recording::Birth;
use super::{Table, constants, shape_info, tad};
use crate::device::host_blocks::{self, HostBlock};
use crate::device::{self, Address, Device, regions};
use crate::error::Result;
use crate::queue::asserts::DeviceAssert;
use crate::queue::replay::tape;
use crate::queue::{self, AddressRange, Mode, Queue, dry_run, watch};
use crate::{ensure, invalid};

/// The block that holds the host side, unless there is none or it is the program's memory.
pub(super) type HostLock<'a> = MutexGuard<'a, Option<Arc<HostBlock>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum StorageKind {
    Array,
    /// A shape info, a TAD table or a constant. It exists on the host alone, and its device address is a token.
    HostConstant,
    /// Made in a dry run. It has no memory.
    Meta,
}

/// Java asks for addresses and freshness dozens of times per op, so those are atomics.
pub struct Storage {
    kind: StorageKind,
    device: &'static Device,
    /// Whether the device side is really host memory, as in a `HOST_ONLY` workspace.
    pub is_mapped: bool,
    /// What to add to the device side's address for the GPU's own, as in [`regions::Kind::Mapped`].
    alias_offset: u64,
    bytes: AtomicUsize,
    device_side: AtomicU64,
    host_side: AtomicU64,
    freshness: Freshness,
    pub(super) escapes: Escapes,
    pub(super) birth: Birth,
    pub(super) deferral: Deferral,
    owns_device_side: AtomicBool,
    /// Shared with a workspace if the host side is part of its block, which then outlives the workspace.
    host_block: Mutex<Option<Arc<HostBlock>>>,
    /// Keeps the shape info or the TAD offsets that a host constant lies over.
    _table: Option<Arc<dyn Table>>,
    /// The last launch that wrote here and could have met a bad index.
    assert: Mutex<Option<Arc<DeviceAssert>>>,
}

impl Storage {
    fn new(kind: StorageKind, device: &'static Device, bytes: usize, host: Address, device_side: Address) -> Self {
        Self {
            kind,
            device,
            is_mapped: false,
            alias_offset: 0,
            bytes: bytes.into(),
            device_side: device_side.into(),
            host_side: host.into(),
            freshness: if kind == StorageKind::HostConstant { Freshness::on_both() } else { Freshness::on_device() },
            escapes: Escapes::default(),
            birth: Birth::new(),
            deferral: Deferral::default(),
            owns_device_side: false.into(),
            host_block: Mutex::default(),
            _table: (kind == StorageKind::HostConstant).then(|| table_at(host)).flatten(),
            assert: Mutex::default(),
        }
    }

    /// Uninitialised memory on this thread's device.
    pub fn allocate(bytes: usize) -> Result<Arc<Self>> {
        let device = device::current()?;
        if dry_run::is_active() {
            return Ok(Arc::new(Self::new(StorageKind::Meta, device, bytes, 0, 0)));
        }
        let block = queue::allocate(device, bytes)?;
        watch::note_scratch(block);
        let storage = Self::new(StorageKind::Array, device, bytes, 0, block.start());
        storage.owns_device_side.store(true, Relaxed);
        storage.note_birth();
        Ok(Arc::new(storage))
    }

    /// Borrows memory, as arrays in a workspace do.
    ///
    /// # Safety
    /// Each address must be 0, or hold `bytes` for as long as the storage is used.
    pub unsafe fn borrow(bytes: usize, host: Address, device_side: Address) -> Result<Arc<Self>> {
        let current = device::current()?;
        let region = regions::find(device_side);
        let mut storage = match region {
            Some(region) => Self::new(StorageKind::Array, device::get(region.device)?, bytes, host, device_side),
            None if host != 0 && host == device_side => {
                Self::new(StorageKind::HostConstant, current, bytes, host, host)
            }
            None if device_side == 0 && bytes > 0 => {
                let storage = Self::allocate(bytes)?;
                storage.host_side.store(host, Release);
                storage.mark_host_written();
                return Ok(storage);
            }
            None => {
                host_blocks::map(device_side, current)?;
                Self::new(StorageKind::Array, current, bytes, host, device_side)
            }
        };
        storage.is_mapped = storage.kind == StorageKind::Array && region.is_none_or(regions::Region::is_mapped);
        if storage.is_mapped
            && let Some(regions::Kind::Mapped { alias_offset }) = regions::find(device_side).map(|region| region.kind)
        {
            storage.alias_offset = alias_offset;
        }
        Ok(Arc::new(storage))
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Acquire)
    }

    /// 0 while there is none.
    pub fn host_address(&self) -> Address {
        self.host_side.load(Acquire)
    }

    /// 0 once closed, and while the contents are [deferred](super::deferral).
    pub fn device_address(&self) -> Address {
        self.device_side.load(Acquire)
    }

    pub fn is_host_constant(&self) -> bool {
        self.kind == StorageKind::HostConstant
    }

    /// Whether it is an array whose device side belongs to this device.
    pub fn is_on(&self, device: usize) -> bool {
        self.kind == StorageKind::Array && self.device.id == device
    }

    pub fn is_meta(&self) -> bool {
        self.kind == StorageKind::Meta
    }

    pub fn is_host_fresh(&self) -> bool {
        self.freshness.is_host_fresh()
    }

    pub fn is_device_fresh(&self) -> bool {
        self.freshness.is_device_fresh()
    }

    /// Changes with every write that the library sees.
    pub fn writes(&self) -> u64 {
        self.freshness.writes()
    }

    pub(super) fn mark_host_written(&self) {
        // With no host side there is nothing to upload later, so the device side must stay the truth.
        if self.host_address() != 0 && self.kind == StorageKind::Array {
            self.freshness.mark_host_written();
        }
    }

    /// For bytes that were stored while the host side was fresh. Returns false if an op has written since.
    pub(super) fn try_mark_host_written(&self) -> bool {
        self.kind != StorageKind::Array || self.freshness.try_mark_host_written()
    }

    /// Returns whether the device side was stale.
    pub(super) fn mark_device_written(&self) -> bool {
        self.kind == StorageKind::Array && self.freshness.mark_device_written()
    }

    /// Java's word that it has made the host side equal to the device side.
    pub fn declare_host_fresh(&self) {
        if self.host_address() != 0 {
            self.freshness.mark_host_fresh();
        }
    }

    /// Ties a launch's fault to this memory, so that whichever thread reads it gets the error.
    pub fn attach(&self, assert: Arc<DeviceAssert>) {
        *self.assert.lock() = Some(assert);
    }

    pub(super) fn check_watch(&self) -> Result<()> {
        self.assert.lock().take().map_or(Ok(()), |assert| assert.check())
    }

    pub(super) fn lock_host_side(&self) -> HostLock<'_> {
        self.host_block.lock()
    }

    pub fn ensure_host_side(&self) -> Result<()> {
        self.allocate_host_side(&mut self.lock_host_side())
    }

    fn allocate_host_side(&self, host: &mut HostLock) -> Result<()> {
        if self.host_address() == 0 {
            self.host_side.store(host.insert(HostBlock::new(self.bytes())?.into()).address(), Release);
        }
        Ok(())
    }

    /// Takes the memory at `address` as the host side, unless there is one already. With 0, it allocates.
    ///
    /// # Safety
    /// `address` must be 0, or in a workspace's block, or hold the storage's bytes for as long as it is used.
    pub unsafe fn offer_host_side(&self, address: Address) -> Result<()> {
        let mut host = self.lock_host_side();
        if self.host_address() == 0 && address != 0 {
            *host = host_blocks::find(address);
            self.host_side.store(address, Release);
        }
        self.allocate_host_side(&mut host)
    }

    /// Replaces the host side. Memory that is too short is not taken: tensors have been checked against the length.
    ///
    /// # Safety
    /// `address` must be in a workspace's block, or hold `bytes` for as long as the storage is used.
    pub unsafe fn borrow_host_side(&self, address: Address, bytes: usize) -> Result<()> {
        let mut host = self.lock_host_side();
        if bytes < self.bytes() || address == 0 || address == self.host_address() {
            return self.allocate_host_side(&mut host);
        }
        let mut replace = || {
            self.host_side.store(address, Release);
            *host = host_blocks::find(address);
            Ok(())
        };
        // An op may be reading the old one.
        if self.host_address() == 0 { replace() } else { self.with_queue(replace) }
    }

    /// Runs `body` while no op of another thread can be using the storage.
    pub(super) fn with_queue<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        queue::scope(self.device, |_| body())
    }

    /// # Safety
    /// `address` must be device memory that holds `bytes` for as long as the storage is used.
    pub unsafe fn borrow_device_side(&self, address: Address, bytes: usize) -> Result<()> {
        let _host = self.lock_host_side();
        ensure!(bytes >= self.bytes(), "a buffer of {} bytes cannot move to {bytes} bytes of memory", self.bytes());
        if address == self.device_address() {
            Ok(())
        } else {
            self.with_queue(|| self.replace_device_side(address, false))
        }
    }

    /// Makes the host side fresh. This is the one place where ND4J waits for the GPU.
    pub fn sync_to_host(self: &Arc<Self>) -> Result<()> {
        self.note_value_used();
        if self.is_host_fresh() || self.bytes() == 0 { Ok(()) } else { self.download(&mut self.lock_host_side()) }
    }

    /// Gives the host side the bytes of a moment ago. It is fresh afterwards, unless an op has written meanwhile.
    pub(super) fn download(&self, host: &mut HostLock) -> Result<()> {
        let Some(before) = self.freshness.start_download() else { return Ok(()) };
        self.allocate_host_side(host)?;
        self.download_range(0..self.bytes())?;
        self.freshness.finish_download(before);
        Ok(())
    }

    /// The caller holds one of the locks, and has made sure of a host side.
    pub(super) fn download_range(&self, range: Range<usize>) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let source = self.device_range()?.part(range.start, range.len());
        let host = self.host_address() as *mut u8;
        // SAFETY: the range is within the host side, and the lock keeps that from being freed.
        let target = unsafe { slice::from_raw_parts_mut(host.add(range.start), range.len()) };
        queue::download(self.device, source, target).and(self.check_watch())
    }

    /// The caller holds the device's lock, and has made sure of a host side.
    pub(super) fn upload_range(&self, range: Range<usize>) -> Result<()> {
        self.preserve(range.clone())?;
        // A replay uploads what an outside array holds then.
        let _untaped = self.is_outside().then(tape::pause);
        let (start, target) = (range.start as u64, self.open_device_address()?);
        // SAFETY: the range is within both sides, and the lock keeps them from being freed.
        watch::unwatched(|| unsafe { queue::copy(target + start, self.host_address() + start, range.len()) })
    }

    pub fn sync_to_device(&self) -> Result<()> {
        if self.is_device_fresh() {
            return Ok(());
        }
        self.with_queue(|| {
            if !self.stays_exposed() {
                self.upload_if(self.freshness.mark_device_fresh())
            } else if self.has_window() {
                // The running op has uploaded what it uses, and may have written there since.
                Ok(())
            } else {
                self.upload_range(0..self.bytes())
            }
        })
    }

    /// Gets `span` of the device side ready for a command on the storage's own device, and returns its addresses. The
    /// op must end with [`super::escapes::write_back`].
    #[inline]
    pub fn access(self: &Arc<Self>, queue: &Queue, span: Range<usize>, mode: Mode) -> Result<AddressRange> {
        let range = self.device_range()?.part(span.start, span.len());
        ensure!(range.len() == span.len(), "the buffer under an operand has shrunk");
        self.note_use();
        self.prepare_device_side(span, mode != Mode::Read)?;
        if self.is_mapped || self.is_escaped() {
            queue.hand_over_at_end(range, self.is_mapped);
        }
        Ok(range)
    }

    /// Makes `span` of the device side current, for an op that reads it and perhaps writes to it.
    fn prepare_device_side(self: &Arc<Self>, span: Range<usize>, is_written: bool) -> Result<()> {
        if is_written {
            self.preserve(span.clone())?;
        }
        if self.stays_exposed() {
            return self.open_window(span, is_written);
        }
        self.upload_if(if is_written { self.mark_device_written() } else { self.freshness.mark_device_fresh() })
    }

    /// The state changes before the upload: [`Freshness`] says why.
    fn upload_if(&self, was_stale: bool) -> Result<()> {
        if !was_stale {
            return Ok(());
        }
        self.upload_range(0..self.bytes()).inspect_err(|_| self.mark_host_written())
    }

    pub(super) fn open_device_address(&self) -> Result<Address> {
        self.settle()?;
        let address = self.device_address();
        ensure!(address != 0, "the array was closed, and its memory is gone");
        Ok(address)
    }

    /// The whole device side, as the GPU sees it.
    pub(super) fn device_range(&self) -> Result<AddressRange> {
        // SAFETY: an open storage has this many bytes there. Closing it takes the queue, so no op is under way then.
        Ok(unsafe { AddressRange::new(self.open_device_address()?.wrapping_add(self.alias_offset), self.bytes()) })
    }

    /// Whether the device side is someone else's, as in a workspace.
    pub fn is_borrowed(&self) -> bool {
        !self.owns_device_side.load(Relaxed)
    }

    /// Grows both sides, keeping the contents.
    pub fn grow(&self, bytes: usize) -> Result<()> {
        self.grow_locked(&mut self.lock_host_side(), bytes)
    }

    fn grow_locked(&self, host: &mut HostLock, bytes: usize) -> Result<()> {
        let old_bytes = self.bytes();
        if bytes <= old_bytes {
            return Ok(());
        }
        ensure!(self.kind == StorageKind::Array, "a constant buffer cannot grow");
        let block = (self.host_address() != 0).then(|| HostBlock::new(bytes)).transpose()?;
        queue::scope(self.device, |queue| {
            self.settle()?;
            self.preserve(0..old_bytes)?;
            let grown = queue.allocate(bytes)?;
            queue.fill(grown, 0)?;
            // SAFETY: both device sides, and both host sides, hold at least the old length.
            unsafe {
                queue::copy(grown.start(), self.device_address(), old_bytes)?;
                if let Some(block) = block {
                    queue::copy(block.address(), self.host_address(), old_bytes)?;
                    self.host_side.store(host.insert(block.into()).address(), Release);
                }
            }
            self.bytes.store(bytes, Release);
            self.replace_device_side(grown.start(), true)
        })
    }

    /// Replaces the contents from within an op, and leaves both sides fresh. The storage grows if it must.
    pub(super) fn replace_contents(&self, contents: &[u8]) -> Result<()> {
        // Waiting here would break the order of the locks.
        let taken = || invalid!("another thread is reading the array that the op is to replace");
        let mut host = self.host_block.try_lock().ok_or_else(taken)?;
        self.grow_locked(&mut host, contents.len())?;
        self.allocate_host_side(&mut host)?;
        // SAFETY: the host side is at least this long, and the lock keeps it.
        unsafe { std::ptr::copy(contents.as_ptr(), self.host_address() as *mut u8, contents.len()) };
        self.mark_host_written();
        self.sync_to_device()
    }

    /// Frees what the storage owns now, for all its views.
    pub fn close(&self) -> Result<()> {
        if self.kind != StorageKind::Array {
            return Ok(());
        }
        let mut host = self.lock_host_side();
        self.with_queue(|| {
            self.mark_device_written();
            self.host_side.store(0, Release);
            // The program's views of the host side must not dangle.
            if !self.escapes.end_host_exposure() {
                *host = None;
            }
            self.replace_device_side(0, false)
        })
    }

    fn replace_device_side(&self, address: Address, owned: bool) -> Result<()> {
        if let Some(history) = self.deferral.reset() {
            let heir = Self::new(StorageKind::Array, self.device, self.bytes(), 0, 0);
            heir.take_memory_of(self);
            history.pass_to(heir.into());
        }
        self.swap_device_side(address, owned)
    }

    pub(super) fn give_back_memory(&self) -> Result<()> {
        self.swap_device_side(0, false)
    }

    /// For a storage that has no device side, from one that owns its own.
    pub(super) fn take_memory_of(&self, other: &Self) {
        self.owns_device_side.store(other.owns_device_side.swap(false, AcqRel), Release);
        self.device_side.store(other.device_side.swap(0, AcqRel), Release);
    }

    fn swap_device_side(&self, address: Address, owned: bool) -> Result<()> {
        let old = self.device_side.swap(address, AcqRel);
        // SAFETY: no view can reach the old address any more.
        if self.owns_device_side.swap(owned, AcqRel) { unsafe { queue::release(self.device, old) } } else { Ok(()) }
    }
}

fn table_at(address: Address) -> Option<Arc<dyn Table>> {
    let shape = shape_info::INTERNED.find(address).map(|table| table as _);
    shape.or_else(|| tad::INTERNED.find(address).map(|table| table as _))
}

impl Drop for Storage {
    fn drop(&mut self) {
        if self.is_host_constant() {
            constants::release(self.host_address());
        } else if let Err(error) = self.replace_device_side(0, false) {
            // A free fails only on a broken device, which the next op reports.
            tracing::debug!("freeing an array failed: {error}");
        }
    }
}

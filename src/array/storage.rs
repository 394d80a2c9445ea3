//! The memory behind an array and all its views: a device side, perhaps a host side, and which of them is fresh.

use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use super::constants;
use crate::device::asserts::DeviceAssert;
use crate::device::host_blocks::{self, HostBlock};
use crate::device::{self, Address, Device, Queue, dry_run, regions};
use crate::ensure;
use crate::error::Result;

const HOST_FRESH: u64 = 1;
const DEVICE_FRESH: u64 = 2;
/// The bits above the two flags count writes, so that a download can tell that one overtook it.
const WRITE: u64 = 4;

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
    pub(super) is_mapped: bool,
    bytes: AtomicUsize,
    device_side: AtomicU64,
    host_side: AtomicU64,
    freshness: AtomicU64,
    owns_device_side: AtomicBool,
    /// The host side if we own it. The lock also keeps the host side alive through a download.
    host_block: Mutex<Option<HostBlock>>,
    /// The last launch that wrote here and could have met a bad index.
    assert: Mutex<Option<Arc<DeviceAssert>>>,
}

impl Storage {
    fn new(kind: StorageKind, device: &'static Device, bytes: usize, host: Address, device_side: Address) -> Self {
        Self {
            kind,
            device,
            is_mapped: false,
            bytes: bytes.into(),
            device_side: device_side.into(),
            host_side: host.into(),
            freshness: if kind == StorageKind::HostConstant { HOST_FRESH | DEVICE_FRESH } else { DEVICE_FRESH }.into(),
            owns_device_side: false.into(),
            host_block: Mutex::default(),
            assert: Mutex::default(),
        }
    }

    /// Uninitialised memory on this thread's device.
    pub fn allocate(bytes: usize) -> Result<Arc<Self>> {
        let device = device::current()?;
        if dry_run::is_active() {
            return Ok(Arc::new(Self::new(StorageKind::Meta, device, bytes, 0, 0)));
        }
        let storage = Self::new(StorageKind::Array, device, bytes, 0, device.queue()?.allocate(bytes)?);
        storage.owns_device_side.store(true, Relaxed);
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
        storage.is_mapped = storage.kind == StorageKind::Array && region.is_none_or(|region| region.is_mapped);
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

    /// 0 once closed.
    pub fn device_address(&self) -> Address {
        self.device_side.load(Acquire)
    }

    pub fn is_host_constant(&self) -> bool {
        self.kind == StorageKind::HostConstant
    }

    pub(super) fn is_meta(&self) -> bool {
        self.kind == StorageKind::Meta
    }

    pub fn is_host_fresh(&self) -> bool {
        self.freshness.load(Acquire) & HOST_FRESH != 0
    }

    pub fn is_device_fresh(&self) -> bool {
        self.freshness.load(Acquire) & DEVICE_FRESH != 0
    }

    /// Changes with every write.
    pub(super) fn writes(&self) -> u64 {
        self.freshness.load(Acquire) / WRITE
    }

    pub fn mark_host_written(&self) {
        // With no host side there is nothing to upload later, so the device side must stay the truth.
        if self.host_address() != 0 {
            self.mark_written(HOST_FRESH);
        }
    }

    pub fn mark_device_written(&self) {
        self.mark_written(DEVICE_FRESH);
    }

    fn mark_written(&self, side: u64) {
        if self.kind == StorageKind::Array {
            let _ = self.freshness.fetch_update(AcqRel, Acquire, |old| Some((old & !(WRITE - 1)) + WRITE + side));
        }
    }

    /// Java's word that it has made the host side equal to the device side.
    pub fn declare_host_fresh(&self) {
        if self.host_address() != 0 {
            self.freshness.fetch_or(HOST_FRESH, AcqRel);
        }
    }

    pub fn declare_device_fresh(&self) {
        self.freshness.fetch_or(DEVICE_FRESH, AcqRel);
    }

    /// Ties a launch's fault to this memory, so that whichever thread reads it gets the error.
    pub fn attach(&self, assert: Arc<DeviceAssert>) {
        *self.assert.lock() = Some(assert);
    }

    pub(super) fn check_watch(&self) -> Result<()> {
        self.assert.lock().take().map_or(Ok(()), |assert| assert.check())
    }

    pub fn ensure_host_side(&self) -> Result<()> {
        let mut block = self.host_block.lock();
        if self.host_address() == 0 {
            self.host_side.store(block.insert(HostBlock::new(self.bytes())?).address(), Release);
        }
        Ok(())
    }

    /// # Safety
    /// `address` must hold `bytes` for as long as the storage is used.
    pub unsafe fn borrow_host_side(&self, address: Address, bytes: usize) {
        let mut block = self.host_block.lock();
        self.bytes.fetch_min(bytes, AcqRel);
        if self.host_side.swap(address, AcqRel) != address {
            *block = None;
        }
    }

    /// # Safety
    /// `address` must be device memory that holds `bytes` for as long as the storage is used.
    pub unsafe fn borrow_device_side(&self, address: Address, bytes: usize) -> Result<()> {
        self.bytes.store(bytes, Release);
        if address == self.device_address() { Ok(()) } else { self.replace_device_side(address, false) }
    }

    /// Makes the host side fresh. This is the one place where ND4J waits for the GPU.
    pub fn sync_to_host(&self) -> Result<()> {
        if self.is_host_fresh() || self.bytes() == 0 {
            return Ok(());
        }
        self.ensure_host_side()?;
        let _download = self.host_block.lock();
        let before = self.freshness.load(Acquire);
        if before & HOST_FRESH != 0 {
            return Ok(());
        }
        let (source, host) = (self.open_device_address()?, self.host_address());
        // SAFETY: the host side holds this many bytes, and the lock keeps it from being freed.
        let downloaded = self.device.download(source, unsafe { slice::from_raw_parts_mut(host as _, self.bytes()) });
        downloaded.and(self.check_watch())?;
        let _ = self.freshness.compare_exchange(before, before | HOST_FRESH, AcqRel, Acquire);
        Ok(())
    }

    pub fn sync_to_device(&self) -> Result<()> {
        if self.is_device_fresh() { Ok(()) } else { self.upload_if_stale(&self.device.queue()?) }
    }

    pub(super) fn upload_if_stale(&self, _held: &Queue) -> Result<()> {
        if !self.is_device_fresh() {
            let target = self.open_device_address()?;
            // SAFETY: a stale device side implies a host side of this length. `close` needs the queue to free it.
            unsafe { device::copy(target, self.host_address(), self.bytes())? };
            self.declare_device_fresh();
        }
        Ok(())
    }

    pub(super) fn open_device_address(&self) -> Result<Address> {
        let address = self.device_address();
        ensure!(address != 0, "the array was closed, and its memory is gone");
        Ok(address)
    }

    /// Grows both sides, keeping the contents.
    pub fn grow(&self, bytes: usize) -> Result<()> {
        let old_bytes = self.bytes();
        if bytes <= old_bytes {
            return Ok(());
        }
        ensure!(self.kind == StorageKind::Array, "a constant buffer cannot grow");
        let mut block = self.host_block.lock();
        let queue = self.device.queue()?;
        let host = (self.host_address() != 0).then(|| HostBlock::new(bytes)).transpose()?;
        let grown = queue.allocate(bytes)?;
        queue.fill(grown, 0, bytes);
        // SAFETY: both device sides, and both host sides, hold at least the old length.
        unsafe {
            device::copy(grown, self.device_address(), old_bytes)?;
            if let Some(host) = host {
                device::copy(host.address(), self.host_address(), old_bytes)?;
                self.host_side.store(block.insert(host).address(), Release);
            }
        }
        self.bytes.store(bytes, Release);
        self.replace_device_side(grown, true)
    }

    /// Frees what the storage owns now, for all its views.
    pub fn close(&self) -> Result<()> {
        if self.kind != StorageKind::Array {
            return Ok(());
        }
        let mut block = self.host_block.lock();
        // No op may be using the memory.
        let _queue = self.device.queue()?;
        self.mark_device_written();
        self.host_side.store(0, Release);
        *block = None;
        self.replace_device_side(0, false)
    }

    fn replace_device_side(&self, address: Address, owned: bool) -> Result<()> {
        let old = self.device_side.swap(address, AcqRel);
        if self.owns_device_side.swap(owned, AcqRel) { self.device.release(old) } else { Ok(()) }
    }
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

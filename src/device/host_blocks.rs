//! The host blocks of ND4J's workspaces.
//!
//! They are unpinned and lazily committed, since most are never touched. A `HOST_ONLY` workspace uses its block as
//! device memory, and only then is the block pinned. Java writes to such a block directly, so an op that touches it
//! waits, and nothing about it is held back.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::BTreeMap;
use std::ptr::NonNull;

use parking_lot::Mutex;

use super::budget::HOST;
use super::{Address, Device, regions};
use crate::cuda::driver::HOST_PORTABLE_MAPPED;
use crate::error::{Error, Result};

/// Zeroed host memory whose address never changes.
pub struct HostBlock {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the block owns its memory and hands out only its address.
unsafe impl Send for HostBlock {}

impl HostBlock {
    pub fn new(bytes: usize) -> Result<Self> {
        let refused = || Error::OutOfMemory(format!("the host has no room for {bytes} more bytes"));
        // Up to this alignment, the system allocator leaves large zeroed blocks uncommitted.
        let layout = Layout::from_size_align(bytes.max(16), 16).map_err(|_| refused())?;
        HOST.check(layout.size())?;
        // SAFETY: the layout's size is not zero.
        let start = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or_else(refused)?;
        HOST.add(layout.size());
        Ok(Self { start, layout })
    }

    pub fn address(&self) -> Address {
        self.start.as_ptr() as Address
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        HOST.subtract(self.layout.size());
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}

static BLOCKS: Mutex<BTreeMap<Address, HostBlock>> = Mutex::new(BTreeMap::new());

pub fn allocate(bytes: usize) -> Result<Address> {
    let block = HostBlock::new(bytes)?;
    let address = block.address();
    BLOCKS.lock().insert(address, block);
    Ok(address)
}

/// Frees a block from [`allocate`]. Other addresses are ignored.
pub fn free(address: Address) -> Result<()> {
    let Some(_freed_last) = BLOCKS.lock().remove(&address) else { return Ok(()) };
    if let Some(region) = regions::remove(address) {
        let device = super::get(region.device)?;
        device.synchronize()?;
        // SAFETY: `map` registered the block, and the work that used it has finished.
        unsafe { device.stream.driver.cuMemHostUnregister(address)? };
    }
    Ok(())
}

/// Lets `device` reach the block that holds `address`, if there is one.
pub fn map(address: Address, device: &'static Device) -> Result<()> {
    let blocks = BLOCKS.lock();
    let Some((&start, block)) = blocks.range(..=address).next_back() else { return Ok(()) };
    let bytes = block.layout.size();
    if address - start < bytes as u64 && regions::find(start).is_none() {
        device.stream.enter()?;
        // SAFETY: the block is live, and `free` unregisters it first.
        unsafe { device.stream.driver.cuMemHostRegister(start, bytes, HOST_PORTABLE_MAPPED)? };
        regions::insert(start, bytes, device.id, true);
    }
    Ok(())
}

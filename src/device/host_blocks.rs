//! The host blocks of ND4J's workspaces.
//!
//! They are unpinned and lazily committed, since most are never touched. A `HOST_ONLY` workspace uses its block as
//! device memory, and only then is the block pinned. Java writes to such a block directly, so an op that touches it
//! waits, and nothing about it is held back.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::BTreeMap;
use std::sync::Arc;

use memmap2::MmapMut;
use parking_lot::Mutex;

use super::budget::HOST;
use super::pressure::{Collectable, Level, Pacer};
use super::{Address, Device, regions};
use crate::cuda::driver::{HOST_REGISTER_PORTABLE_MAPPED, query};
use crate::error::{Error, Result};

/// From this size on, a block is mapped. The C allocator would reuse freed memory, and write all its zeros.
const MAPPED_FROM: usize = 256 << 10;

/// The host sides of dropped arrays are garbage too.
/// The host's free memory is not measured. Its garbage is paced as on a card with this much.
const ASSUMED_ROOM: usize = 8 << 30;

static PACER: Pacer = Pacer::new();

struct HostMemory;

impl Collectable for HostMemory {
    fn progress(&self) -> usize {
        HOST.used()
    }

    fn level(&self) -> Result<Level> {
        Ok(Level { used: HOST.used(), room: ASSUMED_ROOM })
    }
}

/// Zeroed host memory whose address never changes.
pub struct HostBlock {
    start: Address,
    layout: Layout,
    /// `None` for a block from the allocator.
    mapping: Option<MmapMut>,
}

impl HostBlock {
    pub fn new(bytes: usize) -> Result<Self> {
        let refused = || Error::OutOfMemory(format!("the host has no room for {bytes} more bytes"));
        let layout = Layout::from_size_align(bytes.max(16), 16).map_err(|_| refused())?;
        PACER.collect_if_due(HOST.used(), &HostMemory)?;
        HOST.check(layout.size())?;
        // A process may have only so many mappings, so the allocator gets its turn if that fails.
        let mut mapping = (bytes >= MAPPED_FROM).then(|| MmapMut::map_anon(bytes).ok()).flatten();
        // SAFETY: the layout's size is not zero.
        let start = mapping.as_mut().map_or_else(|| unsafe { alloc_zeroed(layout) }, |mapping| mapping.as_mut_ptr());
        if start.is_null() {
            return Err(refused());
        }
        HOST.add(layout.size());
        Ok(Self { start: start as Address, layout, mapping })
    }

    pub fn address(&self) -> Address {
        self.start
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        HOST.subtract(self.layout.size());
        if self.mapping.is_none() {
            // SAFETY: allocated in `new` with this layout.
            unsafe { dealloc(self.start as *mut u8, self.layout) }
        }
    }
}

static BLOCKS: Mutex<BTreeMap<Address, Arc<HostBlock>>> = Mutex::new(BTreeMap::new());

pub fn allocate(bytes: usize) -> Result<Address> {
    let block = HostBlock::new(bytes)?;
    let address = block.address();
    BLOCKS.lock().insert(address, block.into());
    Ok(address)
}

/// The block from [`allocate`] that holds `address`. Its memory lasts while the result does, even if it is freed.
pub fn find(address: Address) -> Option<Arc<HostBlock>> {
    let blocks = BLOCKS.lock();
    let (start, block) = blocks.range(..=address).next_back()?;
    (address - start < block.layout.size() as u64).then(|| block.clone())
}

/// Frees a block from [`allocate`]. Other addresses are ignored.
///
/// # Safety
/// Nothing may use the block afterwards.
pub unsafe fn free(address: Address) -> Result<()> {
    let Some(_freed_last) = BLOCKS.lock().remove(&address) else { return Ok(()) };
    if let Some(region) = regions::remove(address) {
        let device = super::get(region.device)?;
        device.enter()?;
        // SAFETY: `map` registered the block, and an op that touches it waits for the GPU.
        unsafe { device.context.driver.cuMemHostUnregister(address)? };
    }
    Ok(())
}

/// Lets `device` reach the block that holds `address`, if there is one.
pub fn map(address: Address, device: &'static Device) -> Result<()> {
    let blocks = BLOCKS.lock();
    let Some((&start, block)) = blocks.range(..=address).next_back() else { return Ok(()) };
    let bytes = block.layout.size();
    if address - start < bytes as u64 && regions::find(start).is_none() {
        device.context.enter()?;
        let driver = device.context.driver;
        // SAFETY: the block is live, `free` unregisters it first, and the alias is written to a live integer.
        let alias = unsafe {
            driver.cuMemHostRegister(start, bytes, HOST_REGISTER_PORTABLE_MAPPED)?;
            query(|alias| driver.cuMemHostGetDevicePointer(alias, start, 0))
                .inspect_err(|_| _ = driver.cuMemHostUnregister(start))?
        };
        regions::insert(start, bytes, device.id, regions::Kind::Mapped { alias_offset: alias.wrapping_sub(start) });
    }
    Ok(())
}

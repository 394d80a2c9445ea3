//! Which addresses are device memory. ND4J passes raw addresses, and the copy kind that it names can be wrong.

use std::collections::BTreeMap;

use parking_lot::RwLock;

use super::Address;

#[derive(Clone, Copy)]
pub struct Region {
    pub device: usize,
    pub end: Address,
    /// Whether it is host memory that the GPU can reach. Java writes to that whenever it likes.
    pub is_mapped: bool,
}

static REGIONS: RwLock<BTreeMap<Address, Region>> = RwLock::new(BTreeMap::new());

pub fn insert(start: Address, bytes: usize, device: usize, is_mapped: bool) {
    REGIONS.write().insert(start, Region { device, end: start + bytes as u64, is_mapped });
}

pub fn remove(start: Address) -> Option<Region> {
    REGIONS.write().remove(&start)
}

pub fn find(address: Address) -> Option<Region> {
    REGIONS.read().range(..=address).next_back().map(|(_, region)| *region).filter(|region| address < region.end)
}

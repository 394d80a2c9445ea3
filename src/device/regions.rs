//! Which addresses are device memory. ND4J passes raw addresses, and the copy kind that it names can be wrong.

use std::collections::BTreeMap;

use parking_lot::RwLock;

use super::Address;

#[derive(Clone, Copy)]
pub struct Region {
    pub device: usize,
    pub end: Address,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Addresses that the queue maps as its work needs them. No other device can reach them.
    Paged,
    /// Host memory that the GPU can reach. Java writes to that whenever it likes. On Windows and under WSL the GPU
    /// sees it at other addresses, which lie this far on, modulo 2^64.
    Mapped {
        alias_offset: u64,
    },
}

impl Region {
    pub fn is_mapped(self) -> bool {
        matches!(self.kind, Kind::Mapped { .. })
    }
}

static REGIONS: RwLock<BTreeMap<Address, Region>> = RwLock::new(BTreeMap::new());

pub fn insert(start: Address, bytes: usize, device: usize, kind: Kind) {
    REGIONS.write().insert(start, Region { device, end: start + bytes as u64, kind });
}

pub fn remove(start: Address) -> Option<Region> {
    REGIONS.write().remove(&start)
}

pub fn find(address: Address) -> Option<Region> {
    REGIONS.read().range(..=address).next_back().map(|(_, region)| *region).filter(|region| address < region.end)
}

//! Tables on the host whose addresses Java is given: shape infos, and the offsets of TADs.
//!
//! Java never says when it has finished with one, but it wraps the address in a data buffer, whose storage keeps the
//! table. Before that, and in a call that outlives the buffer, Java has only the address. So a table that nothing keeps
//! is freed only after a whole [`GENERATION_BYTES`] of new ones have come since it was last seen in use.

use std::hash::Hash;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::device::Address;
use crate::error::Result;

/// About 20,000 shape infos.
const GENERATION_BYTES: usize = 4 << 20;
/// What a table costs besides its words.
const OVERHEAD_BYTES: usize = 128;

pub trait Table: Send + Sync {
    /// Never empty, so that each table has an address of its own.
    fn words(&self) -> &[i64];

    fn address(&self) -> Address {
        self.words().as_ptr() as Address
    }
}

pub struct Interner<Key, T>(Mutex<Tables<Key, T>>);

struct Tables<Key, T> {
    addresses: FxHashMap<Key, Address>,
    /// Each with whether it has been in use since the last sweep.
    by_address: FxHashMap<Address, (Arc<T>, bool)>,
    new_bytes: usize,
}

impl<Key: Eq + Hash, T: Table> Interner<Key, T> {
    pub const fn new() -> Self {
        let addresses = FxHashMap::with_hasher(FxBuildHasher);
        let by_address = FxHashMap::with_hasher(FxBuildHasher);
        Self(Mutex::new(Tables { addresses, by_address, new_bytes: 0 }))
    }

    pub fn get_or_make(&self, key: Key, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let tables = &mut *self.0.lock();
        if let Some(known) = tables.addresses.get(&key).copied().and_then(|address| tables.take_up(address)) {
            return Ok(known);
        }
        // A sweep visits every table, so many live ones make a generation longer.
        if tables.new_bytes >= GENERATION_BYTES.max(tables.by_address.len() * OVERHEAD_BYTES / 4) {
            tables.sweep();
        }
        let table = Arc::new(make()?);
        tables.new_bytes += size_of_val(table.words()) + OVERHEAD_BYTES;
        tables.addresses.insert(key, table.address());
        tables.by_address.insert(table.address(), (table.clone(), true));
        Ok(table)
    }

    pub fn find(&self, address: Address) -> Option<Arc<T>> {
        self.0.lock().take_up(address)
    }
}

impl<Key, T> Tables<Key, T> {
    fn take_up(&mut self, address: Address) -> Option<Arc<T>> {
        let (table, was_used) = self.by_address.get_mut(&address)?;
        *was_used = true;
        Some(table.clone())
    }

    fn sweep(&mut self) {
        self.by_address.retain(|_, (table, was_used)| mem::replace(was_used, Arc::strong_count(table) > 1));
        self.addresses.retain(|_, address| self.by_address.contains_key(address));
        self.new_bytes = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Table for Vec<i64> {
        fn words(&self) -> &[i64] {
            self
        }
    }

    #[test]
    fn a_table_outlives_its_last_user_by_a_generation_and_then_goes() {
        let interner = Interner::<u32, Vec<i64>>::new();
        let whole_generation = |key| interner.get_or_make(key, || Ok(vec![0; GENERATION_BYTES / 8])).unwrap();
        let kept = whole_generation(0);
        (1..10).for_each(|key| _ = whole_generation(key));
        assert!(Arc::ptr_eq(&kept, &whole_generation(0)));
        assert!(interner.0.lock().by_address.len() <= 3);

        let watched = Arc::downgrade(&kept);
        drop(kept);
        whole_generation(10);
        assert_eq!(watched.strong_count(), 1);
        whole_generation(11);
        assert_eq!(watched.strong_count(), 0);
    }
}

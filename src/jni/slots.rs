//! A table of values that are known by 64-bit keys, and in which a removed value's key never works again.
//!
//! A key holds the table's tag, a slot's index and that slot's generation. A slot is reused but never freed, and its
//! generation rises with each use. It stores the whole key of its value, so one comparison finds a stale key, a key of
//! another table, or a number that never was a key.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{MappedRwLockReadGuard, Mutex, RwLock, RwLockReadGuard};

const INDEX_BITS: u32 = 32;
const GENERATION_BITS: u32 = 24;
const TAG_SHIFT: u32 = INDEX_BITS + GENERATION_BITS;
const ONE_GENERATION: u64 = 1 << INDEX_BITS;

/// Why a key finds no value.
#[derive(Debug, PartialEq, Eq)]
pub enum Miss {
    Removed,
    /// This table never gave it out.
    Foreign,
}

pub type Held<'a, T> = MappedRwLockReadGuard<'a, T>;

pub struct Slots<T> {
    slots: boxcar::Vec<RwLock<Slot<T>>>,
    /// The next key of each empty slot.
    free: Mutex<Vec<u64>>,
    tag: OnceLock<u64>,
}

struct Slot<T> {
    key: u64,
    value: Option<T>,
}

fn index_of(key: u64) -> usize {
    (key % ONE_GENERATION) as usize
}

/// From 1 on, so that no key is 0 or looks like an address.
fn new_tag() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl<T> Slots<T> {
    pub const fn new() -> Self {
        Self { slots: boxcar::Vec::new(), free: Mutex::new(Vec::new()), tag: OnceLock::new() }
    }

    pub fn insert(&self, value: T) -> u64 {
        let key = self.reuse().unwrap_or_else(|| self.grow());
        *self.slots[index_of(key)].write() = Slot { key, value: Some(value) };
        key
    }

    fn reuse(&self) -> Option<u64> {
        let mut free = self.free.lock();
        let key = free.pop()?;
        if let Some(&next) = free.last() {
            prefetch(&self.slots[index_of(next)]);
        }
        Some(key)
    }

    fn grow(&self) -> u64 {
        let index = self.slots.push(RwLock::new(Slot { key: 0, value: None }));
        let index = u32::try_from(index).expect("Java holds fewer than 2^32 objects of a kind");
        self.tag.get_or_init(new_tag) << TAG_SHIFT | u64::from(index)
    }

    /// The value cannot be removed while `body` runs.
    #[inline]
    pub fn read<R>(&self, key: u64, body: impl FnOnce(&T) -> R) -> Result<R, Miss> {
        self.hold(key).map(|value| body(&value))
    }

    /// The value cannot be removed while the result is alive.
    #[inline]
    pub fn hold(&self, key: u64) -> Result<Held<'_, T>, Miss> {
        let slot = self.slot(key)?.read_recursive();
        RwLockReadGuard::try_map(slot, |slot| slot.value.as_ref().filter(|_| slot.key == key))
            .map_err(|_| self.miss(key))
    }

    pub fn write<R>(&self, key: u64, body: impl FnOnce(&mut T) -> R) -> Result<R, Miss> {
        match &mut *self.slot(key)?.write() {
            Slot { key: own, value: Some(value) } if *own == key => Ok(body(value)),
            _ => Err(self.miss(key)),
        }
    }

    pub fn remove(&self, key: u64) -> Result<T, Miss> {
        let mut slot = self.slot(key)?.write();
        let value = if slot.key == key { slot.value.take() } else { None };
        drop(slot);
        let value = value.ok_or_else(|| self.miss(key))?;
        // A slot whose generations are used up is retired, since its first key would otherwise work again.
        let next = key + ONE_GENERATION;
        if next >> TAG_SHIFT == key >> TAG_SHIFT {
            self.free.lock().push(next);
        }
        Ok(value)
    }

    #[inline]
    fn slot(&self, key: u64) -> Result<&RwLock<Slot<T>>, Miss> {
        self.slots.get(index_of(key)).ok_or(Miss::Foreign)
    }

    #[cold]
    fn miss(&self, key: u64) -> Miss {
        if self.tag.get() == Some(&(key >> TAG_SHIFT)) { Miss::Removed } else { Miss::Foreign }
    }
}

/// A free slot was last touched by another thread, long ago.
fn prefetch<T>(_slot: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(_slot).cast());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_key_does_not_reach_the_next_value_in_its_slot() {
        let table = Slots::new();
        let stale = table.insert("first");
        assert_eq!(table.remove(stale), Ok("first"));
        let fresh = table.insert("second");
        assert_eq!(index_of(fresh), index_of(stale));

        assert_eq!(table.read(stale, |value| *value), Err(Miss::Removed));
        assert_eq!(table.write(stale, |value| *value = "third"), Err(Miss::Removed));
        assert_eq!(table.remove(stale), Err(Miss::Removed));
        assert_eq!(table.read(fresh, |value| *value), Ok("second"));
    }

    #[test]
    fn removing_twice_frees_the_slot_once() {
        let table = Slots::new();
        let key = table.insert(1);
        assert_eq!([table.remove(key), table.remove(key)], [Ok(1), Err(Miss::Removed)]);
        assert_ne!(index_of(table.insert(2)), index_of(table.insert(3)));
    }

    #[test]
    fn other_numbers_are_not_keys() {
        let (table, other) = (Slots::new(), Slots::new());
        table.insert(1);
        for number in [other.insert(2), 0, 0x7f00_0000_0000, u64::MAX] {
            assert_eq!(table.read(number, |value| *value), Err(Miss::Foreign), "{number:#x}");
        }
    }

    #[test]
    fn a_slot_is_retired_after_its_last_generation() {
        let table = Slots::new();
        let first = table.insert(1);
        table.remove(first).unwrap();
        *table.free.lock() = vec![first + ((1 << GENERATION_BITS) - 1) * ONE_GENERATION];
        let last = table.insert(2);
        table.remove(last).unwrap();
        assert_eq!([first, last, table.insert(3)].map(index_of), [0, 0, 1]);
    }
}

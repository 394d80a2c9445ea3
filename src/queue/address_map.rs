//! An ordered map from addresses, for the lookups that every command makes.
//!
//! A `BTreeMap` searches each node with branches that scattered addresses defeat, and moves whole values as it
//! rebalances. Here two binary searches without a branch find a key in short sorted runs, and values never move.

use std::iter;

use crate::device::Address;

/// A run that reaches this length is halved.
const MAX_RUN: usize = 64;

pub struct AddressMap<T> {
    /// Each key with its value's slot, in order. There is always a run, and only a single one can be empty.
    runs: Vec<Vec<(Address, usize)>>,
    /// The least key that belongs in each run after the first.
    bounds: Vec<Address>,
    slots: Vec<Option<T>>,
    vacant: Vec<usize>,
}

impl<T> Default for AddressMap<T> {
    fn default() -> Self {
        Self { runs: vec![Vec::new()], bounds: Vec::new(), slots: Vec::new(), vacant: Vec::new() }
    }
}

impl<T> AddressMap<T> {
    /// The run that a key belongs in, and its place there.
    #[inline]
    fn locate(&self, key: Address) -> (usize, usize) {
        let run = self.bounds.partition_point(|&bound| bound <= key);
        (run, self.runs[run].partition_point(|&(own, _)| own < key))
    }

    fn slot_at(&self, (run, index): (usize, usize), key: Address) -> Option<usize> {
        self.runs[run].get(index).filter(|(own, _)| *own == key).map(|(_, slot)| *slot)
    }

    pub fn get(&self, key: Address) -> Option<&T> {
        self.slots[self.slot_at(self.locate(key), key)?].as_ref()
    }

    pub fn get_mut(&mut self, key: Address) -> Option<&mut T> {
        let slot = self.slot_at(self.locate(key), key)?;
        self.slots[slot].as_mut()
    }

    /// The values of the keys below `end`, the last first.
    #[inline]
    pub fn below(&self, end: Address) -> impl Iterator<Item = &T> {
        let (mut run, mut index) = self.locate(end);
        iter::from_fn(move || {
            if index == 0 {
                run = run.checked_sub(1)?;
                index = self.runs[run].len();
            }
            index -= 1;
            self.slots[self.runs[run][index].1].as_ref()
        })
    }

    /// In no order.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().flatten()
    }

    pub fn insert(&mut self, key: Address, value: T) {
        let (run, index) = self.locate(key);
        if let Some(slot) = self.slot_at((run, index), key) {
            self.slots[slot] = Some(value);
            return;
        }
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(value);
        self.runs[run].insert(index, (key, slot));
        if self.runs[run].len() == MAX_RUN {
            let upper = self.runs[run].split_off(MAX_RUN / 2);
            self.bounds.insert(run, upper[0].0);
            self.runs.insert(run + 1, upper);
        }
    }

    pub fn remove(&mut self, key: Address) -> Option<T> {
        let (run, index) = self.locate(key);
        let slot = self.slot_at((run, index), key)?;
        self.runs[run].remove(index);
        if self.runs[run].is_empty() && !self.bounds.is_empty() {
            self.runs.remove(run);
            self.bounds.remove(run.saturating_sub(1));
        }
        self.vacant.push(slot);
        self.slots[slot].take()
    }

    /// Also gives back the memory of all that has gone.
    pub fn retain(&mut self, keeps: impl Fn(&T) -> bool) {
        let Self { runs, mut slots, .. } = std::mem::take(self);
        for (key, slot) in runs.into_iter().flatten() {
            slots[slot].take().filter(&keeps).into_iter().for_each(|value| self.insert(key, value));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_tree_while_it_grows_and_shrinks() {
        let (mut map, mut model, mut state) = (AddressMap::default(), BTreeMap::new(), 1u64);
        let mut draw = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) % 600
        };
        for step in 0..24_000 {
            let key = draw();
            if step / 6000 % 2 == 0 && step % 3 != 0 {
                map.insert(key, step);
                model.insert(key, step);
            } else {
                assert_eq!(map.remove(key), model.remove(&key));
            }
            if step == 15_000 {
                map.retain(|value| value % 2 == 0);
                model.retain(|_, value| *value % 2 == 0);
            }
            let key = draw();
            assert_eq!(map.get(key), model.get(&key));
            assert!(map.below(key).take(80).eq(model.range(..key).rev().map(|(_, value)| value).take(80)));
        }
    }
}

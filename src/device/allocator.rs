//! The caching allocator.
//!
//! The driver takes 70 us to allocate and free, and waits for the GPU when it frees. A cached block can be handed out
//! again at once: the device has one stream, so its next user runs after its last.

use std::collections::BTreeMap;
use std::mem;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Address;
use crate::error::Result;

/// The driver's own granularity. Blocks up to half of it are carved from slabs of this size.
const SLAB_BYTES: usize = 2 << 20;
const MIN_BLOCK: usize = 256;
const FINE_FROM: usize = 64 << 20;
const HUGE_BLOCK: usize = 256 << 20;

/// Where the allocator gets its memory.
pub trait Source {
    /// `None` if there is no room. `held` is what the allocator has from this source already.
    fn acquire(&mut self, bytes: usize, held: usize) -> Result<Option<Address>>;
    /// Frees memory once queued work has finished with it.
    fn release(&mut self, segments: &[Address]) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub in_use: usize,
    pub cached: usize,
}

impl Usage {
    pub fn held(self) -> usize {
        self.in_use + self.cached
    }
}

/// One allocation from the source, divided into blocks of one size.
struct Segment {
    block_bytes: usize,
    /// What each live block has beyond the size that was asked for. A program drops small arrays by the hundred
    /// thousand, and one hash table of them all would miss the processor's caches on every use.
    slack: Vec<Option<usize>>,
    live_blocks: usize,
    /// Whether it is larger than a slab, and no block of it has been freed since the last trim.
    is_cold: bool,
}

impl Segment {
    fn bytes(&self) -> usize {
        self.slack.len() * self.block_bytes
    }

    /// The block that starts so far into it.
    fn index_at(&self, offset: u64) -> Option<usize> {
        let (offset, bytes) = (offset as usize, self.block_bytes);
        (offset < self.bytes() && offset.is_multiple_of(bytes)).then(|| offset / bytes)
    }
}

#[derive(Default)]
pub struct Allocator {
    /// Whether each block is an exact allocation of its own.
    uncached: bool,
    /// The most that may be held from the source.
    capacity: usize,
    segments: BTreeMap<Address, Segment>,
    huge_sizes_seen: FxHashSet<usize>,
    idle_by_size: FxHashMap<usize, Vec<Address>>,
    usage: Usage,
}

/// Rounds up to one of eight sizes per doubling, so that arrays of drifting size share blocks and waste at most 1/8.
fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).max(MIN_BLOCK);
    bytes.next_multiple_of(step)
}

/// The sizes that can serve a request, rising to its class. A new large block is hardly rounded: it may be a workspace
/// that stays for good.
fn sizes_within_class(bytes: usize) -> impl Iterator<Item = usize> + Clone {
    let class = size_class(bytes);
    let step = if class > FINE_FROM { class.next_power_of_two() / 128 } else { class };
    (bytes.next_multiple_of(step)..=class).step_by(step)
}

impl Allocator {
    pub fn new(cached: bool, capacity: usize) -> Self {
        Self { uncached: !cached, capacity, ..Self::default() }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        bytes <= self.capacity.saturating_sub(self.usage.held())
    }

    /// The largest of these sizes that an idle block could serve.
    pub fn largest_idle(&self, sizes: RangeInclusive<usize>) -> Option<usize> {
        let idle = self.idle_by_size.iter().filter(|(_, blocks)| !blocks.is_empty()).map(|(&bytes, _)| bytes);
        let fitting = idle.filter(|bytes| (*sizes.start()..=size_class(*sizes.end())).contains(bytes));
        fitting.max().map(|bytes| bytes.min(*sizes.end()))
    }

    /// Counts memory that the caller has taken from the driver itself as in use, so that one capacity covers both.
    pub fn charge(&mut self, bytes: usize) {
        self.usage.in_use += bytes;
    }

    pub fn refund(&mut self, bytes: usize) {
        self.usage.in_use -= bytes;
    }

    /// `None` if there is no room, even with the cache emptied.
    pub fn allocate(&mut self, bytes: usize, source: &mut impl Source) -> Result<Option<Address>> {
        let Some(address) = self.find_block(bytes.max(1), source)? else { return Ok(None) };
        let (segment, index) = self.block_at(address).expect("a block lies in a segment");
        segment.slack[index] = Some(segment.block_bytes - bytes);
        segment.live_blocks += 1;
        self.usage.in_use += segment.block_bytes;
        Ok(Some(address))
    }

    fn block_at(&mut self, address: Address) -> Option<(&mut Segment, usize)> {
        let (start, segment) = self.segments.range_mut(..=address).next_back()?;
        segment.index_at(address - start).map(|index| (segment, index))
    }

    fn find_block(&mut self, exact: usize, source: &mut impl Source) -> Result<Option<Address>> {
        if exact > self.capacity {
            return Ok(None);
        }
        self.make_way_for(exact, source)?;
        let mut sizes = sizes_within_class(exact).filter(|_| !self.uncached);
        let idle = sizes.clone().find(|size| self.idle_by_size.get(size).is_some_and(|blocks| !blocks.is_empty()));
        let rounded = sizes.next().unwrap_or(exact);
        if let Some(block) = self.take_or_grow(idle.unwrap_or(rounded), source)? {
            return Ok(Some(block));
        }
        self.empty_cache(source)?;
        match self.take_or_grow(rounded, source)? {
            // Rounding up must not refuse an array that fits.
            None if exact < rounded && rounded > SLAB_BYTES => self.take_or_grow(exact, source),
            found => Ok(found),
        }
    }

    /// A workspace learns its size from many blocks, frees them, and takes one huge block in their place. So a huge
    /// block empties the cache, but only once for each size.
    pub fn make_way_for(&mut self, bytes: usize, source: &mut impl Source) -> Result<()> {
        let is_new = bytes >= HUGE_BLOCK && self.huge_sizes_seen.insert(size_class(bytes));
        if is_new { self.empty_cache(source) } else { Ok(()) }
    }

    /// The size that was asked for, if a live block starts at `address`.
    pub fn requested_size(&self, address: Address) -> Option<usize> {
        let (start, segment) = self.segments.range(..=address).next_back()?;
        segment.slack[segment.index_at(address - start)?].map(|slack| segment.block_bytes - slack)
    }

    /// Ignores an address that is not a live block.
    pub fn free(&mut self, address: Address, source: &mut impl Source) -> Result<()> {
        let Some((segment, index)) = self.block_at(address) else { return Ok(()) };
        if segment.slack[index].take().is_none() {
            return Ok(());
        }
        (segment.live_blocks, segment.is_cold) = (segment.live_blocks - 1, false);
        let bytes = segment.block_bytes;
        self.usage.in_use -= bytes;
        if self.uncached {
            self.segments.remove(&address);
            return source.release(&[address]);
        }
        self.usage.cached += bytes;
        self.idle_by_size.entry(bytes).or_default().push(address);
        Ok(())
    }

    /// Returns every segment that has no live block to the source.
    pub fn empty_cache(&mut self, source: &mut impl Source) -> Result<()> {
        self.release_idle(source, |_| true)
    }

    /// Returns the large blocks that have not been used since the last call.
    pub fn trim(&mut self, source: &mut impl Source) -> Result<()> {
        self.release_idle(source, |segment| {
            let is_large = segment.bytes() > SLAB_BYTES;
            mem::replace(&mut segment.is_cold, is_large)
        })
    }

    fn release_idle(&mut self, source: &mut impl Source, mut goes: impl FnMut(&mut Segment) -> bool) -> Result<()> {
        let idle = self.segments.extract_if(.., |_, segment| segment.live_blocks == 0 && goes(segment));
        let idle: Vec<_> = idle.map(|(address, _)| address).collect();
        if idle.is_empty() {
            return Ok(());
        }
        let is_held = |block: &Address| {
            let below = self.segments.range(..=block).next_back();
            below.is_some_and(|(start, segment)| block - start < segment.bytes() as u64)
        };
        self.idle_by_size.retain(|_, blocks| {
            blocks.retain(is_held);
            !blocks.is_empty()
        });
        self.usage.cached = self.idle_by_size.iter().map(|(bytes, blocks)| bytes * blocks.len()).sum();
        source.release(&idle)
    }

    fn take_or_grow(&mut self, bytes: usize, source: &mut impl Source) -> Result<Option<Address>> {
        if let Some(block) = self.idle_by_size.get_mut(&bytes).and_then(Vec::pop) {
            self.usage.cached -= bytes;
            return Ok(Some(block));
        }
        let held = self.usage.held();
        let room = self.capacity.saturating_sub(held);
        let blocks = if self.uncached { 1 } else { (SLAB_BYTES.min(room) / bytes).max(1) };
        let segment = if bytes <= room { source.acquire(blocks * bytes, held)? } else { None };
        let Some(segment) = segment else { return Ok(None) };
        let slack = vec![None; blocks];
        self.segments.insert(segment, Segment { block_bytes: bytes, slack, live_blocks: 0, is_cold: false });
        let others = (1..blocks).rev().map(|index| segment + (index * bytes) as u64);
        self.idle_by_size.entry(bytes).or_default().extend(others);
        self.usage.cached += (blocks - 1) * bytes;
        Ok(Some(segment))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[derive(Default)]
    struct Card {
        capacity: usize,
        segments: FxHashMap<Address, usize>,
        acquired: u64,
    }

    impl Source for Card {
        fn acquire(&mut self, bytes: usize, _: usize) -> Result<Option<Address>> {
            Ok((self.segments.values().sum::<usize>() + bytes <= self.capacity).then(|| {
                self.acquired += 1;
                self.segments.insert(self.acquired << 32, bytes);
                self.acquired << 32
            }))
        }

        fn release(&mut self, segments: &[Address]) -> Result<()> {
            self.segments.retain(|address, _| !segments.contains(address));
            Ok(())
        }
    }

    fn with_capacity(capacity: usize) -> (Allocator, Card) {
        (Allocator::new(true, usize::MAX), Card { capacity, ..Card::default() })
    }

    #[test]
    fn a_freed_block_serves_a_similar_size_without_the_driver() {
        let (mut allocator, mut card) = with_capacity(64 * MIB);
        let first = allocator.allocate(5 * MIB - 100, &mut card).unwrap().unwrap();
        allocator.free(first, &mut card).unwrap();
        assert_eq!(allocator.allocate(5 * MIB - 999, &mut card).unwrap(), Some(first));
        assert_eq!((card.acquired, allocator.usage()), (1, Usage { in_use: 5 * MIB, cached: 0 }));
    }

    #[test]
    fn a_large_block_is_hardly_rounded_and_serves_smaller_sizes_of_its_class() {
        let (mut allocator, mut card) = with_capacity(8192 * MIB);
        let first = allocator.allocate(4900 * MIB, &mut card).unwrap().unwrap();
        assert_eq!(allocator.usage().in_use, 4928 * MIB);
        allocator.free(first, &mut card).unwrap();
        assert_eq!(allocator.allocate(4700 * MIB, &mut card).unwrap(), Some(first));
    }

    #[test]
    fn the_largest_idle_size_is_served_without_the_driver() {
        let (mut allocator, mut card) = with_capacity(1024 * MIB);
        let blocks = [32, 197, 400].map(|size| allocator.allocate(size * MIB, &mut card).unwrap().unwrap());
        assert_eq!(allocator.largest_idle(20 * MIB..=197 * MIB), None);
        blocks.into_iter().for_each(|block| allocator.free(block, &mut card).unwrap());
        assert_eq!(allocator.largest_idle(20 * MIB..=197 * MIB), Some(197 * MIB));
        assert_eq!(allocator.allocate(197 * MIB, &mut card).unwrap(), Some(blocks[1]));
        assert_eq!(allocator.largest_idle(20 * MIB..=197 * MIB), Some(32 * MIB));
        assert_eq!(allocator.largest_idle(33 * MIB..=197 * MIB), None);
    }

    #[test]
    fn a_trim_returns_only_what_went_unused_since_the_last() {
        let (mut allocator, mut card) = with_capacity(64 * MIB);
        for sizes in [&[4 * MIB, 8 * MIB, 100][..], &[4 * MIB]] {
            for &bytes in sizes {
                let address = allocator.allocate(bytes, &mut card).unwrap().unwrap();
                allocator.free(address, &mut card).unwrap();
            }
            allocator.trim(&mut card).unwrap();
        }
        assert_eq!((card.acquired, allocator.usage().cached), (3, 4 * MIB + SLAB_BYTES));
    }

    #[test]
    fn small_blocks_share_a_slab_without_overlap() {
        let (mut allocator, mut card) = with_capacity(2 * MIB);
        let mut starts: Vec<_> = (0..100).map(|_| allocator.allocate(1000, &mut card).unwrap().unwrap()).collect();
        starts.sort_unstable();
        assert!(starts.windows(2).all(|pair| pair[1] - pair[0] >= 1000));
        assert_eq!(card.acquired, 1);
    }

    #[test]
    fn only_the_start_of_a_live_block_has_a_size_or_can_be_freed() {
        let (mut allocator, mut card) = with_capacity(2 * MIB);
        let [first, second] = [924, 1024].map(|bytes| allocator.allocate(bytes, &mut card).unwrap().unwrap());
        for address in [first - 1024, second + 4, second + 1024, first + 2 * MIB as u64] {
            assert_eq!(allocator.requested_size(address), None);
            allocator.free(address, &mut card).unwrap();
        }
        assert_eq!([first, second].map(|address| allocator.requested_size(address)), [Some(924), Some(1024)]);
        (0..2).for_each(|_| allocator.free(first, &mut card).unwrap());
        assert_eq!(allocator.usage(), Usage { in_use: 1024, cached: 2 * MIB - 1024 });
    }

    #[test]
    fn the_cache_and_the_rounding_give_way_before_memory_runs_out() {
        let (mut allocator, mut card) = with_capacity(33 * MIB);
        let small = allocator.allocate(100, &mut card).unwrap().unwrap();
        assert_eq!(allocator.allocate(33 * MIB, &mut card).unwrap(), None);
        allocator.free(small, &mut card).unwrap();
        assert!(allocator.allocate(33 * MIB, &mut card).unwrap().is_some());
        assert_eq!(allocator.usage(), Usage { in_use: 33 * MIB, cached: 0 });
    }

    #[test]
    fn the_capacity_holds_although_the_card_has_room() {
        let (mut allocator, mut card) = (Allocator::new(true, 10 * MIB), with_capacity(64 * MIB).1);
        let first = allocator.allocate(6 * MIB, &mut card).unwrap().unwrap();
        assert_eq!(allocator.allocate(5 * MIB, &mut card).unwrap(), None);
        allocator.free(first, &mut card).unwrap();
        assert!(allocator.allocate(5 * MIB, &mut card).unwrap().is_some());
        assert_eq!(card.segments.values().sum::<usize>(), 5 * MIB);
    }

    #[test]
    fn without_the_cache_blocks_are_exact_and_go_straight_back() {
        let (mut allocator, mut card) = (Allocator::new(false, MIB), with_capacity(MIB).1);
        let address = allocator.allocate(12, &mut card).unwrap().unwrap();
        assert_eq!(card.segments[&address], 12);
        allocator.free(address, &mut card).unwrap();
        assert!(card.segments.is_empty());
    }
}

//! The caching allocator.
//!
//! The driver takes 70 us to allocate and free, and waits for the GPU when it frees. A cached block can be handed out
//! again at once: the device has one stream, so its next user runs after its last.

use rustc_hash::FxHashMap;

use super::Address;
use crate::error::Result;

/// The driver's own granularity. Blocks up to half of it are carved from slabs of this size.
const SLAB_BYTES: usize = 2 << 20;
const SMALLEST_BLOCK: usize = 256;

/// Where the allocator gets its memory.
pub(super) trait Source {
    /// `None` if there is no room.
    fn acquire(&mut self, bytes: usize) -> Result<Option<Address>>;
    /// Frees memory once queued work has finished with it.
    fn release(&mut self, segments: &[Address]) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub in_use: usize,
    pub cached: usize,
}

#[derive(Clone, Copy)]
struct Block {
    address: Address,
    bytes: usize,
    segment: Address,
}

/// One allocation from the source, divided into blocks of one size.
struct Segment {
    live_blocks: usize,
}

#[derive(Default)]
pub(super) struct Allocator {
    /// Whether each block is an exact allocation of its own.
    uncached: bool,
    segments: FxHashMap<Address, Segment>,
    live: FxHashMap<Address, Block>,
    idle_by_size: FxHashMap<usize, Vec<Block>>,
    usage: Usage,
}

/// Rounds up to one of eight sizes per doubling, so that arrays of drifting size share blocks and waste at most 1/8.
fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).max(SMALLEST_BLOCK);
    bytes.next_multiple_of(step)
}

impl Allocator {
    pub fn new(cached: bool) -> Self {
        Self { uncached: !cached, ..Self::default() }
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// `None` if there is no room, even with the cache emptied.
    pub fn allocate(&mut self, bytes: usize, source: &mut impl Source) -> Result<Option<Address>> {
        let exact = bytes.max(1);
        if exact > isize::MAX as usize / 2 {
            return Ok(None);
        }
        let class = if self.uncached { exact } else { size_class(exact) };
        if let Some(address) = self.take_or_grow(class, source)? {
            return Ok(Some(address));
        }
        self.empty_cache(source)?;
        match self.take_or_grow(class, source)? {
            // Rounding up must not refuse an array that fits.
            None if exact < class && class > SLAB_BYTES => self.take_or_grow(exact, source),
            found => Ok(found),
        }
    }

    /// The size of the block that starts at `address`.
    pub fn size_of(&self, address: Address) -> Option<usize> {
        self.live.get(&address).map(|block| block.bytes)
    }

    /// Ignores an address that is not a live block.
    pub fn free(&mut self, address: Address, source: &mut impl Source) -> Result<()> {
        let Some(block) = self.live.remove(&address) else { return Ok(()) };
        self.usage.in_use -= block.bytes;
        if self.uncached {
            self.segments.remove(&block.segment);
            return source.release(&[block.segment]);
        }
        self.segments.entry(block.segment).and_modify(|segment| segment.live_blocks -= 1);
        self.shelve(block);
        Ok(())
    }

    /// Returns every segment that has no live block to the source.
    pub fn empty_cache(&mut self, source: &mut impl Source) -> Result<()> {
        let idle = self.segments.extract_if(|_, segment| segment.live_blocks == 0);
        let idle: Vec<_> = idle.map(|(address, _)| address).collect();
        self.idle_by_size.retain(|_, blocks| {
            blocks.retain(|block| self.segments.contains_key(&block.segment));
            !blocks.is_empty()
        });
        self.usage.cached = self.idle_by_size.iter().map(|(bytes, blocks)| bytes * blocks.len()).sum();
        source.release(&idle)
    }

    fn take_or_grow(&mut self, bytes: usize, source: &mut impl Source) -> Result<Option<Address>> {
        let block = match self.idle_by_size.get_mut(&bytes).and_then(Vec::pop) {
            Some(block) => {
                self.usage.cached -= bytes;
                block
            }
            None => {
                let blocks = if self.uncached { 1 } else { (SLAB_BYTES / bytes).max(1) };
                let Some(segment) = source.acquire(blocks * bytes)? else { return Ok(None) };
                self.segments.insert(segment, Segment { live_blocks: 0 });
                for index in (1..blocks).rev() {
                    self.shelve(Block { address: segment + (index * bytes) as u64, bytes, segment });
                }
                Block { address: segment, bytes, segment }
            }
        };
        self.segments.entry(block.segment).and_modify(|segment| segment.live_blocks += 1);
        self.usage.in_use += bytes;
        self.live.insert(block.address, block);
        Ok(Some(block.address))
    }

    fn shelve(&mut self, block: Block) {
        self.usage.cached += block.bytes;
        self.idle_by_size.entry(block.bytes).or_default().push(block);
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
        fn acquire(&mut self, bytes: usize) -> Result<Option<Address>> {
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
        (Allocator::new(true), Card { capacity, ..Card::default() })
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
    fn small_blocks_share_a_slab_without_overlap() {
        let (mut allocator, mut card) = with_capacity(2 * MIB);
        let mut starts: Vec<_> = (0..100).map(|_| allocator.allocate(1000, &mut card).unwrap().unwrap()).collect();
        starts.sort_unstable();
        assert!(starts.windows(2).all(|pair| pair[1] - pair[0] >= 1000));
        assert_eq!(card.acquired, 1);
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
    fn without_the_cache_blocks_are_exact_and_go_straight_back() {
        let (mut allocator, mut card) = (Allocator::new(false), with_capacity(MIB).1);
        let address = allocator.allocate(12, &mut card).unwrap().unwrap();
        assert_eq!(card.segments[&address], 12);
        allocator.free(address, &mut card).unwrap();
        assert!(card.segments.is_empty());
    }
}

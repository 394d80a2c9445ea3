//! Held blocks: those that have been freed while waiting commands still need them.
//!
//! Submitting a block's holders gets its memory back, but may be a bad trade. Many of them would have died unread, and
//! one that holds a few coefficients can write an image to pages that have no memory yet. So holders are submitted only
//! for as many bytes as are wanted, and only if they free more than they map.

use std::cmp::Reverse;

use super::list::{CommandList, Set};
use super::page_table::PageTable;
use super::scope::State;
use super::submit::Submitter;
use super::{AddressRange, Queue};
use crate::error::Result;

const MAX_SCRATCH: usize = 512 << 20;
/// One product's scratch memory is also at most one part in this many of the capacity.
const SCRATCH_SHARE: usize = 32;
/// Held blocks may always take that of so many products. In DL4J's backward pass two wait at once: the repeat of a
/// layer's forward product, which is about to die, and the gradient of its input.
const HELD_SCRATCHES: usize = 3;
/// On a large card they may take half the live data, up to one part in this many of the capacity.
const HELD_SHARE: usize = 16;

impl Queue {
    /// The most that a route which trades memory for speed may take.
    pub fn max_scratch_bytes(&self) -> usize {
        MAX_SCRATCH.min(self.capacity() / SCRATCH_SHARE)
    }

    /// Frees the held blocks that are no longer needed, and more if they have become many.
    pub(super) fn limit_held(&self) -> Result<()> {
        if self.state().list.held().is_empty() {
            return Ok(());
        }
        self.free_unheld()?;
        let share = (self.capacity() / HELD_SHARE).min(self.device.budget.used() / 2);
        let limit = share.max(HELD_SCRATCHES * self.max_scratch_bytes());
        // This runs after every op, and looking up pages takes far longer than adding sizes.
        let most: usize = self.state().list.held().iter().map(|(block, _)| block.len()).sum();
        let held = if most > limit { self.held_bytes() } else { most };
        // Going well below the limit lets the holders share launches.
        if held > limit { self.free_held(held - limit / 2) } else { Ok(()) }
    }

    pub(super) fn held_bytes(&self) -> usize {
        let State { list, memory, .. } = &*self.state();
        list.held().iter().map(|&(block, _)| backed_bytes(block, &memory.pages)).sum()
    }

    /// Gets back so many bytes, or as many as can be had.
    pub(super) fn free_held(&self, bytes: usize) -> Result<()> {
        self.submit_holders(|list, pages| holders_of(bytes, list, pages))
    }

    /// Pages count as live for as long as they are mapped, so an exact count needs those of freed blocks gone.
    pub(super) fn free_held_pages(&self) -> Result<()> {
        self.submit_holders(|list, pages| {
            let has_pages =
                |block: AddressRange| pages.starting_at(block.start()).is_some() && backed_bytes(block, pages) > 0;
            list.held().iter().filter(|&&(block, _)| has_pages(block)).fold(Set::default(), |all, &(_, own)| all | own)
        })
    }

    fn submit_holders(&self, choose: impl FnOnce(&CommandList, &PageTable) -> Set) -> Result<()> {
        {
            let state = &mut *self.state();
            state.list.drop_dead(Set::default());
            let holders = choose(&state.list, &state.memory.pages);
            Submitter::new(self.shared, state).submit(holders);
        }
        self.free_unheld()
    }

    pub(super) fn free_unheld(&self) -> Result<()> {
        let State { list, memory, .. } = &mut *self.state();
        list.drop_dead(Set::default());
        while let Some(block) = list.take_unheld() {
            self.shared.stream.discard(block);
            memory.free(self.shared, block.start())?;
        }
        Ok(())
    }
}

fn backed_bytes(block: AddressRange, pages: &PageTable) -> usize {
    block.len().saturating_sub(pages.unmapped_bytes(block))
}

/// The commands to submit so that `bytes` come free. Those of the largest blocks go first.
fn holders_of(bytes: usize, list: &CommandList, pages: &PageTable) -> Set {
    let mut held: Vec<_> = list.held().iter().map(|&(block, holders)| (backed_bytes(block, pages), holders)).collect();
    held.sort_by_key(|&(bytes, _)| Reverse(bytes));
    let freed_by = |commands: Set| -> usize {
        held.iter().filter(|&&(_, holders)| (holders - commands).is_empty()).map(|&(bytes, _)| bytes).sum()
    };
    let mut chosen = Set::default();
    for &(_, holders) in &held {
        let (freed, more) = (freed_by(chosen), list.closure(holders) - chosen);
        if freed >= bytes {
            break;
        }
        // Results may overlap, so only the largest is sure to be mapped.
        let mapped = list.results_of(more).map(|result| pages.unmapped_bytes(result)).max().unwrap_or(0);
        if freed_by(chosen | more) - freed > mapped {
            chosen |= more;
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::queue::fixtures::{A, B, C, large, map_of, product, push};
    use crate::queue::range::range;

    fn free(list: &mut CommandList, block: Range<u64>) {
        let holders = list.discard(range(block.clone()));
        list.hold(range(block), holders);
    }

    fn without_memory(block: Range<u64>) -> PageTable {
        let mut pages = PageTable::default();
        pages.insert(range(block), 1 << 21);
        pages
    }

    #[test]
    fn the_largest_blocks_go_and_only_as_many_as_are_wanted() {
        let (list, pages) = (&mut CommandList::default(), &PageTable::default());
        let [small, big] = [product(list, A, B), product(list, large(0), C)].map(Set::of);
        [A, large(0)].into_iter().for_each(|block| free(list, block));
        assert_eq!(holders_of(1 << 24, list, pages), big);
        assert_eq!(holders_of((1 << 24) + 1, list, pages), big | small);
    }

    #[test]
    fn a_holder_that_would_map_more_than_it_frees_stays() {
        let list = &mut CommandList::default();
        product(list, A, large(0));
        free(list, A);
        assert!(holders_of(usize::MAX, list, &without_memory(large(0))).is_empty());
    }

    #[test]
    fn all_the_blocks_of_a_holder_count_against_its_result() {
        let list = &mut CommandList::default();
        let sum = push(list, map_of(&[large(1), large(2)], large(0)));
        [large(1), large(2)].into_iter().for_each(|block| free(list, block));
        assert_eq!(holders_of(1, list, &without_memory(large(0))), Set::of(sum));
    }

    #[test]
    fn a_block_without_memory_is_not_worth_a_launch() {
        let list = &mut CommandList::default();
        product(list, large(0), A);
        free(list, large(0));
        assert!(holders_of(usize::MAX, list, &without_memory(large(0))).is_empty());
    }
}

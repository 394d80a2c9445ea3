//! Which pages of the [paged blocks](super::paging) have memory. Nothing here touches a device.

use std::collections::BTreeMap;
use std::mem;

use super::{Access, AddressRange};
use crate::device::Address;

struct Block {
    range: AddressRange,
    page_bytes: usize,
    /// One for each page.
    is_mapped: Vec<bool>,
    /// The runs of pages as they were mapped, which is also how the driver takes them back.
    mappings: Vec<AddressRange>,
    /// Whether its values have been discarded, and nothing has been written to it since.
    is_vacant: bool,
}

#[derive(Default)]
pub struct PageTable {
    blocks: BTreeMap<Address, Block>,
}

impl Block {
    fn pages_of(&self, range: AddressRange) -> std::ops::Range<usize> {
        let [start, end] = [range.start(), range.end()].map(|address| (address - self.range.start()) as usize);
        start / self.page_bytes..end.min(self.range.len()).div_ceil(self.page_bytes)
    }
}

impl PageTable {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The range is a whole number of pages.
    pub fn insert(&mut self, range: AddressRange, page_bytes: usize) {
        let is_mapped = vec![false; range.len() / page_bytes];
        self.blocks
            .insert(range.start(), Block { range, page_bytes, is_mapped, mappings: Vec::new(), is_vacant: false });
    }

    pub fn starting_at(&self, start: Address) -> Option<AddressRange> {
        self.blocks.get(&start).map(|block| block.range)
    }

    /// Forgets a block, and returns its mappings.
    pub fn remove(&mut self, start: Address) -> Vec<AddressRange> {
        self.blocks.remove(&start).map(|block| block.mappings).unwrap_or_default()
    }

    /// Takes note of work that is about to be submitted. Returns the first run of pages that it lacks.
    pub fn touch(&mut self, access: Access) -> Option<AddressRange> {
        let block = self.holding(access.range)?;
        block.is_vacant &= !access.writes();
        let pages = block.pages_of(access.range);
        let first = pages.start + block.is_mapped[pages.clone()].iter().position(|is_mapped| !is_mapped)?;
        let count = block.is_mapped[first..pages.end].iter().take_while(|&&is_mapped| !is_mapped).count();
        Some(block.range.part(first * block.page_bytes, count * block.page_bytes))
    }

    /// The memory that work on a range would need first. It is 0 outside the paged blocks.
    pub fn unmapped_bytes(&self, range: AddressRange) -> usize {
        let below = self.blocks.range(..=range.start()).next_back();
        below.filter(|(_, block)| block.range.overlaps(range)).map_or(0, |(_, block)| {
            block.is_mapped[block.pages_of(range)].iter().filter(|&&is_mapped| !is_mapped).count() * block.page_bytes
        })
    }

    /// For a run from [`PageTable::touch`].
    pub fn mark_mapped(&mut self, run: AddressRange) {
        if let Some(block) = self.holding(run) {
            let pages = block.pages_of(run);
            block.is_mapped[pages].fill(true);
            block.mappings.push(run);
        }
    }

    /// Says that no value in the block that starts here will be read again, except by work that is recorded already.
    pub fn mark_vacant(&mut self, start: Address) {
        self.blocks.entry(start).and_modify(|block| block.is_vacant = true);
    }

    /// Forgets the mappings of the vacant blocks that nothing needs, and returns them.
    pub fn evict(&mut self, is_needed: impl Fn(AddressRange) -> bool) -> Vec<AddressRange> {
        let mut evicted = Vec::new();
        for block in self.blocks.values_mut().filter(|block| block.is_vacant && !is_needed(block.range)) {
            block.is_mapped.fill(false);
            evicted.extend(mem::take(&mut block.mappings));
        }
        evicted
    }

    fn holding(&mut self, range: AddressRange) -> Option<&mut Block> {
        let (_, block) = self.blocks.range_mut(..=range.start()).next_back()?;
        (!range.is_empty() && range.start() < block.range.end()).then_some(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::range::range;

    /// Ten pages of 100 bytes.
    fn table() -> PageTable {
        let mut table = PageTable::default();
        table.insert(range(1000..2000), 100);
        table
    }

    fn map_for(table: &mut PageTable, access: Access) -> Vec<AddressRange> {
        std::iter::from_fn(|| table.touch(access).inspect(|&run| table.mark_mapped(run))).collect()
    }

    #[test]
    fn only_the_missing_pages_under_an_access_are_mapped() {
        let table = &mut table();
        assert_eq!(map_for(table, Access::overwrite(range(1250..1301))), [range(1200..1400)]);
        assert_eq!([1199..1500, 2000..2100].map(|bytes| table.unmapped_bytes(range(bytes))), [200, 0]);
        assert_eq!(map_for(table, Access::read(range(1199..1500))), [range(1100..1200), range(1400..1500)]);
        for covered_or_outside in [1100..1500, 900..1000, 2000..2100, 1700..1700] {
            assert_eq!(map_for(table, Access::read(range(covered_or_outside))), []);
        }
    }

    #[test]
    fn a_block_is_evicted_only_between_its_discard_and_the_next_write() {
        let (table, write) = (&mut table(), Access::overwrite(range(1000..1100)));
        map_for(table, write);
        table.mark_vacant(1000);
        map_for(table, write);
        assert_eq!(table.evict(|_| false), []);

        table.mark_vacant(1000);
        map_for(table, Access::read(write.range));
        assert_eq!(table.evict(|_| true), []);
        assert_eq!(table.evict(|_| false), [write.range]);
        assert_eq!(map_for(table, write), [write.range]);
    }
}

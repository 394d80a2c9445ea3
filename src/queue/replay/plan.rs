//! Takes a finished tape through its own passes, gives its blocks memory, and records its commands again.

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::arena::{Allocation, Arena};
use super::entries::{Entry, digest};
use super::lifetimes::{self, Deaths, Kind, Step};
use super::tape::{ASSERT_SLOT, Block, BlockId, Origin, Tape, Touch};
use crate::error::Result;
use crate::queue::submit::Submitter;
use crate::queue::{Access, AddressRange, Mode, Queue};

/// That of the allocator's blocks.
const ALIGNMENT: usize = 256;
/// A block keeps its address modulo this, since kernels were chosen by the alignment of their operands.
const KEPT_ALIGNMENT: usize = 32;
/// A prepared result is kept, so it may be only so many times as large as what it is made from.
const MAX_GROWTH: usize = 2;
/// A result of up to this many bytes is one number, such as a loss. The host is likely to read it at once.
const MAX_EARLY_BYTES: usize = 8;
/// A small input shares no memory with the results, so one launch can copy it in and those of the last replay out.
const MAX_UNSHARED_BYTES: usize = 64 << 10;
/// A second graph costs the host about as much as the GPU takes for a few launches.
const MIN_LATE_STEPS: usize = 32;

pub struct Memory {
    pub arena: Arc<Arena>,
    pub constants: Option<Allocation>,
    pub cublas_workspace: Option<Arc<Allocation>>,
}

/// A tape without its dead work and its needless copies.
pub(super) struct Plan {
    pub tape: Tape,
    pub results: Vec<Touch>,
    /// For each entry that is left.
    steps: Vec<(Step, Deaths)>,
    /// How many of the first are the preparation.
    preparing: usize,
    /// What that makes for the others.
    prepared: Vec<BlockId>,
}

fn shift(block: &Block) -> usize {
    block.range.start() as usize % KEPT_ALIGNMENT
}

fn step_of(Entry { touches, kind, .. }: &Entry) -> Step {
    let is_whole = |touch: &Touch| touch.access.range == touch.home;
    let use_of = |touch: &Touch| match touch.access.mode {
        Mode::Overwrite if !is_whole(touch) => (touch.block, Mode::Update),
        mode => (touch.block, mode),
    };
    let kind = if *kind == Kind::Copy && !touches.iter().all(is_whole) { Kind::Waiting } else { *kind };
    Step { uses: touches.iter().map(use_of).collect(), kind }
}

impl Plan {
    pub fn new(tape: Tape, results: Vec<Touch>) -> Self {
        let mut plan = Self { tape, results, steps: Vec::new(), preparing: 0, prepared: Vec::new() };
        plan.drop_dead();
        plan.merge_copies();
        plan.drop_dead();
        plan.hoist_invariants();
        plan.drop_dead();
        plan
    }

    /// The steps of the preparation, those that lead to the [early](Plan::head_for) results, and the rest.
    pub fn parts(&self) -> [Range<usize>; 3] {
        let late = self.results.iter().filter_map(|result| self.head_for(result)).fold(self.preparing, usize::max);
        [0..self.preparing, self.preparing..late, late..self.steps.len()]
    }

    /// For a result that is handed over as soon as it is there, the end of the steps that make it.
    pub fn head_for(&self, result: &Touch) -> Option<usize> {
        let is_number = result.access.range.len() <= MAX_EARLY_BYTES;
        let writes_it =
            |step: &Step| step.uses.iter().any(|&(block, mode)| block == result.block && mode != Mode::Read);
        let last = is_number.then(|| self.steps.iter().rposition(|(step, _)| writes_it(step)))??;
        (last >= self.preparing && last + MIN_LATE_STEPS < self.steps.len()).then_some(last + 1)
    }

    /// The blocks in the arena that are read after a graph has run.
    fn kept_blocks(&self) -> impl Iterator<Item = BlockId> {
        let assert_slot = (!self.tape.asserts.is_empty()).then_some(ASSERT_SLOT);
        self.results.iter().map(|result| result.block).chain(assert_slot).chain(self.prepared.iter().copied())
    }

    /// Which blocks are read after the graph has run, or belong to the program.
    fn lasting_blocks(&self) -> Vec<bool> {
        let mut lasts: Vec<_> = self.tape.blocks.iter().map(|block| block.origin == Origin::Outside).collect();
        self.kept_blocks().for_each(|block| lasts[block] = true);
        lasts
    }

    fn drop_dead(&mut self) {
        let steps: Vec<_> = self.tape.entries.iter().map(step_of).collect();
        let deaths = lifetimes::deaths(&steps, self.lasting_blocks());
        let mut is_needed = deaths.iter().map(Option::is_some);
        self.tape.entries.retain(|_| is_needed.next() == Some(true));
        self.steps = steps.into_iter().zip(deaths).filter_map(|(step, deaths)| Some((step, deaths?))).collect();
    }

    fn merge_copies(&mut self) {
        let lasts = self.lasting_blocks();
        let Tape { blocks, entries, .. } = &mut self.tape;
        let can_merge = |source: BlockId, target: BlockId| {
            matches!(blocks[source].origin, Origin::Made | Origin::Input)
                && !lasts[source]
                && blocks[target].origin == Origin::Made
                && shift(&blocks[source]) == shift(&blocks[target])
        };
        let steps: Vec<_> = self.steps.iter().map(|(step, _)| step).collect();
        let merged = lifetimes::merge_copies(&steps, blocks.len(), can_merge);
        let touches = entries.iter_mut().flat_map(|entry| &mut entry.touches).chain(&mut self.results);
        touches.for_each(|touch| touch.block = merged[touch.block]);
        entries.retain(|entry| {
            let step = step_of(entry);
            step.kind != Kind::Copy || step.uses[0].0 != step.uses[1].0
        });
    }

    fn hoist_invariants(&mut self) {
        let Tape { blocks, entries, .. } = &mut self.tape;
        let mut is_invariant: Vec<_> = blocks.iter().map(|block| block.origin != Origin::Input).collect();
        is_invariant[ASSERT_SLOT] = false;
        let written = entries.iter().flat_map(|entry| &entry.touches).filter(|touch| touch.access.writes());
        written.for_each(|touch| is_invariant[touch.block] &= blocks[touch.block].origin == Origin::Made);
        // A block may be made in parts, as joined weights are, so all that writes it counts.
        let mut sources = vec![0; blocks.len()];
        for Entry { touches, .. } in entries.iter() {
            let (written, read): (Vec<&Touch>, Vec<_>) = touches.iter().partition(|touch| touch.access.writes());
            let bytes: usize = read.iter().map(|touch| touch.access.range.len()).sum();
            written.iter().for_each(|touch| sources[touch.block] += bytes);
        }
        let pays = |entry: &Entry| {
            let mut written = entry.touches.iter().filter(|touch| touch.access.writes());
            written.all(|touch| touch.home.len() <= MAX_GROWTH * sources[touch.block])
        };
        let steps: Vec<_> = self.steps.iter().map(|(step, _)| step).collect();
        let mut chosen =
            lifetimes::invariants(&steps, &Vec::from_iter(entries.iter().map(pays)), is_invariant).into_iter();
        let (preparation, rest): (Vec<_>, Vec<_>) =
            mem::take(entries).into_iter().partition(|_| chosen.next() == Some(true));

        let mut is_prepared = vec![false; blocks.len()];
        let made = preparation.iter().flat_map(|entry| &entry.touches).filter(|touch| touch.access.writes());
        made.for_each(|touch| is_prepared[touch.block] = true);
        let used = rest.iter().flat_map(|entry| &entry.touches).map(|touch| touch.block);
        self.prepared = used.filter(|&block| mem::take(&mut is_prepared[block])).collect();
        self.preparing = preparation.len();
        *entries = preparation.into_iter().chain(rest).collect();
    }

    /// The outside blocks that the preparation reads, in the order in which it comes to them.
    pub fn sources(&self) -> Vec<BlockId> {
        let mut seen = BTreeSet::new();
        let blocks =
            self.tape.entries[..self.preparing].iter().flat_map(|entry| &entry.touches).map(|touch| touch.block);
        blocks.filter(|&block| self.tape.blocks[block].origin == Origin::Outside && seen.insert(block)).collect()
    }

    /// Equal for preparations that leave the same in the same places, given the same sources. `None` if that
    /// cannot be told.
    pub fn preparation_digest(&self, homes: &[AddressRange]) -> Option<u64> {
        let kept: BTreeSet<_> = self.kept_blocks().collect();
        let describe = |touch: &Touch| {
            let (home, range) = (homes[touch.block], touch.range_in(homes[touch.block]));
            let place = match &self.tape.blocks[touch.block].origin {
                Origin::Constant(bytes) => digest(bytes),
                _ => home.start(),
            };
            (place, range.start() - home.start(), range.len(), kept.contains(&touch.block))
        };
        self.tape.entries[..self.preparing].iter().try_fold(0, |earlier, Entry { touches, recipe, .. }| {
            Some(digest((earlier, (*recipe)?, Vec::from_iter(touches.iter().map(describe)))))
        })
    }

    /// For each outside block, one range that covers what is read, and one that covers what is written.
    pub fn outside_accesses(&self) -> Vec<(BlockId, Access)> {
        let mut hulls = vec![[None::<AddressRange>; 2]; self.tape.blocks.len()];
        for Touch { block, access, .. } in
            self.tape.entries.iter().flat_map(|entry| &entry.touches).chain(&self.results)
        {
            if self.tape.blocks[*block].origin == Origin::Outside {
                let (home, hull) = (self.tape.blocks[*block].range, &mut hulls[*block][usize::from(access.writes())]);
                let (old, new) = (hull.unwrap_or(access.range), access.range);
                let (start, end) = (old.start().min(new.start()), old.end().max(new.end()));
                *hull = Some(home.part((start - home.start()) as usize, (end - start) as usize));
            }
        }
        let accesses = |(block, hulls): (BlockId, [Option<AddressRange>; 2])| {
            let modes = hulls.into_iter().zip([Mode::Read, Mode::Update]);
            modes.filter_map(move |(range, mode)| Some((block, Access { range: range?, mode })))
        };
        hulls.into_iter().enumerate().flat_map(accesses).collect()
    }

    /// Returns the memory, with the constants in it, and each block's home there.
    pub fn allocate(&self, queue: &Queue, calls_libraries: bool) -> Result<(Memory, Vec<AddressRange>)> {
        let blocks = &self.tape.blocks;
        let steps: Vec<_> = self.steps.iter().map(|(step, _)| step).collect();
        let mut lifetimes = lifetimes::lifetimes(&steps, blocks.len());
        for block in self.kept_blocks() {
            lifetimes[block] = Some(lifetimes[block].as_ref().map_or(0, |lifetime| *lifetime.start())..=usize::MAX);
        }
        let (mut in_arena, mut demands) = (Vec::new(), Vec::new());
        let (mut in_constants, mut constant_bytes) = (Vec::new(), Vec::new());
        for (id, (block, lifetime)) in blocks.iter().zip(lifetimes).enumerate() {
            let lifetime = match (&block.origin, lifetime) {
                (Origin::Input, _) if block.range.len() <= MAX_UNSHARED_BYTES => self.preparing..=usize::MAX,
                // Even an unused input is written by every replay. It comes after the preparation, whose blocks then
                // have the same places whatever its size.
                (Origin::Input, lifetime) => {
                    self.preparing..=lifetime.map_or(self.preparing, |lifetime| *lifetime.end())
                }
                (Origin::Made, Some(lifetime)) => lifetime,
                (Origin::Constant(bytes), Some(_)) => {
                    constant_bytes.resize(constant_bytes.len().next_multiple_of(ALIGNMENT), 0);
                    in_constants.push((id, constant_bytes.len()));
                    constant_bytes.extend(bytes);
                    continue;
                }
                _ => continue,
            };
            in_arena.push(id);
            demands.push((lifetime, (shift(block) + block.range.len()).next_multiple_of(ALIGNMENT)));
        }
        let offsets = lifetimes::place(&demands);
        let length = offsets.iter().zip(&demands).map(|(offset, (_, bytes))| offset + bytes).max();
        let memory = Memory {
            arena: queue.arena(length.unwrap_or(ALIGNMENT))?,
            constants: (!in_constants.is_empty()).then(|| Allocation::new(queue, constant_bytes.len())).transpose()?,
            cublas_workspace: (calls_libraries && queue.has_cublas()).then(|| queue.cublas_workspace()).transpose()?,
        };
        let mut homes: Vec<_> = blocks.iter().map(|block| block.range).collect();
        for (id, offset) in in_arena.into_iter().zip(offsets) {
            homes[id] = memory.arena.range().part(offset + shift(&blocks[id]), homes[id].len());
        }
        if let Some(constants) = &memory.constants {
            queue.upload(constants.range, &constant_bytes)?;
            in_constants.into_iter().for_each(|(id, offset)| homes[id] = constants.range.part(offset, homes[id].len()));
        }
        Ok((memory, homes))
    }

    /// Records the entries of the next of its [parts](Plan::parts) again. The queue hears of each death at once, so it
    /// stores only what is read.
    pub fn redo(
        &mut self,
        queue: &Queue,
        part: Range<usize>,
        homes: &[AddressRange],
        outside: &[(BlockId, Access)],
    ) -> Result<()> {
        let blocks_of = |steps: &[(Step, Deaths)]| -> BTreeSet<BlockId> {
            steps.iter().flat_map(|(step, _)| &step.uses).map(|&(block, _)| block).collect()
        };
        let passed_on = &blocks_of(&self.steps[part.clone()]) & &blocks_of(&self.steps[part.end..]);
        for (entry, (_, deaths)) in self.tape.entries.drain(..part.len()).zip(&self.steps[part]) {
            entry.redo(queue, homes)?;
            let state = &mut *queue.state();
            for &block in deaths {
                state.values.forget(homes[block]);
                state.list.discard(homes[block]);
            }
        }
        let state = &mut *queue.state();
        let mut submitter = Submitter::new(queue.shared, state);
        let kept = self.kept_blocks().chain(passed_on).map(|block| homes[block]);
        kept.chain(outside.iter().map(|(_, access)| access.range))
            .try_for_each(|range| submitter.write_constants(range))?;
        submitter.submit_all();
        Ok(())
    }
}

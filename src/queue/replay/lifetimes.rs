//! The passes over a tape: dead work, needless copies, work that is the same in every replay, and the layout of blocks
//! that share memory by lifetime.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::tape::BlockId;
use crate::abi::fused::MAX_STEPS;
use crate::queue::Mode;

/// No command waits in the list for more small maps than this.
const MAX_WAIT: usize = 2 * MAX_STEPS;
/// Memory is kept for at most so many steps, for the sake of running them side by side.
const MAX_BESIDE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It is submitted at once.
    Submitted,
    /// It may wait in the list, to share a launch with what follows.
    Waiting,
    /// It waits for its bias and activation, but what came before it is submitted.
    Product,
    /// It may wait too, and makes its second block equal to its first.
    Copy,
}

/// What a command does to its blocks. A write is an `Overwrite` here only if it covers its whole block.
pub struct Step {
    pub uses: SmallVec<[(BlockId, Mode); 4]>,
    pub kind: Kind,
}

pub type Deaths = SmallVec<[BlockId; 4]>;

/// For each step, the blocks whose values die with it, or `None` if nothing needs the step. `is_live` says which
/// blocks are read after the last.
pub fn deaths(steps: &[Step], mut is_live: Vec<bool>) -> Vec<Option<Deaths>> {
    let mut deaths = vec![None; steps.len()];
    for (Step { uses, .. }, deaths) in steps.iter().zip(&mut deaths).rev() {
        if uses.iter().any(|&(block, mode)| mode != Mode::Read && is_live[block]) {
            *deaths = Some(uses.iter().map(|&(block, _)| block).filter(|&block| !is_live[block]).collect());
            let is_read = |block| uses.iter().any(|&(other, mode)| other == block && mode != Mode::Overwrite);
            uses.iter().for_each(|&(block, _)| is_live[block] = is_read(block));
        }
    }
    deaths
}

/// A copy that is the last use of its source, and the first of its target, is needless if the two are one block.
/// Returns the block that each becomes.
pub fn merge_copies(steps: &[&Step], blocks: usize, can_merge: impl Fn(BlockId, BlockId) -> bool) -> Vec<BlockId> {
    let mut spans = vec![[usize::MAX, 0]; blocks];
    for (index, step) in steps.iter().enumerate() {
        step.uses.iter().for_each(|&(block, _)| spans[block] = [spans[block][0].min(index), index]);
    }
    let mut merged: Vec<_> = (0..blocks).collect();
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.kind == Kind::Copy) {
        let (source, target) = (step.uses[0].0, step.uses[1].0);
        if spans[source][1] == index && spans[target][0] == index && can_merge(source, target) {
            merged[target] = merged[source];
        }
    }
    merged
}

/// Which steps give the same values in every replay, and can be run beforehand. They are those of the `candidates` that
/// touch only invariant blocks. A block that starts as invariant stays so unless another step writes it, or reads it
/// before it is finished.
pub fn invariants(steps: &[&Step], candidates: &[bool], mut is_invariant: Vec<bool>) -> Vec<bool> {
    loop {
        let (mut is_settled, mut was_used) = (true, vec![false; is_invariant.len()]);
        let mut chosen = Vec::new();
        for (Step { uses, .. }, &is_candidate) in steps.iter().zip(candidates) {
            let is_chosen = is_candidate && uses.iter().all(|&(block, _)| is_invariant[block]);
            for &(block, mode) in uses {
                was_used[block] |= !is_chosen;
                if mode != Mode::Read && was_used[block] && is_invariant[block] {
                    (is_invariant[block], is_settled) = (false, false);
                }
            }
            chosen.push(is_chosen);
        }
        if is_settled {
            return chosen;
        }
    }
}

/// The first and last steps during which each block needs its memory. Reusing what a waiting command touches would
/// force that command out in a launch of its own, so its blocks last until the step that submits it anyway. They also
/// outlast the steps that could run beside it, which would otherwise have to wait.
pub fn lifetimes(steps: &[&Step], blocks: usize) -> Vec<Option<RangeInclusive<usize>>> {
    let mut lifetimes: Vec<Option<RangeInclusive<usize>>> = vec![None; blocks];
    let mut next_submission = steps.len();
    for (index, step) in steps.iter().enumerate().rev() {
        if step.kind == Kind::Submitted {
            next_submission = index;
        }
        let end = next_submission.min(index + MAX_WAIT).max(index + last_beside(&steps[index..]));
        for &(block, _) in &step.uses {
            let last = lifetimes[block].as_ref().map_or(end, |later| end.max(*later.end()));
            lifetimes[block] = Some(index..=last);
        }
        if step.kind == Kind::Product {
            next_submission = index;
        }
    }
    lifetimes
}

/// The place of the last of the next few steps that needs nothing of the first, or 0.
fn last_beside(steps: &[&Step]) -> usize {
    let (mut descendants, mut last) = (SmallVec::<[BlockId; 16]>::new(), 0);
    for (place, Step { uses, .. }) in steps.iter().take(1 + MAX_BESIDE).enumerate() {
        if place == 0 || uses.iter().any(|(block, _)| descendants.contains(block)) {
            descendants.extend(uses.iter().filter(|(_, mode)| *mode != Mode::Read).map(|&(block, _)| block));
        } else {
            last = place;
        }
    }
    last
}

/// Gives each block, of a lifetime and a length, an offset: the smallest gap that fits it when it is born.
pub fn place(blocks: &[(RangeInclusive<usize>, usize)]) -> Vec<usize> {
    let mut by_birth: Vec<_> = (0..blocks.len()).collect();
    by_birth.sort_by_key(|&index| blocks[index].0.start());
    let mut offsets = vec![0; blocks.len()];
    let mut live = BTreeMap::<usize, usize>::new();
    for index in by_birth {
        let (lifetime, bytes) = &blocks[index];
        live.retain(|_, other| blocks[*other].0.end() >= lifetime.start());
        let (mut top, mut best) = (0, None::<(usize, usize)>);
        for (&offset, &other) in &live {
            let gap = offset - top;
            if gap >= *bytes && best.is_none_or(|(smallest, _)| gap < smallest) {
                best = Some((gap, top));
            }
            top = offset + blocks[other].1;
        }
        offsets[index] = best.map_or(top, |(_, offset)| offset);
        live.insert(offsets[index], index);
    }
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;
    use Mode::*;

    fn kernel(uses: &[(BlockId, Mode)]) -> Step {
        Step { uses: uses.into(), kind: Kind::Submitted }
    }

    fn map(uses: &[(BlockId, Mode)]) -> Step {
        Step { kind: Kind::Waiting, ..kernel(uses) }
    }

    fn dying(steps: &[Step], is_live: &[bool]) -> Vec<Option<Vec<BlockId>>> {
        deaths(steps, is_live.into()).into_iter().map(|deaths| deaths.map(SmallVec::into_vec)).collect()
    }

    #[test]
    fn a_fill_that_is_overwritten_and_a_result_that_is_unread_are_dead() {
        let steps = [map(&[(1, Overwrite)]), kernel(&[(0, Read), (1, Overwrite)]), map(&[(1, Read), (2, Overwrite)])];
        assert_eq!(dying(&steps, &[false, true, false]), [None, Some(vec![0]), None]);
    }

    #[test]
    fn a_partial_write_or_one_in_place_needs_what_was_there() {
        let steps = [map(&[(0, Overwrite)]), kernel(&[(0, Update)]), map(&[(0, Read), (0, Overwrite)])];
        assert_eq!(dying(&steps, &[true]), [Some(vec![]), Some(vec![]), Some(vec![])]);
    }

    #[test]
    fn a_copy_takes_over_its_source_unless_that_is_used_again() {
        let copy = |source, target| Step { kind: Kind::Copy, ..kernel(&[(source, Read), (target, Overwrite)]) };
        let steps = [&copy(0, 1), &copy(1, 2), &copy(2, 3), &kernel(&[(2, Read), (3, Update)])];
        assert_eq!(merge_copies(&steps, 4, |_, _| true), [0, 0, 0, 3]);
    }

    #[test]
    fn work_on_weights_alone_is_invariant_unless_its_result_changes_later() {
        let (weights, input) = (0, 1);
        let steps = [
            &map(&[(weights, Read), (2, Overwrite)]),
            &map(&[(2, Read), (3, Overwrite)]),
            &kernel(&[(input, Read), (2, Read), (3, Update)]),
            &map(&[(weights, Read), (4, Overwrite)]),
            &kernel(&[(4, Read), (3, Update)]),
            &map(&[(4, Update)]),
        ];
        let found = invariants(&steps, &[true; 6], vec![true, false, true, true, true]);
        assert_eq!(found, [true, false, false, false, false, false]);
    }

    #[test]
    fn what_a_map_touches_lasts_until_the_next_kernel() {
        let steps = [&kernel(&[(0, Overwrite)]), &map(&[(0, Read), (1, Overwrite)]), &kernel(&[(1, Read)])];
        assert_eq!(lifetimes(&steps, 3), [Some(0..=2), Some(1..=2), None]);
    }

    #[test]
    fn a_product_waits_only_until_the_next() {
        let layer = |input| Step { kind: Kind::Product, ..kernel(&[(input, Read), (input + 1, Overwrite)]) };
        let steps = [&layer(0), &layer(1), &layer(2), &layer(3)];
        assert_eq!(lifetimes(&steps, 5)[..2], [Some(0..=1), Some(0..=2)]);
    }

    #[test]
    fn what_a_side_branch_reads_outlasts_the_steps_beside_it() {
        let step = |source, target| kernel(&[(source, Read), (target, Overwrite)]);
        let steps = [&step(0, 1), &step(0, 2), &step(2, 3), &step(3, 4)];
        assert_eq!(lifetimes(&steps, 5)[..3], [Some(0..=3), Some(0..=3), Some(1..=2)]);
    }

    #[test]
    fn a_chain_takes_turns_in_two_places() {
        let chain: Vec<_> = (0..5).map(|step| (step..=step + 1, 100)).collect();
        assert_eq!(place(&chain), [0, 100, 0, 100, 0]);
    }

    #[test]
    fn blocks_that_are_live_together_never_overlap() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut block = |_| {
            let birth = random.usize(0..100);
            (birth..=birth + random.usize(0..20), random.usize(1..1000))
        };
        let blocks: Vec<_> = (0..200).map(&mut block).collect();
        let placed: Vec<_> = place(&blocks).into_iter().zip(&blocks).collect();
        for (index, (offset, (life, bytes))) in placed.iter().enumerate() {
            for (other_offset, (other_life, other_bytes)) in &placed[..index] {
                let is_together = life.start() <= other_life.end() && other_life.start() <= life.end();
                assert!(!is_together || offset + bytes <= *other_offset || other_offset + other_bytes <= *offset);
            }
        }
    }
}

//! Lets independent work of a graph run side by side.
//!
//! Left alone, a capturing stream makes a chain. Here each piece of work follows only those that it conflicts with. So
//! a weight's gradient runs beside the rest of the backward pass, and fills the multiprocessors that would be idle
//! while a kernel starts and ends. No result changes, since each piece sees the memory that it would see in the chain.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ptr::{null, null_mut};
use std::slice;

use smallvec::SmallVec;

use crate::cuda::driver::CUstreamUpdateCaptureDependencies_flags::CU_STREAM_SET_CAPTURE_DEPENDENCIES;
use crate::cuda::driver::{CuGraphNode, CuStream, Driver};
use crate::error::Result;
use crate::queue::Access;

/// A piece may pass so many that came before it. That bounds a graph's width, and the search for conflicts.
const MAX_PASSED: usize = 16;
/// Any older piece is an ancestor of one that cannot be passed.
const REMEMBERED: usize = 2 * MAX_PASSED + 1;

/// Bit `i` stands for the piece that came `i + 1` before.
type Earlier = u64;
type Nodes = SmallVec<[CuGraphNode; 2]>;

thread_local! {
    /// Those of the graph that this thread is capturing, or `None` if that is to be a chain.
    static BRANCHES: RefCell<Option<Branches>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Kernel,
    /// Calls of NVIDIA's libraries share workspaces that they do not declare, so they keep their order.
    Call,
}

struct Piece {
    work: Work,
    accesses: SmallVec<[Access; 4]>,
    ancestors: Earlier,
    /// A call may add many nodes to the graph. These are its last.
    ends: Nodes,
}

impl Piece {
    fn conflicts_with(&self, other: &Self) -> bool {
        let clashes = |own: &Access| {
            other.accesses.iter().any(|access| (own.writes() || access.writes()) && own.range.overlaps(access.range))
        };
        self.work == Work::Call && other.work == Work::Call || self.accesses.iter().any(clashes)
    }
}

/// The latest piece comes first.
#[derive(Default)]
struct Branches(VecDeque<Piece>);

impl Branches {
    /// Returns the places of the pieces that the new one must follow directly.
    fn add(&mut self, work: Work, accesses: &[Access]) -> Vec<usize> {
        let accesses = accesses.iter().copied().filter(|access| !access.range.is_empty()).collect();
        let (mut new, mut parents) = (Piece { work, accesses, ancestors: 0, ends: Nodes::new() }, Vec::new());
        self.0.truncate(REMEMBERED);
        for (passed, piece) in self.0.iter().enumerate() {
            if new.ancestors >> passed & 1 == 0 && (passed >= MAX_PASSED || new.conflicts_with(piece)) {
                new.ancestors |= (piece.ancestors << 1 | 1) << passed;
                parents.push(passed + 1);
            }
        }
        self.0.push_front(new);
        parents
    }
}

/// Call it when this thread starts to capture a graph.
pub fn start(is_enabled: bool) {
    BRANCHES.set(is_enabled.then(Branches::default));
}

/// Places what `body` gives the capturing stream, which must keep to the accesses.
pub fn place(
    driver: &Driver,
    stream: CuStream,
    work: Work,
    accesses: &[Access],
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    BRANCHES.with_borrow_mut(|branches| {
        let Some(branches) = branches else { return body() };
        let parents = branches.add(work, accesses);
        follow(driver, stream, parents.into_iter().flat_map(|place| branches.0[place].ends.clone()).collect())?;
        // A call that fails may have added nodes, and its caller may go on by another route.
        let outcome = body();
        let ends = last_nodes(driver, stream).map(|ends| branches.0[0].ends = ends);
        outcome.and(ends)
    })
}

/// Makes the stream's next work follow these nodes alone.
fn follow(driver: &Driver, stream: CuStream, mut nodes: Vec<CuGraphNode>) -> Result<()> {
    // A call that adds no node ends in those of its parents.
    nodes.sort_by_key(|node| node.address());
    nodes.dedup_by_key(|node| node.address());
    let first = if nodes.is_empty() { null_mut() } else { nodes.as_mut_ptr() };
    let replace = CU_STREAM_SET_CAPTURE_DEPENDENCIES as u32;
    // SAFETY: the nodes are the capture's own.
    unsafe { driver.cuStreamUpdateCaptureDependencies(stream, first, nodes.len(), replace) }
}

fn last_nodes(driver: &Driver, stream: CuStream) -> Result<Nodes> {
    let (mut status, mut nodes, mut count) = (0, null(), 0);
    // SAFETY: the results are written to live places, and the driver's list lasts until the stream is used again.
    unsafe {
        driver.cuStreamGetCaptureInfo(stream, &mut status, null_mut(), null_mut(), &mut nodes, &mut count)?;
        Ok(if count == 0 { Nodes::new() } else { slice::from_raw_parts(nodes, count).into() })
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::queue::fixtures::{A, B, C};
    use crate::queue::range::range;

    fn copy(branches: &mut Branches, work: Work, source: Range<u64>, target: Range<u64>) -> Vec<usize> {
        branches.add(work, &[Access::read(range(source)), Access::overwrite(range(target))])
    }

    #[test]
    fn readers_run_side_by_side_and_a_writer_follows_them_all() {
        let branches = &mut Branches::default();
        let parents =
            [(C, A), (A, B), (A, C), (9000..9001, A)].map(|(from, to)| copy(branches, Work::Kernel, from, to));
        assert_eq!(parents, [vec![], vec![1], vec![2], vec![1, 2]]);
    }

    #[test]
    fn calls_keep_their_order() {
        let branches = &mut Branches::default();
        copy(branches, Work::Call, A, B);
        assert_eq!(copy(branches, Work::Call, A, C), [1]);
    }

    #[test]
    fn pieces_that_conflict_are_ordered_however_far_apart() {
        let (branches, mut random) = (&mut Branches::default(), fastrand::Rng::with_seed(1));
        let mut pieces: Vec<([u64; 2], Vec<bool>)> = Vec::new();
        for index in 0..400 {
            let cells @ [source, target] = [random.u64(0..100), random.u64(0..100)];
            let mut follows = vec![false; index];
            for place in copy(branches, Work::Kernel, source..source + 1, target..target + 1) {
                follows[index - place] = true;
                follows.iter_mut().zip(&pieces[index - place].1).for_each(|(own, inherited)| *own |= inherited);
            }
            for ((earlier, _), follows) in pieces.iter().zip(&follows) {
                assert!(*follows || !earlier.contains(&target) && earlier[1] != source);
            }
            pieces.push((cells, follows));
        }
    }
}

//! Turns a tape into a CUDA graph, and launches that.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::plan::{Memory, Plan};
use super::tape::{self, ASSERT_SLOT, BlockId, Origin, Tape, Touch};
use crate::cuda::driver::{CuGraph, CuGraphExec, query};
use crate::device::Device;
use crate::device::counters::Counter;
use crate::error::Result;
use crate::queue::asserts::DeviceAssert;
use crate::queue::journal::Journal;
use crate::queue::scope::Shared;
use crate::queue::submit::Submitter;
use crate::queue::{Access, AddressRange, Queue, scope};

/// For preparations without a digest. That of an empty one is 0.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

pub struct Graph {
    shared: &'static Shared,
    preparation: Option<Executable>,
    /// Graphs with the same preparation share this.
    preparation_id: u64,
    /// The outside blocks that the preparation reads.
    pub sources: Vec<BlockId>,
    /// The first part of a replay, if it has two.
    head: Option<Executable>,
    executable: Executable,
    libraries: Mutex<Vec<Box<dyn Send>>>,
    memory: Memory,
    inputs: Vec<AddressRange>,
    /// With whether the head makes each.
    results: Vec<(AddressRange, bool)>,
    /// The part of each outside block that it uses.
    pub outside: Vec<(BlockId, Access)>,
    asserts: Arc<[Arc<DeviceAssert>]>,
    assert_slot: AddressRange,
}

struct Captured(&'static Device, CuGraph);

struct Executable(&'static Device, CuGraphExec);

impl Graph {
    /// Ends the thread's tape. `results` are what a replay is to give. Its inputs are in the order of declaration.
    pub fn from_tape(device: &'static Device, results: &[AddressRange]) -> Result<Self> {
        let touch_results = |tape: &mut Tape| results.iter().map(|&range| tape.touch(Access::read(range))).collect();
        let results = tape::with(touch_results);
        let mut plan = Plan::new(tape::take()?, results.unwrap_or_default());
        let (outside, libraries) = (plan.outside_accesses(), std::mem::take(&mut plan.tape.libraries));
        let [preparing, early, late] = plan.parts();
        let (sources, mut preparation_id) = (plan.sources(), None);
        let (shared, memory, homes, optional, graph) = scope(device, |queue| {
            let (memory, homes) = plan.allocate(queue, !libraries.is_empty())?;
            preparation_id = plan.preparation_digest(&homes);
            let workspace = memory.cublas_workspace.as_ref().map(|workspace| workspace.range);
            let mut capture = |part| {
                queue
                    .capture(workspace, || plan.redo(queue, part, &homes, &outside))
                    .map(|graph| Captured(device, graph))
            };
            let preparation = (!preparing.is_empty()).then(|| capture(preparing)).transpose()?;
            let head = (!early.is_empty()).then(|| capture(early)).transpose()?;
            let graph = capture(late)?;
            Ok((queue.shared, memory, homes, [preparation, head], graph))
        })?;
        // This is the slow step, and other threads have the device meanwhile.
        let [preparation, head] = optional.map(|graph| graph.map(Captured::instantiate).transpose());
        let (preparation, head, executable) = (preparation?, head?, graph.instantiate()?);
        let placed = |result: &Touch| (result.range_in(homes[result.block]), plan.head_for(result).is_some());
        let (results, tape) = (plan.results.iter().map(placed).collect(), plan.tape);
        tracing::debug!(arena = memory.arena.range().len(), "recorded a graph");
        let inputs = tape.blocks.iter().zip(&homes).filter(|(block, _)| block.origin == Origin::Input);
        Ok(Self {
            shared,
            preparation,
            preparation_id: preparation_id.unwrap_or_else(|| NEXT_ID.fetch_add(1, Relaxed)),
            sources,
            head,
            executable,
            libraries: libraries.into(),
            memory,
            inputs: inputs.map(|(_, home)| *home).collect(),
            results,
            outside,
            asserts: tape.asserts.into(),
            assert_slot: homes[ASSERT_SLOT],
        })
    }

    pub fn input_lengths(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|input| input.len())
    }

    pub fn result_lengths(&self) -> impl Iterator<Item = usize> {
        self.results.iter().map(|(result, _)| result.len())
    }

    /// Returns the assert that says whether it met a bad index, if it has any to check. `version` names the arrays
    /// that are its `sources` and their contents, for as long as the graph lives. It is `None` if those cannot be told.
    ///
    /// # Safety
    /// The outside blocks must be where they were, and the queue must be that of the graph's device.
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        inputs: &[AddressRange],
        outputs: &[AddressRange],
        version: Option<u64>,
    ) -> Result<Option<Arc<DeviceAssert>>> {
        let (driver, stamp) = (queue.device.context.driver, version.map(|version| [self.preparation_id, version]));
        let is_prepared = self.memory.arena.prepared_for.lock().take().is_some_and(|held| Some(held) == stamp);
        let constants = self.memory.constants.iter().map(|constants| Access::read(constants.range));
        let outside = self.outside.iter().map(|&(_, access)| access);
        let arena = Access::overwrite(self.memory.arena.range());
        let mut accesses: SmallVec<[_; 8]> = constants.chain(outside).chain([arena]).collect();
        let mut run = |graph: &Executable, copied: &[AddressRange]| {
            accesses.extend(copied.iter().map(|&range| Access::read(range)));
            // SAFETY: the graphs touch these and cuBLAS's workspace, which nothing else in the queue uses.
            let outcome = unsafe { queue.call_now(&accesses, |stream| driver.cuGraphLaunch(graph.1, stream)) };
            // All that the others read is now ready, and a deep network reads hundreds of arrays.
            accesses.retain(|access| access.writes());
            outcome
        };
        let mark = || queue.shared.stream.with_journal(Journal::end_stretch);
        let hand_over = |early: bool| {
            let mut due = self.results.iter().zip(outputs).filter(|((_, is_early), _)| *is_early == early);
            due.try_for_each(|(&(home, _), &output)| queue.copy(output, home))
        };
        if let Some(preparation) = self.preparation.as_ref().filter(|_| !is_prepared) {
            Counter::Launches.add();
            run(preparation, &[])?;
        }
        self.inputs.iter().zip(inputs).try_for_each(|(&home, &input)| queue.copy(home, input))?;
        if let Some(head) = &self.head {
            run(head, &self.inputs)?;
            hand_over(true)?;
            // With a mark behind those copies and another behind the rest, a read of them can overtake that.
            Submitter::new(queue.shared, &mut queue.state()).submit_before(&[arena])?;
            mark();
        }
        Counter::Replays.add();
        run(&self.executable, &self.inputs)?;
        if self.head.is_some() {
            mark();
        }
        *self.memory.arena.prepared_for.lock() = stamp;
        let assert = (!self.asserts.is_empty()).then(|| queue.relay_asserts(&self.asserts, self.assert_slot));
        hand_over(false)?;
        assert.transpose()
    }
}

impl Captured {
    fn instantiate(self) -> Result<Executable> {
        let Self(device, graph) = self;
        // SAFETY: the graph is ours, and the result is written to a live handle.
        query(|handle| unsafe { device.context.driver.cuGraphInstantiate(handle, graph, 0) })
            .map(|handle| Executable(device, handle))
    }
}

// A failure in any of these is that of a broken device, which the next op reports.

impl Drop for Captured {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle, and an executable graph does not depend on it.
        _ = unsafe { self.0.context.driver.cuGraphDestroy(self.1) };
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle. The driver keeps a graph until its launches have finished.
        _ = self.0.enter().and_then(|()| unsafe { self.0.context.driver.cuGraphExecDestroy(self.1) });
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // Other arrays may now come to have the version of its sources.
        *self.memory.arena.prepared_for.lock() = None;
        // Queued launches may still need what the calls of NVIDIA's libraries own.
        if !self.libraries.get_mut().is_empty() {
            _ = self.shared.device.enter().and_then(|()| self.shared.stream.drain());
        }
    }
}

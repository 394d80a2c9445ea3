//! Turns a tape into a CUDA graph, and launches that.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::arena::Allocation;
use super::lifetimes::{self, Deaths, Step};
use super::tape::{self, ASSERT_SLOT, Block, BlockId, Origin, Tape, Touch};
use crate::cuda::driver::{CuGraph, CuGraphExec, query};
use crate::device::Device;
use crate::device::counters::Counter;
use crate::error::Result;
use crate::queue::asserts::DeviceAssert;
use crate::queue::scope::Shared;
use crate::queue::submit::Submitter;
use crate::queue::{Access, AddressRange, Mode, Queue, scope};

/// A block keeps its address modulo this, since kernels were chosen by the alignment of their operands.
const ALIGNMENT: usize = 256;

pub struct Graph {
    executable: Executable,
    memory: Memory,
    inputs: Vec<AddressRange>,
    results: Vec<AddressRange>,
    /// The part of each outside block that it uses.
    pub outside: Vec<(BlockId, Access)>,
    asserts: Arc<[Arc<DeviceAssert>]>,
    assert_slot: AddressRange,
}

struct Memory {
    arena: Arc<Allocation>,
    constants: Option<Allocation>,
    cublas_workspace: Option<Arc<Allocation>>,
}

struct Executable {
    shared: &'static Shared,
    handle: CuGraphExec,
    libraries: Mutex<Vec<Box<dyn Send>>>,
}

/// A tape without its dead work.
struct Plan {
    tape: Tape,
    results: Vec<Touch>,
    /// For each entry that is left.
    steps: Vec<(Step, Deaths)>,
}

impl Graph {
    /// Ends the thread's tape. `results` are what a replay is to give. Its inputs are in the order of declaration.
    pub fn from_tape(device: &'static Device, results: &[AddressRange]) -> Result<Self> {
        let touch_results = |tape: &mut Tape| results.iter().map(|&range| tape.touch(Access::read(range))).collect();
        let results = tape::with(touch_results);
        let mut plan = Plan::new(tape::take()?, results.unwrap_or_default());
        let (outside, libraries) = (plan.outside_accesses(), std::mem::take(&mut plan.tape.libraries));
        let (shared, memory, homes, graph) = scope(device, |queue| {
            let (memory, homes) = plan.allocate(queue, !libraries.is_empty())?;
            let workspace = memory.cublas_workspace.as_ref().map(|workspace| workspace.range);
            let graph = queue.capture(workspace, || plan.redo(queue, &homes, &outside))?;
            Ok((queue.shared, memory, homes, graph))
        })?;
        // This is the slow step, and other threads have the device meanwhile.
        let executable = Executable::new(shared, graph, libraries)?;
        let Plan { tape, results, steps } = plan;
        tracing::debug!(commands = steps.len(), arena = memory.arena.range.len(), "recorded a graph");
        let inputs = tape.blocks.iter().zip(&homes).filter(|(block, _)| block.origin == Origin::Input);
        Ok(Self {
            executable,
            memory,
            inputs: inputs.map(|(_, home)| *home).collect(),
            results: results.iter().map(|result| result.range_in(homes[result.block])).collect(),
            outside,
            asserts: tape.asserts.into(),
            assert_slot: homes[ASSERT_SLOT],
        })
    }

    pub fn input_lengths(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|input| input.len())
    }

    pub fn result_lengths(&self) -> impl Iterator<Item = usize> {
        self.results.iter().map(|result| result.len())
    }

    /// Returns the assert that says whether it met a bad index, if it has any to check.
    ///
    /// # Safety
    /// The outside blocks must be where they were, and the queue must be that of the graph's device.
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        inputs: &[AddressRange],
        outputs: &[AddressRange],
    ) -> Result<Option<Arc<DeviceAssert>>> {
        self.inputs.iter().zip(inputs).try_for_each(|(&home, &input)| queue.copy(home, input))?;
        let constants = self.memory.constants.iter().map(|constants| &constants.range);
        let read = self.inputs.iter().chain(constants).map(|&range| Access::read(range));
        let outside = self.outside.iter().map(|&(_, access)| access);
        let accesses: SmallVec<[_; 8]> =
            read.chain(outside).chain([Access::overwrite(self.memory.arena.range)]).collect();
        let (driver, handle) = (queue.device.context.driver, self.executable.handle);
        Counter::Replays.add();
        // SAFETY: the graph touches these and cuBLAS's workspace, which nothing else in the queue uses.
        unsafe { queue.call_now(&accesses, |stream| driver.cuGraphLaunch(handle, stream))? };
        let assert = (!self.asserts.is_empty()).then(|| queue.relay_asserts(&self.asserts, self.assert_slot));
        self.results.iter().zip(outputs).try_for_each(|(&home, &output)| queue.copy(output, home))?;
        assert.transpose()
    }
}

impl Plan {
    fn new(mut tape: Tape, results: Vec<Touch>) -> Self {
        let use_of = |touch: &Touch| match touch.access.mode {
            Mode::Overwrite if touch.access.range != touch.home => (touch.block, Mode::Update),
            mode => (touch.block, mode),
        };
        let steps = tape.entries.iter();
        let steps: Vec<_> = steps
            .map(|entry| Step { uses: entry.touches.iter().map(use_of).collect(), may_wait: entry.may_wait })
            .collect();
        let mut is_live: Vec<_> = tape.blocks.iter().map(|block| block.origin == Origin::Outside).collect();
        kept_blocks(&tape, &results).for_each(|block| is_live[block] = true);
        let deaths = lifetimes::deaths(&steps, is_live);
        let mut is_needed = deaths.iter().map(Option::is_some);
        tape.entries.retain(|_| is_needed.next() == Some(true));
        let steps = steps.into_iter().zip(deaths).filter_map(|(step, deaths)| Some((step, deaths?))).collect();
        Self { tape, results, steps }
    }

    /// For each outside block, one range that covers what is read, and one that covers what is written.
    fn outside_accesses(&self) -> Vec<(BlockId, Access)> {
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
    fn allocate(&self, queue: &Queue, calls_libraries: bool) -> Result<(Memory, Vec<AddressRange>)> {
        let blocks = &self.tape.blocks;
        let steps: Vec<_> = self.steps.iter().map(|(step, _)| step).collect();
        let mut lifetimes = lifetimes::lifetimes(&steps, blocks.len());
        for block in kept_blocks(&self.tape, &self.results) {
            lifetimes[block] = Some(lifetimes[block].as_ref().map_or(0, |lifetime| *lifetime.start())..=usize::MAX);
        }
        let shift = |block: &Block| block.range.start() as usize % ALIGNMENT;
        let (mut in_arena, mut demands) = (Vec::new(), Vec::new());
        let (mut in_constants, mut constant_bytes) = (Vec::new(), Vec::new());
        for (id, (block, lifetime)) in blocks.iter().zip(lifetimes).enumerate() {
            let lifetime = match (&block.origin, lifetime) {
                (Origin::Input, lifetime) => 0..=lifetime.map_or(0, |lifetime| *lifetime.end()),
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
            homes[id] = memory.arena.range.part(offset + shift(&blocks[id]), homes[id].len());
        }
        if let Some(constants) = &memory.constants {
            queue.upload(constants.range, &constant_bytes)?;
            in_constants.into_iter().for_each(|(id, offset)| homes[id] = constants.range.part(offset, homes[id].len()));
        }
        Ok((memory, homes))
    }

    /// Records the entries again. The queue hears of each death at once, so it stores only what is read.
    fn redo(&mut self, queue: &Queue, homes: &[AddressRange], outside: &[(BlockId, Access)]) -> Result<()> {
        for (entry, (_, deaths)) in self.tape.entries.drain(..).zip(&self.steps) {
            entry.redo(queue, homes)?;
            let state = &mut *queue.state();
            for &block in deaths {
                state.values.forget(homes[block]);
                state.list.discard(homes[block]);
            }
        }
        let state = &mut *queue.state();
        let mut submitter = Submitter::new(queue.shared, state);
        let kept = kept_blocks(&self.tape, &self.results).map(|block| homes[block]);
        kept.chain(outside.iter().map(|(_, access)| access.range))
            .try_for_each(|range| submitter.write_constants(range))?;
        submitter.submit_all();
        Ok(())
    }
}

/// The blocks that are read after the graph has run.
fn kept_blocks(tape: &Tape, results: &[Touch]) -> impl Iterator<Item = BlockId> {
    results.iter().map(|result| result.block).chain((!tape.asserts.is_empty()).then_some(ASSERT_SLOT))
}

impl Executable {
    /// Destroys the graph that it is made from.
    fn new(shared: &'static Shared, graph: CuGraph, libraries: Vec<Box<dyn Send>>) -> Result<Self> {
        let driver = shared.device.context.driver;
        // SAFETY: the graph is ours, and an executable one does not depend on it.
        unsafe {
            let handle = query(|handle| driver.cuGraphInstantiate(handle, graph, 0));
            let executable = handle.map(|handle| Self { shared, handle, libraries: libraries.into() });
            driver.cuGraphDestroy(graph).and(executable)
        }
    }
}

impl Drop for Executable {
    /// A failure here is that of a broken device, which the next op reports.
    fn drop(&mut self) {
        if self.shared.device.enter().is_ok() {
            // The driver keeps a graph until its launches have finished, but not what NVIDIA's libraries own.
            if !self.libraries.get_mut().is_empty() {
                _ = self.shared.stream.drain();
            }
            // SAFETY: nothing else has the handle.
            _ = unsafe { self.shared.device.context.driver.cuGraphExecDestroy(self.handle) };
        }
    }
}

//! Turns a tape into a CUDA graph, and launches that.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::plan::{Memory, Plan};
use super::tape::{self, ASSERT_SLOT, BlockId, Origin, Tape};
use crate::cuda::driver::{CuGraph, CuGraphExec, query};
use crate::device::Device;
use crate::device::counters::Counter;
use crate::error::Result;
use crate::queue::asserts::DeviceAssert;
use crate::queue::scope::Shared;
use crate::queue::{Access, AddressRange, Queue, scope};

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

struct Executable {
    shared: &'static Shared,
    handle: CuGraphExec,
    libraries: Mutex<Vec<Box<dyn Send>>>,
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
        let Plan { tape, results, .. } = plan;
        tracing::debug!(arena = memory.arena.range.len(), "recorded a graph");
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

//! Joins maps that follow one another into one launch.
//!
//! DL4J runs a dozen small maps in a row for each batch norm, and a launch costs the host more than they cost the GPU.
//! It also copies most large arrays just before it changes them. So a map is held back until other work is queued or a
//! result is read, and those that come meanwhile join it.

use std::ptr;

use super::formula::{ACTIVATIONS, ARITHMETIC, Family, Formula, Identity, ROUNDING, TRANSCENDENTAL};
use super::{Operand, launch};
use crate::abi::chain::{
    ACTIVATIONS_START, ARITHMETIC_START, CHAIN_STEPS, ChainArgs, ChainStep, ROUNDING_START, TRANSCENDENTAL_START,
};
use crate::abi::common::VEC_SIZE;
use crate::array::{DType, Scalar, Tensor};
use crate::device::{self, Address, Grid, Kernel, Queue, dry_run, regions};
use crate::error::Result;

const CHAIN: Kernel<ChainArgs> = Kernel::new("map/chain", "chain_f32");

static FAMILY_STARTS: [(&Family, u32); 4] = [
    (&ARITHMETIC, ARITHMETIC_START),
    (&ROUNDING, ROUNDING_START),
    (&TRANSCENDENTAL, TRANSCENDENTAL_START),
    (&ACTIVATIONS, ACTIVATIONS_START),
];

/// While a chain is held, the GPU may be idle. A longer map starts at once, so that it overlaps the host's next work.
const MOST_ELEMENTS: u64 = 1 << 25;
const FLOAT_BYTES: u64 = size_of::<f32>() as u64;

/// Queues a raw copy as a step, if it is of whole floats within this thread's device. Returns whether it did.
pub fn copy(target: Address, source: Address, bytes: usize) -> Result<bool> {
    let (size, length) = (bytes as u64, bytes as u64 / FLOAT_BYTES);
    let is_here = |start| {
        let region = regions::find(start).filter(|region| region.device == device::current_id() && !region.is_mapped);
        region.is_some_and(|region| size <= region.end - start)
    };
    let is_run = (target | source | size).is_multiple_of(FLOAT_BYTES) && (1..=MOST_ELEMENTS).contains(&length);
    if !is_run || target.abs_diff(source) < size || !is_here(source) || !is_here(target) {
        return Ok(false);
    }
    let queue = device::queue()?;
    queue.will_read(source, bytes)?;
    queue.will_overwrite(target, bytes);
    let (inputs, formula) = ([source, 0, 0], ARITHMETIC_START + Identity.code);
    ChainStep { output: target, inputs, length: length as u32, formula, ..ChainStep::default() }.queue(&queue)?;
    Ok(true)
}

/// Queues a map in FLOAT as a step, if it is short enough and its tensors are alike runs of floats. Returns whether it
/// did.
pub(super) fn map(formula: Formula, inputs: &[Operand], parameters: &[Scalar], output: &Tensor) -> Result<bool> {
    let Some((_, start)) = FAMILY_STARTS.iter().find(|(family, _)| ptr::eq(*family, formula.family)) else {
        return Ok(false);
    };
    let fits = |input: &Operand| match input {
        Operand::Value(_) => true,
        Operand::Tensor(input) => {
            let is_alike = input.shape == output.shape && input.long_axes().eq(output.long_axes());
            input.dtype == DType::F32 && is_alike && (input.is_same_view(output) || !input.overlaps(output))
        }
    };
    let (length, is_rising) = (output.len(), output.long_axes().all(|(_, stride)| stride > 0));
    let is_run = output.dtype == DType::F32 && is_rising && output.is_dense();
    if !is_run || !(1..=MOST_ELEMENTS).contains(&(length as u64)) || dry_run::is_active() || !inputs.iter().all(fits) {
        return Ok(false);
    }
    let queue = device::queue()?;
    let parameters = launch::parameters(parameters, DType::F32)?.map(|bits| f32::from_bits(bits as u32));
    let mut step =
        ChainStep { length: length as u32, formula: start + formula.code, parameters, ..ChainStep::default() };
    for (index, input) in inputs.iter().enumerate() {
        match input {
            Operand::Value(value) => step.values[index] = f32::from_bits(value.bits(DType::F32) as u32),
            Operand::Tensor(tensor) => step.inputs[index] = tensor.reading(&queue)?,
        }
    }
    step.output = output.writing(&queue)?;
    step.queue(&queue).map(|()| true)
}

impl ChainStep {
    fn queue(self, queue: &Queue) -> Result<()> {
        if CHAIN.amend_held(queue, |grid, chain| chain.join(self, grid)) {
            return Ok(());
        }
        let (mut chain, mut grid) = (Box::<ChainArgs>::default(), Grid::of_blocks(0));
        chain.join(self, &mut grid);
        CHAIN.hold(queue, grid, chain)
    }

    /// Whether an element that this step writes would be another thread's in `other`.
    fn crosses(&self, other: &Self) -> bool {
        let end = |start: u64, step: &Self| start + u64::from(step.length) * FLOAT_BYTES;
        let crosses = |&start: &u64| {
            start != 0 && start != self.output && start < end(self.output, self) && self.output < end(start, other)
        };
        crosses(&other.output) || other.inputs.iter().any(crosses)
    }
}

impl ChainArgs {
    /// Returns false, having changed nothing, if the step needs a launch of its own.
    fn join(&mut self, step: ChainStep, grid: &mut Grid) -> bool {
        let earlier = &self.steps[..self.count as usize];
        if earlier.len() == CHAIN_STEPS || earlier.iter().any(|other| other.crosses(&step) || step.crosses(other)) {
            return false;
        }
        self.steps[self.count as usize] = step;
        self.count += 1;
        grid.blocks = grid.blocks.max(Grid::covering((step.length as usize).div_ceil(VEC_SIZE)).blocks);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a step over eight floats joins one that reads bytes 100 to 132 and writes 200 to 232.
    fn joins(input: u64, output: u64) -> bool {
        let step = |input, output| ChainStep { output, inputs: [input, 0, 0], length: 8, ..ChainStep::default() };
        let (mut chain, mut grid) = (ChainArgs::default(), Grid::of_blocks(0));
        assert!(chain.join(step(100, 200), &mut grid));
        chain.join(step(input, output), &mut grid)
    }

    #[test]
    fn steps_may_share_whole_runs_or_what_they_only_read() {
        assert!(joins(200, 200) && joins(200, 100) && joins(104, 300) && joins(232, 168));
    }

    #[test]
    fn a_step_does_not_join_if_a_write_meets_a_shifted_run() {
        assert!(!joins(204, 300) && !joins(172, 300) && !joins(300, 104) && !joins(300, 228));
    }
}

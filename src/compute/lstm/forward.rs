//! The forward pass.

use super::steps::{Slices, Steps, prepared};
use super::{Lstm, States, Trace};
use crate::abi::lstm::{LstmChain, LstmForwardArgs};
use crate::array::Tensor;
use crate::compute::gemm::gemm;
use crate::compute::launch::{Launch, PerReal};
use crate::device::Kernel;
use crate::error::Result;
use crate::kernels;

const FUSED: PerReal<Kernel<LstmForwardArgs>> = kernels!("lstm/step", "lstm_forward", PerReal);
const PAIRED: Kernel<LstmForwardArgs> = Kernel::new("lstm/step", "lstm_forward_paired");
const CELLS: PerReal<Kernel<LstmForwardArgs>> = kernels!("lstm/step", "lstm_forward_cells", PerReal);

impl Lstm {
    pub fn forward(&self, x: &Tensor, initial: States) -> Result<Trace> {
        let [time, batch, features] = x.dims("the input")?;
        let trace = Trace::allocate(x.dtype.floating(), [time, batch, self.units(features)?], self.reversed)?;
        self.forward_into(x, initial, &trace)?;
        Ok(trace)
    }

    /// The trace must not overlap any operand.
    pub fn forward_into(&self, x: &Tensor, initial: States, trace: &Trace) -> Result<()> {
        let ([time, batch, features], dtype) = (x.dims("the input")?, trace.gates.dtype);
        let units = self.units(features)?;
        trace.gates.expect_shape("the trace", &[time, batch, 4 * units])?;
        for (slot, state) in trace.initial()?.iter().zip(initial) {
            state.iter().try_for_each(|state| state.expect_shape("an initial state", &[batch, units]))?;
            state.map_or_else(|| slot.fill(0), |state| slot.assign(state))?;
        }
        if trace.gates.is_empty() {
            return Ok(());
        }
        gemm(1.0, &x.rows()?, &self.input_weights, 0.0, &trace.gates.rows()?)?;

        let launch = Launch::new()?;
        let steps = Steps::new(self, trace, &launch, Slices::updating)?;
        let bias = Slices::optional(self.bias.as_ref(), dtype, &launch)?.at(0);
        // One step would not repay rearranging the weights.
        let is_single = time == 1;
        let transposed = self.recurrent_weights.transpose();
        let transposed = if is_single { transposed.cast(dtype)? } else { prepared(&transposed, dtype)? };
        let weights = (launch.read(&transposed)?, [units, units * units]);
        let ([states_before, _], [states, _]) = (trace.before()?, trace.after()?);
        let (before, after) = (Slices::updating(&states_before, &launch)?, Slices::updating(&states, &launch)?);

        let args = |time, chain| {
            let (hidden_before, hidden) = (before.at(time), after.at(time));
            let products = Steps::products((hidden_before, [units, 0]), weights, units);
            LstmForwardArgs { step: steps.at(time), chain, products, bias, hidden_before, hidden }
        };
        if steps.are_fused() && !is_single {
            let first = if self.reversed { time - 1 } else { 0 };
            let kernel = if steps.are_paired(dtype, &launch) { &PAIRED } else { FUSED.get(dtype) };
            let submit = |chain, grid| launch.submit(kernel, grid, &args(first, chain));
            return steps.run_chained(time, self.reversed, &launch, submit);
        }
        trace.times().try_for_each(|time| {
            gemm(1.0, &states_before.select(0, time)?, &transposed.transpose(), 1.0, &trace.gates.select(0, time)?)?;
            launch.submit(CELLS.get(dtype), steps.cells_grid(), &args(time, LstmChain::default()))
        })
    }
}

//! Backpropagation through time.

use super::steps::{Slices, Steps, prepared};
use super::{Lstm, States, Trace};
use crate::abi::lstm::{LstmBackwardArgs, LstmChain};
use crate::array::{Layout, Tensor};
use crate::compute::gemm::gemm;
use crate::compute::launch::{Launch, PerReal};
use crate::compute::{Fold, Reduce, Term};
use crate::device::Kernel;
use crate::error::Result;
use crate::kernels;

const FUSED: PerReal<Kernel<LstmBackwardArgs>> = kernels!("lstm/step", "lstm_backward", PerReal);
const PAIRED: Kernel<LstmBackwardArgs> = Kernel::new("lstm/step", "lstm_backward_paired");
const CELLS: PerReal<Kernel<LstmBackwardArgs>> = kernels!("lstm/step", "lstm_backward_cells", PerReal);

/// The gradient of every step's gates, from which each of the layer's gradients is one product or sum.
pub struct Deltas<'a> {
    lstm: &'a Lstm,
    trace: &'a Trace,
    gates: Tensor,
    /// Of the initial states. The hidden one lacks what flows back through the recurrent weights.
    hidden: Tensor,
    cell: Tensor,
}

impl Lstm {
    /// `outputs` is the gradient of every step's hidden state, and `last` that of the final states.
    pub fn backward<'a>(&'a self, trace: &'a Trace, outputs: Option<&Tensor>, last: States) -> Result<Deltas<'a>> {
        let ([time, batch, units], dtype) = (trace.sizes(), trace.gates.dtype);
        self.recurrent_weights.expect_shape("the recurrent weights", &[units, 4 * units])?;
        outputs.iter().try_for_each(|gradient| gradient.expect_shape("the gradient", &[time, batch, units]))?;
        let [hidden, cell] = last.map(|gradient| match gradient {
            Some(gradient) => gradient.copy_as(Layout::new(dtype, &[batch, units])),
            None => Tensor::zeros(dtype, &[batch, units]),
        });
        let gates = Tensor::empty(dtype, &trace.gates.shape)?;
        let deltas = Deltas { lstm: self, trace, gates, hidden: hidden?, cell: cell? };
        if !deltas.gates.is_empty() {
            deltas.run_steps(outputs)?;
        }
        Ok(deltas)
    }
}

impl Deltas<'_> {
    fn run_steps(&self, outputs: Option<&Tensor>) -> Result<()> {
        let (launch, units, dtype) = (Launch::new()?, self.trace.sizes()[2], self.gates.dtype);
        let steps = Steps::new(self.lstm, self.trace, &launch, Slices::reading)?;
        let outputs = Slices::optional(outputs, dtype, &launch)?;
        let recurrent = prepared(&self.lstm.recurrent_weights, dtype)?;
        let strides = [4 * units, units];
        let (weights, deltas) = ((launch.read(&recurrent)?, strides), Slices::updating(&self.gates, &launch)?);
        let (hidden_gradient, cell_gradient) = (launch.update(&self.hidden)?, launch.update(&self.cell)?);

        let args = |time, following: Option<usize>, chain| LstmBackwardArgs {
            step: steps.at(time),
            chain,
            products: Steps::products((following.map_or(0, |time| deltas.at(time)), strides), weights, units),
            output_gradient: outputs.at(time),
            hidden_gradient,
            cell_gradient,
            deltas: deltas.at(time),
        };
        let mut following = None;
        for time in self.trace.times().rev() {
            // The last step has no product, so a chain starts with the one before it.
            if following.is_some() && steps.are_fused() {
                let kernel = if steps.are_paired(dtype, &launch) { &PAIRED } else { FUSED.get(dtype) };
                let submit = |chain, grid| launch.submit(kernel, grid, &args(time, following, chain));
                return steps.run_chained(self.trace.sizes()[0] - 1, !self.trace.reversed, &launch, submit);
            }
            following.map_or(Ok(()), |time| self.send_back(time, &recurrent))?;
            launch.submit(CELLS.get(dtype), steps.cells_grid(), &args(time, following, LstmChain::default()))?;
            following = Some(time);
        }
        Ok(())
    }

    /// Adds what the gates of one step send to the hidden state before it.
    fn send_back(&self, time: usize, recurrent_weights: &Tensor) -> Result<()> {
        gemm(1.0, &self.gates.select(0, time)?, &recurrent_weights.transpose(), 1.0, &self.hidden)
    }

    /// The gradient of the input.
    pub fn input(&self) -> Result<Tensor> {
        self.gates.times_matrix(&self.lstm.input_weights.transpose())
    }

    pub fn write_input_weights(&self, x: &Tensor, gradient: &Tensor) -> Result<()> {
        gemm(1.0, &x.rows()?.transpose(), &self.gates.rows()?, 0.0, gradient)
    }

    pub fn write_recurrent_weights(&self, gradient: &Tensor) -> Result<()> {
        let [hidden, _] = self.trace.before()?;
        self.write_input_weights(&hidden, gradient)
    }

    pub fn write_bias(&self, gradient: &Tensor) -> Result<()> {
        Reduce::new(Fold::Sum).write(&self.gates, &[0, 1], gradient)
    }

    pub fn write_peepholes(&self, gradient: &Tensor) -> Result<()> {
        let (order, units) = (self.lstm.rule.order, self.trace.sizes()[2]);
        let ([_, before], [_, after]) = (self.trace.before()?, self.trace.after()?);
        let peepholes_of = [(order.input, &before), (order.forget, &before), (order.output, &after)];
        peepholes_of.into_iter().enumerate().try_for_each(|(index, (gate, cells))| {
            let deltas = self.gates.narrow(2, gate as usize * units, units)?;
            let target = gradient.narrow(0, index * units, units)?;
            Reduce::new(Fold::Sum).of(Term::Product).write_pairs(&deltas, Some(cells), &[0, 1], &target)
        })
    }

    /// The gradients of the initial hidden and cell states.
    pub fn into_initial(self) -> Result<[Tensor; 2]> {
        if let Some(first) = self.trace.times().next() {
            self.send_back(first, &self.lstm.recurrent_weights)?;
        }
        Ok([self.hidden, self.cell])
    }
}

//! A sequence of one step that needs no trace, as in generating text. It is one launch, with no arrays in between.

use super::Lstm;
use super::steps::{Slices, Steps, prepared};
use crate::abi::lstm::{LstmChain, LstmForwardArgs, LstmSingleArgs};
use crate::array::{Order, Tensor};
use crate::compute::launch::{Launch, PerReal, real_type};
use crate::device::Kernel;
use crate::error::Result;
use crate::kernels;

const SINGLE: PerReal<Kernel<LstmSingleArgs>> = kernels!("lstm/step", "lstm_single", PerReal);

impl Lstm {
    /// Whether [`Lstm::single_step`] is the quicker way.
    pub fn suits_single_step(&self, [time, batch, units]: [usize; 3]) -> bool {
        let features = self.input_weights.shape[0];
        time == 1 && batch * units > 0 && Steps::is_small(batch, units, units + features)
    }

    /// `x` is `[batch, features]`, and all the others are `[batch, units]`. The outputs are the step's result, and the
    /// new hidden and cell states.
    pub fn single_step(&self, x: &Tensor, initial: [&Tensor; 2], outputs: [&Tensor; 3]) -> Result<()> {
        let ([batch, features], dtype) = (x.dims("the input")?, real_type(x.dtype));
        let units = self.units(features)?;
        initial.iter().try_for_each(|state| state.expect_shape("an initial state", &[batch, units]))?;
        outputs.iter().try_for_each(|output| output.expect_shape("an output", &[batch, units]))?;

        let (x, hidden, cell) = (prepared(x, dtype)?, prepared(initial[0], dtype)?, prepared(initial[1], dtype)?);
        let input_weights = prepared(&self.input_weights.transpose(), dtype)?;
        let recurrent_weights = prepared(&self.recurrent_weights.transpose(), dtype)?;
        let operands = [&x, &hidden, &cell, &input_weights, &recurrent_weights];
        let operands = operands.into_iter().chain(self.bias.iter()).chain(&self.peepholes).chain(&self.mask);
        let target = |index: usize| {
            let output = outputs[index];
            let is_apart =
                !operands.clone().chain(outputs[..index].iter().copied()).any(|other| other.overlaps(output));
            let is_ready = is_apart && output.dtype == dtype && output.is_contiguous(Order::C);
            if is_ready { Ok(output.clone()) } else { Tensor::empty(dtype, &output.shape) }
        };
        let targets = [target(0)?, target(1)?, target(2)?];

        let launch = Launch::new()?;
        let steps = Steps::without_trace(self, [1, batch, units], dtype, &launch)?;
        let product = |rows: &Tensor, weights: &Tensor, depth: usize| {
            let (rows, weights) = (launch.read(rows)?, launch.read(weights)?);
            Result::Ok(Steps::products((rows, [depth, 0]), (weights, [depth, units * depth]), depth))
        };
        let (input_products, products) =
            (product(&x, &input_weights, features)?, product(&hidden, &recurrent_weights, units)?);
        let bias = Slices::optional(self.bias.as_ref(), dtype, &launch)?.at(0);
        let mut step = steps.at(0);
        (step.cell_before, step.cell) = (launch.read(&cell)?, launch.overwrite(&targets[2])?);
        let (hidden_before, hidden) = (products.rows, launch.overwrite(&targets[1])?);
        let forward = LstmForwardArgs { step, chain: LstmChain::default(), products, bias, hidden_before, hidden };
        let args = LstmSingleArgs { forward, input_products, sequence: launch.overwrite(&targets[0])? };
        launch.submit(SINGLE.get(dtype), steps.fused_grid(1), &args)?;
        outputs.iter().zip(&targets).try_for_each(|(output, target)| output.assign(target))
    }
}

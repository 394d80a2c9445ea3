//! TensorFlow's `BlockLSTM` and `LSTMBlockCell`, which have one matrix of weights and return every gate.

use crate::array::{Order, Tensor};
use crate::bail;
use crate::compute::lstm::{Activation, CellRule, Curve, GateOrder, Lstm, Masking};
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};
use crate::ops::rnn::sequences::{Format, results, split, state_type};

/// The first input is a length, which ND4J ignores.
pub fn sequence(call: &Call) -> Result<Tensors> {
    let [_, x, operands @ ..] = call.take::<9>()?;
    let format = match call.int(1)? {
        0 => Format::TIME_FIRST,
        1 => Format::TIME_LAST,
        2 => Format::BATCH_FIRST,
        other => bail!("the data format must be 0, 1 or 2, but is {other}"),
    };
    let outputs = run(call, &format.time_major(x, "the input")?, operands)?;
    results(outputs.iter().map(|output| format.restore(output)).collect::<Result<Tensors>>()?, x, Order::C)
}

pub fn cell(call: &Call) -> Result<Tensors> {
    let [x, operands @ ..] = call.take::<8>()?;
    x.dims::<2>("the input")?;
    let outputs = run(call, &x.unsqueeze(0)?, operands)?;
    results(outputs.iter().map(|output| output.squeeze(0)).collect::<Result<Tensors>>()?, x, Order::C)
}

/// The input gate, the cell, the forget gate, the output gate, the candidate, the squashed cell and the output.
fn run(call: &Call, x: &Tensor, operands: [&Tensor; 7]) -> Result<[Tensor; 7]> {
    let [cell, hidden, weights, peepholes @ .., bias] = operands;
    let [forget_bias, clip] = call.floats_from(0)?;
    let dtype = state_type(x);
    let features = x.shape[2];
    let [_, units] = cell.dims("the cell state")?;
    weights.expect_shape("the weights", &[features + units, units.saturating_mul(4)])?;
    bias.expect_shape("the bias", &[4 * units])?;

    let bias = bias.copy_as(bias.like(dtype))?;
    let [_, _, forget, _] = split(&bias)?;
    forget.assign(&forget.add(forget_bias)?)?;
    let peepholes = call.is_set(0)?.then(|| joined_peepholes(peepholes, units)).transpose()?;

    let gate = Activation::plain(Curve::Sigmoid);
    let squash = Activation::plain(Curve::Tanh);
    let order = GateOrder { input: 0, candidate: 1, forget: 2, output: 3 };
    let lstm = Lstm {
        rule: CellRule { order, gate, candidate: squash, output: squash, masking: Masking::Skip, clip },
        input_weights: weights.narrow(0, 0, features)?,
        recurrent_weights: weights.narrow(0, features, units)?,
        bias: Some(bias),
        peepholes,
        mask: None,
        reversed: false,
    };
    let trace = lstm.forward(x, [Some(hidden), Some(cell)])?;
    let [input, candidate, forget, output] = split(&trace.gates)?;
    let [hidden, cells] = trace.after()?;
    let squashed = cells.tanh()?;
    Ok([input.sigmoid()?, cells, forget.sigmoid()?, output.sigmoid()?, candidate.tanh()?, squashed, hidden])
}

fn joined_peepholes(peepholes: [&Tensor; 3], units: usize) -> Result<Tensor> {
    let joined = Tensor::empty(peepholes[0].dtype, &[3 * units])?;
    split::<3>(&joined)?.iter().zip(peepholes).try_for_each(|(part, weights)| part.assign(weights))?;
    Ok(joined)
}

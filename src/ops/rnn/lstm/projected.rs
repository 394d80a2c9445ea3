//! `lstm` and `lstmCell`: the LSTM whose hidden state may be projected to another width before it is fed back.

use crate::array::Tensor;
use crate::compute::formula::ClampMagnitude;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};
use crate::ops::rnn::sequences::{checked, results, split, state_type};

pub fn sequence(call: &Call) -> Result<Tensors> {
    let [x, hidden] = call.take()?;
    results(run(call, x)?, x, hidden.order)
}

pub fn cell(call: &Call) -> Result<Tensors> {
    let [x, hidden] = call.take()?;
    x.dims::<2>("the input")?;
    let [hiddens, cells] = run(call, &x.unsqueeze(0)?)?;
    results([hiddens.squeeze(0)?, cells.squeeze(0)?], x, hidden.order)
}

fn clipped(state: Tensor, bound: f64) -> Result<Tensor> {
    if bound > 0.0 { state.zip(ClampMagnitude, bound) } else { Ok(state) }
}

/// Every step's hidden and cell state.
fn run(call: &Call, x: &Tensor) -> Result<[Tensor; 2]> {
    let [_, hidden, cell, input_weights, recurrent_weights, peepholes, projection, bias] = call.take()?;
    let has_peepholes = call.is_set(0)?;
    let is_projected = call.is_set(1)?;
    let [cell_bound, hidden_bound, forget_bias] = call.floats_from(0)?;
    let dtype = state_type(x);
    let [time, batch, features] = x.dims("the input")?;
    let [_, width] = hidden.dims("the hidden state")?;
    let [_, units] = cell.dims("the cell state")?;
    ensure!(is_projected || width == units, "without a projection, the states {hidden} and {cell} must be alike");

    let mut hidden = checked(hidden, "the hidden state", &[batch, width], dtype)?;
    let mut cell = checked(cell, "the cell state", &[batch, units], dtype)?;
    let input_weights = checked(input_weights, "the input weights", &[features, units.saturating_mul(4)], dtype)?;
    let recurrent_weights = checked(recurrent_weights, "the recurrent weights", &[width, 4 * units], dtype)?;
    let [input_peephole, forget_peephole, output_peephole] =
        split(&checked(peepholes, "the peephole weights", &[3 * units], dtype)?)?;
    let projection = checked(projection, "the projection", &[units, width], dtype)?;
    let sums = x.cast(dtype)?.times_matrix(&input_weights)?.add(&checked(bias, "the bias", &[4 * units], dtype)?)?;

    let gate = |sum: Tensor, peephole: &Tensor, cell: &Tensor| {
        if has_peepholes { sum.add(&cell.mul(peephole)?)?.sigmoid() } else { sum.sigmoid() }
    };
    let hiddens = Tensor::empty(dtype, &[time, batch, width])?;
    let cells = Tensor::empty(dtype, &[time, batch, units])?;
    for step in 0..time {
        let [input, forget, candidate, output] =
            split(&sums.select(0, step)?.add(&hidden.matmul(&recurrent_weights)?)?)?;
        let kept = gate(forget.add(forget_bias)?, &forget_peephole, &cell)?.mul(&cell)?;
        let added = gate(input, &input_peephole, &cell)?.mul(&candidate.tanh()?)?;
        cell = clipped(kept.add(&added)?, cell_bound)?;
        hidden = gate(output, &output_peephole, &cell)?.mul(&cell.tanh()?)?;
        if is_projected {
            hidden = clipped(hidden.matmul(&projection)?, hidden_bound)?;
        }
        hiddens.select(0, step)?.assign(&hidden)?;
        cells.select(0, step)?.assign(&cell)?;
    }
    Ok([hiddens, cells])
}

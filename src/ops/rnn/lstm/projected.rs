//! `lstm` and `lstmCell`: the LSTM whose hidden state may be projected to another width before it is fed back.

use crate::array::Tensor;
use crate::compute::recurrence::Cell;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};
use crate::ops::rnn::sequences::{biased_products, checked, results, split, state_type};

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

    let hidden = checked(hidden, "the hidden state", &[batch, width], dtype)?;
    let cell = checked(cell, "the cell state", &[batch, units], dtype)?;
    let input_weights = checked(input_weights, "the input weights", &[features, units.saturating_mul(4)], dtype)?;
    let recurrent_weights = checked(recurrent_weights, "the recurrent weights", &[width, 4 * units], dtype)?;
    let peepholes = checked(peepholes, "the peephole weights", &[3 * units], dtype)?;
    let projection = checked(projection, "the projection", &[units, width], dtype)?;
    let bias = checked(bias, "the bias", &[4 * units], dtype)?.duplicate()?;
    let [_, forget, _, _] = split(&bias)?;
    forget.assign(&forget.add(forget_bias)?)?;

    let hiddens = Tensor::empty(dtype, &[time + 1, batch, width])?;
    let cells = Tensor::empty(dtype, &[time + 1, batch, units])?;
    hiddens.select(0, 0)?.assign(&hidden)?;
    cells.select(0, 0)?.assign(&cell)?;
    let lstm = Cell::ProjectedLstm {
        sums: &biased_products(&x.cast(dtype)?, &input_weights, &bias)?,
        cells: &cells,
        peepholes: has_peepholes.then_some(&peepholes),
        projection: is_projected.then_some(&projection),
        bounds: [cell_bound, hidden_bound],
    };
    lstm.run(&recurrent_weights, &hiddens)?;
    Ok([hiddens.narrow(0, 1, time)?, cells.narrow(0, 1, time)?])
}

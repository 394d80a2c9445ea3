//! A GRU over a sequence. Its reset gate applies after the recurrent product, as in cuDNN and PyTorch.

use super::sequences::{biased_products, checked, results, state_type};
use crate::array::Tensor;
use crate::compute::gemm::gemm;
use crate::compute::recurrence::Cell;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};

/// A forward pass. The columns of the weights are the reset gate, the update gate and the candidate.
struct Gru {
    x: Tensor,
    input_weights: Tensor,
    recurrent_weights: Tensor,
    /// `[time, batch, 3 units]`: after their activations.
    gates: Tensor,
    /// `[time, batch, units]`: the candidate's part of the recurrent product.
    recalled: Tensor,
    /// `[time + 1, batch, units]`
    states: Tensor,
}

fn run(call: &Call) -> Result<Gru> {
    let [x, initial, input_weights, recurrent_weights, bias] = call.take()?;
    let [time, batch, features] = x.dims("the input")?;
    let [_, units] = initial.dims("the initial state")?;
    let dtype = state_type(initial);
    let width = units.saturating_mul(3);
    initial.expect_shape("the initial state", &[batch, units])?;
    let input_weights = checked(input_weights, "the input weights", &[features, width], dtype)?;
    let recurrent_weights = checked(recurrent_weights, "the recurrent weights", &[units, width], dtype)?;
    let x = x.cast(dtype)?;
    let gates = biased_products(&x, &input_weights, &checked(bias, "the bias", &[width], dtype)?)?;
    let recalled = Tensor::empty(dtype, &[time, batch, units])?;
    let states = Tensor::empty(dtype, &[time + 1, batch, units])?;
    states.select(0, 0)?.assign(initial)?;
    Cell::Gru { gates: &gates, recalled: &recalled }.run(&recurrent_weights, &states)?;
    Ok(Gru { x, input_weights, recurrent_weights, gates, recalled, states })
}

pub fn sequence(call: &Call) -> Result<Tensors> {
    let Gru { x, states, .. } = run(call)?;
    let initial = call.input(1)?;
    results([states.narrow(0, 1, x.shape[0])?], initial, initial.order)
}

pub fn sequence_gradients(call: &Call) -> Result<Tensors> {
    let Gru { x, input_weights, recurrent_weights, gates, recalled, states } = run(call)?;
    let before = states.narrow(0, 0, x.shape[0])?;
    let given = call.input(5)?;
    let gradient = checked(given, "the gradient", &before.shape, x.dtype)?;

    // The steps run against time, and the first is sent zeros.
    let [time, batch, units] = before.dims("the states")?;
    let messages = Tensor::empty(x.dtype, &[time + 1, batch, 3 * units])?;
    messages.select(0, time)?.fill(0)?;
    let candidate_deltas = Tensor::empty(x.dtype, &before.shape)?;
    let carried = Tensor::zeros(x.dtype, &[batch, units])?;
    let cell = Cell::GruBackward {
        gates: &gates.flip(0)?,
        recalled: &recalled.flip(0)?,
        states_before: &before.flip(0)?,
        gradient: &gradient.flip(0)?,
        candidate_deltas: &candidate_deltas.flip(0)?,
        carried: &carried,
    };
    cell.run(&recurrent_weights.transpose(), &messages.flip(0)?)?;
    gemm(1.0, &messages.select(0, 0)?, &recurrent_weights.transpose(), 1.0, &carried)?;
    let deltas = messages.narrow(0, 0, time)?;
    let recurrent_gradient = before.matrix_gradient(&deltas)?;

    // The input's part of the candidate does not pass through the reset gate.
    deltas.narrow(2, 2 * units, units)?.assign(&candidate_deltas)?;
    let input = deltas.times_matrix(&input_weights.transpose())?;
    let bias = deltas.sum(&[0, 1], false)?;
    results([input, carried, x.matrix_gradient(&deltas)?, recurrent_gradient, bias], given, given.order)
}

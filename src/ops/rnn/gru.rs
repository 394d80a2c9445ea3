//! A GRU over a sequence. Its reset gate applies after the recurrent product, as in cuDNN and PyTorch.

use super::sequences::{checked, results, split, state_type};
use crate::array::Tensor;
use crate::compute::formula::{Add, Multiply, MultiplyAdd, Sigmoid, Tanh, TimesOneMinus};
use crate::compute::gemm::gemm;
use crate::compute::{Formula, Map};
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};

/// A forward pass. The columns of the weights are the reset gate, the update gate and the candidate.
struct Gru {
    x: Tensor,
    input_weights: Tensor,
    recurrent_weights: Tensor,
    /// `[time, batch, 3 units]`: after their activations.
    gates: Tensor,
    /// `[time, batch, 3 units]`
    recurrent_products: Tensor,
    /// `[time + 1, batch, units]`
    states: Tensor,
}

fn write(formula: Formula, operands: &[&Tensor], target: &Tensor) -> Result<()> {
    operands.iter().fold(Map::new(formula), |map, &operand| map.of(operand)).write(target)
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
    let gates = x.times_matrix(&input_weights)?.add(&checked(bias, "the bias", &[width], dtype)?)?;
    let recurrent_products = Tensor::empty(dtype, &gates.shape)?;
    let states = Tensor::empty(dtype, &[time + 1, batch, units])?;
    states.select(0, 0)?.assign(initial)?;

    for step in 0..time {
        let state = states.select(0, step)?;
        let sums = gates.select(0, step)?;
        let products = recurrent_products.select(0, step)?;
        gemm(1.0, &state, &recurrent_weights, 0.0, &products)?;
        let both_gates = sums.narrow(1, 0, 2 * units)?;
        write(Sigmoid, &[&both_gates.add(&products.narrow(1, 0, 2 * units)?)?], &both_gates)?;
        let [reset, update, candidate] = split(&sums)?;
        let [_, _, recalled] = split(&products)?;
        write(MultiplyAdd, &[&reset, &recalled, &candidate], &candidate)?;
        write(Tanh, &[&candidate], &candidate)?;
        write(MultiplyAdd, &[&update, &state.sub(&candidate)?, &candidate], &states.select(0, step + 1)?)?;
    }
    Ok(Gru { x, input_weights, recurrent_weights, gates, recurrent_products, states })
}

pub fn sequence(call: &Call) -> Result<Tensors> {
    let Gru { x, states, .. } = run(call)?;
    let initial = call.input(1)?;
    results([states.narrow(0, 1, x.shape[0])?], initial, initial.order)
}

pub fn sequence_gradients(call: &Call) -> Result<Tensors> {
    let Gru { x, input_weights, recurrent_weights, gates, recurrent_products, states } = run(call)?;
    let before = states.narrow(0, 0, x.shape[0])?;
    let given = call.input(5)?;
    let gradient = checked(given, "the gradient", &before.shape, x.dtype)?;

    // The derivative of a step's new state by each gate's input. None of this depends on the gradient.
    let [reset, update, candidate] = split(&gates)?;
    let [_, _, recalled] = split(&recurrent_products)?;
    let by_candidate = update.rsub(1)?.mul(&candidate.square()?.rsub(1)?)?;
    let by_update = before.sub(&candidate)?.mul(&update.map(TimesOneMinus)?)?;
    let by_reset = by_candidate.mul(&recalled)?.mul(&reset.map(TimesOneMinus)?)?;
    let by_recalled = by_candidate.mul(&reset)?;

    let [time, batch, units] = before.dims("the states")?;
    let slopes = Tensor::empty(x.dtype, &[time, batch, 3, units])?;
    for (index, slope) in [&by_reset, &by_update, &by_recalled].into_iter().enumerate() {
        slopes.select(2, index)?.assign(slope)?;
    }
    let totals = Tensor::empty(x.dtype, &before.shape)?;
    let deltas = Tensor::empty(x.dtype, &gates.shape)?;
    let mut carried = Tensor::zeros(x.dtype, &[batch, units])?;
    for step in (0..time).rev() {
        let total = totals.select(0, step)?;
        let delta = deltas.select(0, step)?;
        write(Add, &[&carried, &gradient.select(0, step)?], &total)?;
        write(Multiply, &[&slopes.select(0, step)?, &total.unsqueeze(1)?], &delta.reshape(&[batch, 3, units])?)?;
        carried = total.mul(&update.select(0, step)?)?;
        gemm(1.0, &delta, &recurrent_weights.transpose(), 1.0, &carried)?;
    }
    let recurrent_gradient = before.matrix_gradient(&deltas)?;

    // The input's part of the candidate does not pass through the reset gate.
    write(Multiply, &[&totals, &by_candidate], &deltas.narrow(2, 2 * units, units)?)?;
    let input = deltas.times_matrix(&input_weights.transpose())?;
    let bias = deltas.sum(&[0, 1], false)?;
    results([input, carried, x.matrix_gradient(&deltas)?, recurrent_gradient, bias], given, given.order)
}

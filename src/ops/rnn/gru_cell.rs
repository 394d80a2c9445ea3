//! TensorFlow's `GRUBlockCell`. Unlike in `gru`, the reset gate applies before the recurrent product.

use super::sequences::{biased_products, checked, joined, results, split, state_type};
use crate::array::Tensor;
use crate::compute::formula::TimesOneMinus;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};

/// A step. Each matrix of weights has rows for the input, then rows for the state.
struct Step {
    state: Tensor,
    gate_weights: Tensor,
    candidate_weights: Tensor,
    gate_inputs: Tensor,
    candidate_inputs: Tensor,
    /// The reset and the update gate, side by side.
    gates: Tensor,
    candidate: Tensor,
}

fn run(call: &Call) -> Result<Step> {
    let [x, state, gate_weights, candidate_weights, gate_bias, candidate_bias] = call.take()?;
    let [batch, features] = x.dims("the input")?;
    let [_, units] = state.dims("the state")?;
    let dtype = state_type(x);
    let state = checked(state, "the state", &[batch, units], dtype)?;
    let gate_weights = checked(gate_weights, "the gates' weights", &[features + units, 2 * units], dtype)?;
    let candidate_weights = checked(candidate_weights, "the candidate's weights", &[features + units, units], dtype)?;
    let gate_bias = checked(gate_bias, "the gates' bias", &[2 * units], dtype)?;
    let candidate_bias = checked(candidate_bias, "the candidate's bias", &[units], dtype)?;

    let x = x.cast(dtype)?;
    let gate_inputs = joined(&x, &state)?;
    let gates = biased_products(&gate_inputs, &gate_weights, &gate_bias)?.sigmoid()?;
    let [reset, _] = split(&gates)?;
    let candidate_inputs = joined(&x, &reset.mul(&state)?)?;
    let candidate = biased_products(&candidate_inputs, &candidate_weights, &candidate_bias)?.tanh()?;
    Ok(Step { state, gate_weights, candidate_weights, gate_inputs, candidate_inputs, gates, candidate })
}

pub fn cell(call: &Call) -> Result<Tensors> {
    let Step { state, gates, candidate, .. } = run(call)?;
    let [x, given] = call.take()?;
    let [reset, update] = split(&gates)?;
    let next = state.sub(&candidate)?.mul(&update)?.add(&candidate)?;
    results([reset, update, candidate, next], x, given.order)
}

/// The gradients given for the two gates and the candidate are totals: they already hold what reaches each of them
/// through the cell's other outputs.
pub fn cell_gradients(call: &Call) -> Result<Tensors> {
    let step = run(call)?;
    let [x, _, _, _, _, _, given @ ..] = call.take::<10>()?;
    let [of_reset, of_update, of_candidate, of_next] =
        given.map(|gradient| checked(gradient, "each gradient", &step.state.shape, step.state.dtype));
    let gate_deltas = joined(&of_reset?, &of_update?)?.mul(&step.gates.map(TimesOneMinus)?)?;
    let candidate_deltas = of_candidate?.mul(&step.candidate.square()?.rsub(1)?)?;

    let features = x.shape[1];
    let units = step.state.shape[1];
    let sent_back = |deltas: &Tensor, weights: &Tensor| -> Result<_> {
        let both = deltas.matmul(&weights.transpose())?;
        Ok((both.narrow(1, 0, features)?, both.narrow(1, features, units)?))
    };
    let (input, state) = sent_back(&gate_deltas, &step.gate_weights)?;
    let (more_input, reset_state) = sent_back(&candidate_deltas, &step.candidate_weights)?;
    let [reset, update] = split(&step.gates)?;
    let gradients = [
        input.add(&more_input)?,
        state.add(&reset_state.mul(&reset)?)?.add(&of_next?.mul(&update)?)?,
        step.gate_inputs.matrix_gradient(&gate_deltas)?,
        step.candidate_inputs.matrix_gradient(&candidate_deltas)?,
        gate_deltas.sum(&[0], false)?,
        candidate_deltas.sum(&[0], false)?,
    ];
    results(gradients, x, x.order)
}

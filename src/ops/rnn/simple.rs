//! The plain recurrent layer: `h = tanh(x W + h R + b)`.

use super::sequences::{Format, biased_products, checked, joined, results, split, state_type, within_lengths};
use crate::array::Tensor;
use crate::compute::recurrence::Cell;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};

fn format(is_time_major: bool) -> Format {
    if is_time_major { Format::TIME_FIRST } else { Format::BATCH_FIRST }
}

/// The weights may be followed by an initial state, by lengths, or by both.
pub fn unidirectional(call: &Call, is_time_major: bool) -> Result<Tensors> {
    let [x, weights @ ..] = call.take::<4>()?;
    let format = format(is_time_major);
    let (initial, lengths) = match &call.inputs[4..] {
        [] => (None, None),
        [initial] if initial.rank() == 2 => (Some(initial), None),
        [lengths] => (None, Some(lengths)),
        [initial, lengths, ..] => (Some(initial), Some(lengths)),
    };
    let [outputs, last] = run(&format.time_major(x, "the input")?, weights, initial, lengths, false)?;
    results([format.restore(&outputs)?, last], x, x.order)
}

/// The weights of both directions may be followed by two initial states, by lengths, or by all three.
pub fn bidirectional(call: &Call, is_time_major: bool) -> Result<Tensors> {
    let [x, a, b, c, backward_weights @ ..] = call.take::<7>()?;
    let format = format(is_time_major);
    let (initial, lengths) = match &call.inputs[7..] {
        [] => ([None, None], None),
        [lengths] => ([None, None], Some(lengths)),
        [forward, backward, rest @ ..] => ([Some(forward), Some(backward)], rest.first()),
    };
    let sequence = format.time_major(x, "the input")?;
    let [forward, forward_last] = run(&sequence, [a, b, c], initial[0], lengths, false)?;
    let [backward, backward_last] = run(&sequence, backward_weights, initial[1], lengths, true)?;
    results([format.restore(&forward)?, format.restore(&backward)?, forward_last, backward_last], x, x.order)
}

/// Like [`bidirectional`], with the two output sequences side by side.
pub fn bidirectional_joined(call: &Call) -> Result<Tensors> {
    let mut outputs = bidirectional(call, true)?;
    let forward = outputs.remove(0);
    outputs[0] = joined(&forward, &outputs[0])?.with_order(forward.order);
    Ok(outputs)
}

/// The outputs, which are zero past an example's length, and the last state.
fn run(
    x: &Tensor,
    [input_weights, recurrent_weights, bias]: [&Tensor; 3],
    initial: Option<&Tensor>,
    lengths: Option<&Tensor>,
    reversed: bool,
) -> Result<[Tensor; 2]> {
    let [time, batch, features] = x.dims("the input")?;
    let [_, units] = input_weights.dims("the input weights")?;
    let dtype = state_type(x);
    let input_weights = checked(input_weights, "the input weights", &[features, units], dtype)?;
    let recurrent_weights = checked(recurrent_weights, "the recurrent weights", &[units, units], dtype)?;
    let [input_bias, recurrent_bias] = split(&checked(bias, "the bias", &[2 * units], dtype)?)?;
    let active = lengths.map(|lengths| within_lengths(lengths, [time, batch], false)?.unsqueeze(2)).transpose()?;
    let states = Tensor::empty(dtype, &[time + 1, batch, units])?;
    match initial {
        Some(initial) => {
            states.select(0, 0)?.assign(&checked(initial, "the initial state", &[batch, units], dtype)?)?
        }
        None => states.select(0, 0)?.fill(0)?,
    }

    let outputs = biased_products(&x.cast(dtype)?, &input_weights, &input_bias.add(&recurrent_bias)?)?;
    let in_order = |sequence: &Tensor| if reversed { sequence.flip(0) } else { Ok(sequence.clone()) };
    let active = active.as_ref().map(in_order).transpose()?;
    Cell::Tanh { sums: &in_order(&outputs)?, active: active.as_ref() }.run(&recurrent_weights, &states)?;
    Ok([outputs, states.select(0, time)?])
}

//! `lstmLayer`, its one-step form, and their gradients.

use super::arguments::{Directions, Layer, Parameters};
use crate::array::Tensor;
use crate::compute::lstm::Lstm;
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};
use crate::ops::rnn::sequences::{results, state_type};

/// Whether the sequence, the last hidden state and the last cell state are outputs.
fn wanted(call: &Call) -> Result<[bool; 3]> {
    let wanted = [5, 6, 7].map(|index| call.flag_or(index, false));
    ensure!(wanted.contains(&true), "flags 5 to 7 must ask for some output, but the flags are {:?}", call.flags);
    Ok(wanted)
}

pub fn sequence(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let wanted = wanted(call)?;
    let outputs = forward(&Layer::of_sequence(call)?)?.into_iter().zip(wanted);
    results(outputs.filter_map(|(output, is_wanted)| is_wanted.then_some(output)), x, x.order)
}

pub fn cell(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let [_, hidden, cell] = forward(&Layer::of_cell(call)?)?;
    let unbatched = |state: Tensor| if x.rank() == 1 { state.squeeze(0) } else { Ok(state) };
    results([unbatched(hidden)?, unbatched(cell)?], x, x.order)
}

/// A gradient follows the layer's inputs for each output that it has. One may be a scalar.
pub fn sequence_gradients(call: &Call) -> Result<Tensors> {
    let layer = Layer::of_sequence(call)?;
    let [sequence, state] = layer.output_shapes()?;
    let mut next = layer.inputs;
    let mut gradient = |is_given: bool, shape: &[usize]| {
        next += usize::from(is_given);
        is_given.then(|| stretched(call.input(next - 1)?, shape)).transpose()
    };
    let [has_sequence, has_hidden, has_cell] = wanted(call)?;
    let given = [gradient(has_sequence, &sequence)?, gradient(has_hidden, &state)?, gradient(has_cell, &state)?];
    let (x, parameters) = backward(&layer, given)?;
    let lengths = layer.lengths.as_ref().map(|lengths| Tensor::zeros(lengths.dtype, &lengths.shape)).transpose()?;
    like_inputs(call, layer.format.restore(&x)?, parameters, lengths)
}

pub fn cell_gradients(call: &Call) -> Result<Tensors> {
    let layer = Layer::of_cell(call)?;
    let [_, state] = layer.output_shapes()?;
    let gradient = call.input(layer.inputs)?;
    gradient.expect_shape("the gradient", &state[2 - call.input(0)?.rank()..])?;
    let (x, parameters) = backward(&layer, [None, Some(gradient.rows()?), None])?;
    like_inputs(call, x, parameters, None)
}

fn stretched(gradient: &Tensor, shape: &[usize]) -> Result<Tensor> {
    if gradient.len() != 1 {
        gradient.expect_shape("a gradient", shape)?;
    }
    gradient.broadcast_to(shape)
}

fn like_inputs(call: &Call, x: Tensor, gradients: Parameters, lengths: Option<Tensor>) -> Result<Tensors> {
    let Parameters { input_weights, recurrent_weights, bias, hidden, cell, peepholes } = gradients;
    let optional = [bias, lengths, hidden, cell, peepholes].into_iter().flatten();
    let all = [x, input_weights, recurrent_weights].into_iter().chain(optional).zip(call.inputs);
    all.map(|(gradient, input)| Ok(gradient.reshape(&input.shape)?.cast(input.dtype)?.with_order(input.order)))
        .collect()
}

/// Zeros in place of the padding, whatever that holds.
fn without_padding(lstm: &Lstm, sequence: &Tensor) -> Result<Tensor> {
    lstm.mask.as_ref().map_or_else(|| Ok(sequence.clone()), |mask| mask.unsqueeze(2)?.choose(sequence, 0))
}

/// An example of length 0 ends in states of zero, not in its initial ones.
fn without_empty_examples(layer: &Layer, state: &Tensor) -> Result<Tensor> {
    let Some(lengths) = &layer.lengths else { return Ok(state.clone()) };
    lengths.greater_or_equal(1)?.unsqueeze(1)?.choose(state, 0)
}

/// The output sequence, and the last hidden and cell states.
fn forward(layer: &Layer) -> Result<[Tensor; 3]> {
    let [sequence, state] = layer.output_shapes()?;
    let [sequence, hidden, cell] = [&sequence, &state, &state].map(|shape| Tensor::empty(state_type(&layer.x), shape));
    let sequence = sequence?;
    let last = [hidden?, cell?];
    for way in layer.ways() {
        let (lstm, initial) = layer.lstm(way)?;
        let trace = lstm.forward(&layer.x, initial.each_ref().map(Option::as_ref))?;
        let [outputs, _] = trace.after()?;
        let share = layer.output_share(&sequence, way)?;
        let outputs = without_padding(&lstm, &outputs)?;
        let is_added = way == 1 && layer.directions == Directions::Summed;
        share.assign(&if is_added { share.add(&outputs)? } else { outputs })?;
        for (states, state) in last.iter().zip(trace.last()?) {
            layer.share(states, way)?.assign(&without_empty_examples(layer, &state)?)?;
        }
    }
    let [hidden, cell] = last;
    Ok([sequence, hidden, cell])
}

/// From the gradients of [`forward`]'s results, those of the time-major input and of the parameters.
fn backward(layer: &Layer, [sequence, hidden, cell]: [Option<Tensor>; 3]) -> Result<(Tensor, Parameters)> {
    let dtype = state_type(&layer.x);
    let gradients = layer.parameters.map(|operand| Tensor::empty(dtype, &operand.shape))?;
    let mut input = Tensor::zeros(dtype, &layer.x.shape)?;
    for way in layer.ways() {
        let (lstm, initial) = layer.lstm(way)?;
        let x = without_padding(&lstm, &layer.x)?.contiguous()?;
        let trace = lstm.forward(&x, initial.each_ref().map(Option::as_ref))?;
        let outputs = sequence.as_ref().map(|gradient| layer.output_share(gradient, way)).transpose()?;
        let last = |gradient: &Option<Tensor>| {
            gradient.as_ref().map(|gradient| without_empty_examples(layer, &layer.share(gradient, way)?)).transpose()
        };
        let deltas = lstm.backward(&trace, outputs.as_ref(), [last(&hidden)?.as_ref(), last(&cell)?.as_ref()])?;

        input = if way == 0 { deltas.input()? } else { input.add(&deltas.input()?)? };
        let share = gradients.map(|gradient| layer.share(gradient, way))?;
        deltas.write_input_weights(&x, &share.input_weights)?;
        deltas.write_recurrent_weights(&share.recurrent_weights)?;
        share.bias.iter().try_for_each(|gradient| deltas.write_bias(gradient))?;
        share.peepholes.iter().try_for_each(|gradient| deltas.write_peepholes(gradient))?;
        for (target, gradient) in [share.hidden, share.cell].iter().zip(deltas.into_initial()?) {
            target.iter().try_for_each(|target| target.assign(&gradient))?;
        }
    }
    Ok((input, gradients))
}

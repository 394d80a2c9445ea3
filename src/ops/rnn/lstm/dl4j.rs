//! DL4J's `LSTM` layer, for the jar's helper. Sequences are `[batch, features, time]`.
//!
//! Both ops start with the input, the input weights, the recurrent weights and the bias. Their first integer arguments
//! name the gates' activation and the layer's.

use smallvec::smallvec;

use super::activations;
use crate::array::{Layout, Order, Tensor};
use crate::compute::lstm::{CellRule, GateOrder, Lstm, Masking, Trace};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Layouts, shapes};
use crate::ops::rnn::sequences::Format;

const FORMAT: Format = Format::TIME_LAST;

/// The layer without a mask, its time-major input, and the time, batch and units.
fn read(call: &Call) -> Result<(Lstm, Tensor, [usize; 3])> {
    let [x, input_weights, recurrent_weights, bias] = call.take()?.map(Tensor::clone);
    let [gate, activation] = activations::read(call, 0, 0)?;
    let order = GateOrder { candidate: 0, forget: 1, output: 2, input: 3 };
    let rule = CellRule { order, gate, candidate: activation, output: activation, masking: Masking::Scale, clip: 0.0 };
    let bias = Some(bias.flatten()?);
    let lstm = Lstm { rule, input_weights, recurrent_weights, bias, peepholes: None, mask: None, reversed: false };
    let x = FORMAT.time_major(&x, "the input")?;
    let sizes = [x.shape[0], x.shape[1], lstm.units(x.shape[2])?];
    Ok((lstm, x, sizes))
}

/// The outputs are the sequence and the last hidden and cell states, then the trace if the flag asks for it.
pub fn shapes(call: &Call) -> Result<Layouts> {
    let (_, x, sizes) = read(call)?;
    let layout = |shape: &[usize]| Layout::ordered(x.dtype.floating(), shape, Order::F);
    let mut layouts: Layouts = smallvec![layout(&FORMAT.shape(sizes)), layout(&sizes[1..]), layout(&sizes[1..])];
    if call.flag_or(0, false) {
        layouts.extend(Trace::layouts(x.dtype.floating(), sizes));
    }
    Ok(layouts)
}

/// The further inputs are the initial hidden and cell states, and perhaps a mask of `[batch, time]`.
pub fn forward(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (lstm, x, sizes) = read(call)?;
    let lstm = Lstm { mask: call.optional(6).map(Tensor::transpose), ..lstm };
    let initial = [call.input(4)?, call.input(5)?];
    if lstm.suits_single_step(sizes) && !call.flag_or(0, false) {
        return lstm.single_step(&x.squeeze(0)?, initial, [&outputs[0].squeeze(2)?, &outputs[1], &outputs[2]]);
    }
    let initial = initial.map(Some);
    let trace = if let [_, _, _, gates, hidden, cells, ..] = outputs
        && call.flag_or(0, false)
    {
        let is_apart = |part: &Tensor| !call.inputs.iter().any(|input| input.overlaps(part));
        ensure!([gates, hidden, cells].into_iter().all(is_apart), "the trace cannot share memory with an input");
        let trace = Trace::within([gates, hidden, cells], x.dtype.floating(), sizes)?;
        lstm.forward_into(&x, initial, &trace)?;
        trace
    } else {
        lstm.forward(&x, initial)?
    };
    let [sequence, _] = trace.after()?;
    let [hidden, cell] = trace.last()?;
    outputs.iter().zip([FORMAT.restore(&sequence)?, hidden, cell]).try_for_each(|(to, from)| to.assign(&from))
}

pub fn gradient_shapes(call: &Call) -> Result<Layouts> {
    read(call)?;
    shapes::like_inputs::<4>(call)
}

/// The further inputs are the trace and the gradient of the sequence. The third integer argument is how many of the
/// last steps to go back through.
pub fn backward(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (lstm, x, sizes) = read(call)?;
    let [_, _, _, _, gates, hidden, cells, gradient] = call.take()?;
    gradient.expect_shape("the gradient", &FORMAT.shape(sizes))?;
    let steps = call.size(2, "the number of steps")?.min(sizes[0]);
    let start = sizes[0] - steps;
    let recent = |sequence: &Tensor| FORMAT.time_major(sequence, "a sequence")?.narrow(0, start, steps);

    let trace = Trace::within([gates, hidden, cells], x.dtype.floating(), sizes)?.since(start)?;
    let deltas = lstm.backward(&trace, Some(&recent(gradient)?), [None, None])?;
    // In this order, each gradient may take the place of its own operand.
    let input = deltas.input()?;
    deltas.write_input_weights(&x.narrow(0, start, steps)?, &outputs[1])?;
    deltas.write_recurrent_weights(&outputs[2])?;
    deltas.write_bias(&outputs[3])?;
    outputs[0].narrow(2, 0, start)?.fill(0)?;
    recent(&outputs[0])?.assign(&input)
}

//! Connectionist temporal classification: the loss, its gradient, and a decoder.

use smallvec::smallvec;

use super::ctc_beam;
use crate::array::{Layout, Tensor};
use crate::compute::ctc::Ctc;
use crate::compute::on_host;
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, OnHost, ops, shapes};
use crate::{ensure, invalid};

ops! {
    "ctc_loss":       4 -> 1, ints 1 => Direct(loss_shape, |call, outputs| ctc(call)?.write_losses(&outputs[0]));
    "ctc_loss_grad":  4 -> 1, ints 1 => Direct(like_logits, |call, outputs| ctc(call)?.write_gradient(&outputs[0]));
    "ctc_beam":       2 -> 3, ints -2 => OnHost(Direct(decoded_shapes, decode));
}

/// The class that stands for no label. A negative index means the last.
fn blank(index: i64, logits: &Tensor) -> Result<usize> {
    let [_, _, classes] = logits.dims("the logits")?;
    let blank = usize::try_from(index).ok().or(classes.checked_sub(1)).filter(|&blank| blank < classes);
    blank.ok_or_else(|| invalid!("the blank index {index} is not one of the {classes} classes"))
}

fn ctc<'a>(call: &Call<'a>) -> Result<Ctc<'a>> {
    let [labels, log_probabilities, label_counts, frame_counts] = call.take()?;
    let blank = blank(call.int_or(0, 0), log_probabilities)?;
    Ok(Ctc { log_probabilities, labels, label_counts, frame_counts, blank })
}

fn loss_shape(call: &Call) -> Result<Layouts> {
    let logits = call.input(1)?;
    Ok(smallvec![Layout::new(logits.dtype, &logits.dims::<3>("the logits")?[..1])])
}

fn like_logits(call: &Call) -> Result<Layouts> {
    Ok(smallvec![shapes::like(call.input(1)?)])
}

/// The host holds this many sequences for each class.
const WIDEST_BEAM: i64 = 1 << 16;

/// The beam's width, and how many of its best entries to return.
fn beam_sizes(call: &Call) -> Result<[usize; 2]> {
    let width = call.int_or(1, 25);
    let best = call.int_or(2, 1);
    ensure!(width <= WIDEST_BEAM, "the beam's width {width} is above the limit of {WIDEST_BEAM}");
    ensure!((1..=width).contains(&best), "the number of results must be from 1 to the width {width}, but is {best}");
    Ok([width as usize, best as usize])
}

/// The label sequences, their log probabilities and their lengths.
fn decoded_shapes(call: &Call) -> Result<Layouts> {
    let [logits, lengths] = call.take()?;
    let [_, best] = beam_sizes(call)?;
    let [batch, frames, _] = logits.dims("the logits")?;
    lengths.expect_shape("the sequence lengths", &[batch])?;
    ensure!(lengths.dtype.is_integer(), "the sequence lengths must be integers, but are {lengths}");
    Ok(smallvec![
        Layout::new(lengths.dtype, &[batch, best, frames]),
        Layout::new(logits.dtype.floating(), &[batch, best]),
        Layout::new(lengths.dtype, &[batch, best]),
    ])
}

/// The flag asks for a log-softmax of the logits first. Sequences are padded with zeros.
fn decode(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [logits, lengths] = call.take()?;
    let [width, best] = beam_sizes(call)?;
    let [batch, frames, classes] = logits.dims("the logits")?;
    let blank = blank(call.int_or(0, -1), logits)?;
    let wide = logits.cast(logits.dtype.floating().widened())?;
    let scores = if call.flag_or(0, false) { wide.log_softmax(2)? } else { wide }.to_vec::<f64>()?;

    let mut sequences = vec![0; batch * best * frames];
    let mut probabilities = vec![f64::NEG_INFINITY; batch * best];
    let mut counts = vec![0; batch * best];
    let searches = on_host::for_each(lengths.to_vec::<i64>()?.into_iter().enumerate(), |(example, length)| {
        let used = &scores[example * frames * classes..][..length.clamp(0, frames as i64) as usize * classes];
        ctc_beam::search(used.chunks_exact(classes), blank, width).into_iter().take(best)
    })?;
    for (example, found) in searches.into_iter().enumerate() {
        for (row, (labels, probability)) in (example * best..).zip(found) {
            sequences[row * frames..][..labels.len()].copy_from_slice(&labels);
            (probabilities[row], counts[row]) = (probability, labels.len() as i64);
        }
    }
    let [to_sequences, to_probabilities, to_counts] = [&outputs[0], &outputs[1], &outputs[2]];
    to_sequences.assign(&Tensor::from_values(to_sequences.dtype, &to_sequences.shape, &sequences)?)?;
    to_probabilities.assign(&Tensor::from_values(to_probabilities.dtype, &to_probabilities.shape, &probabilities)?)?;
    to_counts.assign(&Tensor::from_values(to_counts.dtype, &to_counts.shape, &counts)?)
}

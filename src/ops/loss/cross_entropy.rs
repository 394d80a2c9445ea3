//! The cross entropy between labels and the softmax of logits.

use super::weighted::{Loss, Pair, dot};
use crate::array::{Tensor, axis_index};
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Tensors};

/// The axis stays, with size 1.
fn entropies(logits: &Tensor, labels: &Tensor, axis: usize) -> Result<Tensor> {
    dot(&logits.log_softmax(axis)?, labels, axis)?.neg()
}

/// The gradient by the logits, and the logarithm of the softmax, which is minus the gradient by the labels.
fn slopes(logits: &Tensor, labels: &Tensor, axis: usize) -> Result<[Tensor; 2]> {
    let logarithms = logits.log_softmax(axis)?;
    let totals = labels.sum(&[axis], true)?;
    Ok([Map::new(formula::CrossEntropyByLogit).of(&logarithms).of(labels).of(&totals).run()?, logarithms])
}

/// Classes are along the last axis. The floating-point argument moves the labels towards uniform ones.
pub struct Softmax;

impl Softmax {
    fn smoothed_labels(call: &Call, labels: &Tensor) -> Result<(Tensor, usize)> {
        let smoothing = call.float(0)?;
        let axis = axis_index(-1, labels.rank())?;
        if smoothing == 0.0 {
            return Ok((labels.clone(), axis));
        }
        ensure!(axis > 0, "labels must have a batch axis to be smoothed, but are {labels}");
        let line = [1.0 - smoothing, smoothing / labels.shape[axis] as f64];
        Ok((Map::new(formula::Affine).of(labels).parameters(line).run()?, axis))
    }
}

impl Loss for Softmax {
    fn terms(&self, call: &Call, pair: &Pair) -> Result<Tensor> {
        let (labels, axis) = Self::smoothed_labels(call, &pair.labels)?;
        let terms = entropies(&pair.predictions, &labels, axis)?;
        // ND4J keeps this loss a matrix at least.
        if axis > 1 { terms.squeeze(axis) } else { terms.reshape(&[terms.len(), 1]) }
    }

    fn gradients(&self, call: &Call, pair: &Pair, weights: &Tensor) -> Result<[Tensor; 2]> {
        let (labels, axis) = Self::smoothed_labels(call, &pair.labels)?;
        let [by_logits, logarithms] = slopes(&pair.predictions, &labels, axis)?;
        let weights = weights.reshape(&labels.reduced_shape(&[axis], true))?;
        Ok([by_logits.mul(&weights)?, logarithms.mul(&weights.mul(call.float(0)? - 1.0)?)?])
    }
}

/// The logits and the labels, and the axis of the classes, which is the integer argument.
fn unweighted_operands(call: &Call) -> Result<(Pair, usize)> {
    let [logits, labels] = call.take()?;
    Ok((Pair::new(logits, labels)?, call.axis_or(0, -1, logits)?))
}

pub fn unweighted(call: &Call) -> Result<Tensors> {
    let (pair, axis) = unweighted_operands(call)?;
    pair.results([entropies(&pair.predictions, &pair.labels, axis)?.squeeze(axis)?])
}

pub fn unweighted_gradients(call: &Call) -> Result<Tensors> {
    let (pair, axis) = unweighted_operands(call)?;
    let [by_logits, logarithms] = slopes(&pair.predictions, &pair.labels, axis)?;
    pair.results([chained(call, by_logits, axis)?, chained(call, logarithms.neg()?, axis)?])
}

/// The chain rule: `x` times the third input, if there is one. That is the gradient of each example's loss, or one
/// number for all.
fn chained(call: &Call, x: Tensor, class_axis: usize) -> Result<Tensor> {
    let Some(gradient) = call.optional(2) else { return Ok(x) };
    let per_example = gradient.broadcast_to(&x.reduced_shape(&[class_axis], false))?.unsqueeze(class_axis)?;
    Map::new(formula::Multiply).of(&x).of(&per_example).run_as(x.dtype)
}

/// The labelled classes, with an axis of size 1 where the logits have theirs; the logits; and that axis.
fn sparse_operands<'a>(call: &Call<'a>) -> Result<(Tensor, &'a Tensor, usize)> {
    let [labels, logits] = call.take()?;
    let axis = axis_index(-1, logits.rank())?;
    labels.expect_shape("the labels", &logits.shape[..axis])?;
    Ok((labels.unsqueeze(axis)?, logits, axis))
}

pub fn sparse(call: &Call) -> Result<Tensors> {
    let (labels, logits, axis) = sparse_operands(call)?;
    Ok(vec![logits.log_softmax(axis)?.gather_along(axis, &labels)?.neg()?.squeeze(axis)?])
}

pub fn sparse_gradient(call: &Call) -> Result<Tensors> {
    let (labels, logits, axis) = sparse_operands(call)?;
    let dtype = logits.dtype.floating();
    let shares = logits.cast(dtype.widened())?.softmax(axis)?;
    let classes = Tensor::sequence(shares.dtype, logits.shape[axis], 0, 1)?;
    // Looking each label up among the classes checks its range.
    let labelled = classes.gather(0, &labels)?;
    let by_logits =
        Map::new(formula::SparseCrossEntropyByLogit).of(&shares).of(&labelled).of(&classes).run_as(dtype)?;
    Ok(vec![chained(call, by_logits, axis)?])
}

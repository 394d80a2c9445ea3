//! Ops that combine any number of arrays of one shape, element by element.

use crate::array::{DType, Order, Tensor};
use crate::compute::{Fold, Formula, Map, Reduce, counting_type, formula};
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Direct, Tensors, ops, shapes};
use crate::{ensure, invalid};

ops! {
    "mergeadd" | "accumulate_n" | "accumulaten" | "add_n" | "addn" | "mergesum":
                                       -1 -> 1 => Direct(shapes::like_input, sum);
    "mergeavg":                        -1 -> 1 => Direct(shapes::like_input, mean);
    "mergemax" | "MergeMax":           -1 -> 1 => Direct(shapes::like_input, maximum);
    "mergemaxindex" | "MergeMaxIndex": -1 -> 1 => Composed(maximum_index);
    "mergeadd_bp":                      2 -> 1 => Composed(sum_gradients);
    "mergeavg_bp":                      2 -> 1 => Composed(mean_gradients);
    "mergemax_bp":                      2 -> 1 => Composed(maximum_gradients);
}

/// The last input and those before it, all of one shape.
fn last_and_others<'a>(call: &Call<'a>) -> Result<(&'a Tensor, &'a [Tensor])> {
    let (last, others) = call.inputs.split_last().ok_or_else(|| invalid!("there is no array to merge"))?;
    for other in others {
        ensure!(other.shape == last.shape, "cannot merge {other} and {last}: their shapes must be equal");
    }
    Ok((last, others))
}

/// Only the last step writes the output, which may be one of the inputs, or too narrow for a running total.
fn fold(call: &Call, formula: Formula, output: &Tensor) -> Result<()> {
    let (last, others) = last_and_others(call)?;
    let Some((first, middle)) = others.split_first() else { return output.assign(last) };
    let step =
        |total: Tensor, x: &Tensor| Map::new(formula).of(&total).of(x).run_as(first.dtype.promote(x.dtype).widened());
    Map::new(formula).of(&middle.iter().try_fold(first.clone(), step)?).of(last).write(output)
}

fn sum(call: &Call, outputs: &[Tensor]) -> Result<()> {
    fold(call, formula::Add, &outputs[0])
}

fn mean(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let total = Tensor::allocate(outputs[0].arranged_alike(outputs[0].dtype.widened()))?;
    fold(call, formula::Add, &total)?;
    Map::new(formula::Divide).of(&total).of(call.inputs.len()).write(&outputs[0])
}

fn maximum(call: &Call, outputs: &[Tensor]) -> Result<()> {
    fold(call, formula::Maximum, &outputs[0])
}

/// The number of the first array that has the greatest value, for each element.
fn argmax_across(arrays: &[Tensor], dtype: DType) -> Result<Tensor> {
    // The new axis must be the slowest, for the copies and the search to run along memory.
    if arrays.first().is_some_and(|first| first.order == Order::F) {
        let transposed: Tensors = arrays.iter().map(|array| array.transpose().with_order(Order::C)).collect();
        return Ok(argmax_across(&transposed, dtype)?.transpose());
    }
    let stack = Tensor::stacked(arrays, 0)?;
    let numbers = Tensor::empty(dtype, &stack.shape[1..])?;
    Reduce::new(Fold::ArgMax).write(&stack, &[0], &numbers).map(|()| numbers)
}

fn maximum_index(call: &Call) -> Result<Tensors> {
    last_and_others(call)?;
    let dtype = if call.ints.is_empty() { DType::I32 } else { call.coded_dtype(0)? };
    Ok(vec![argmax_across(call.inputs, dtype)?.with_order(call.input(0)?.order)])
}

/// The gradient of each array, in its type and order.
fn shares(arrays: &[Tensor], share: impl Fn(usize) -> Result<Tensor>) -> Result<Tensors> {
    arrays.iter().enumerate().map(|(index, x)| share(index)?.with_order(x.order).cast(x.dtype)).collect()
}

fn sum_gradients(call: &Call) -> Result<Tensors> {
    let (gradient, arrays) = last_and_others(call)?;
    shares(arrays, |_| Ok(gradient.clone()))
}

fn mean_gradients(call: &Call) -> Result<Tensors> {
    let (gradient, arrays) = last_and_others(call)?;
    let share = gradient.div(arrays.len())?;
    shares(arrays, |_| Ok(share.clone()))
}

fn maximum_gradients(call: &Call) -> Result<Tensors> {
    let (gradient, arrays) = last_and_others(call)?;
    let winners = argmax_across(arrays, counting_type(arrays.len()))?;
    shares(arrays, |index| winners.equal(index)?.choose(gradient, 0))
}

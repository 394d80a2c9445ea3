//! Ops that count how often values occur.

use crate::array::{DType, Order, Tensor};
use crate::compute::index::{occurrences, occurrences_in_grid};
use crate::compute::scatter::Scatter;
use crate::compute::{Fold, Map, Operand, Reduce, Term, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Call, Composed, Tensors, ops};
use crate::ops::index::gather::as_indices;

ops! {
    "histogram":             1 -> 1, ints 1  => Composed(histogram);
    "histogram_fixed_width": 2 -> 1          => Composed(histogram_fixed_width);
    "bincount":              1 -> 1          => Composed(bincount);
    "confusion_matrix":      2 -> 1, ints -2 => Composed(confusion_matrix);
    "zero_fraction":         1 -> 1          => Composed(zero_fraction);
}

/// The greatest of some integers, or `None` if there are none. It waits for the GPU unless the host has them.
pub fn greatest(integers: &Tensor) -> Result<Option<i64>> {
    match integers.known_values() {
        Some(known) => Ok(known.into_iter().map(|value| value.to()).max()),
        None if integers.is_empty() => Ok(None),
        None => integers.max(&integers.all_axes(), false)?.item().map(Some),
    }
}

/// The length of the shortest axis that has a position for each of the indices.
pub fn length_to_hold(indices: &Tensor) -> Result<usize> {
    Ok(greatest(indices)?.and_then(|index| usize::try_from(index).ok()).map_or(0, |index| index + 1))
}

fn binned<'a>(x: &'a Tensor, [low, high]: [Operand<'a>; 2], bins: i64) -> Result<Tensors> {
    ensure!(bins > 0, "the number of bins must be positive, but is {bins}");
    let dtype = if i32::try_from(bins).is_ok() { DType::I32 } else { DType::I64 };
    let numbers = Map::new(formula::Bin).of(x).of(low).of(high).parameters([bins]).run_as(dtype)?;
    Ok(vec![occurrences(&numbers, bins as usize)?])
}

/// The bins span the values.
fn histogram(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let low = x.min(&x.all_axes(), false)?;
    let high = x.max(&x.all_axes(), false)?;
    binned(x, [(&low).into(), (&high).into()], call.int(0)?)
}

fn histogram_fixed_width(call: &Call) -> Result<Tensors> {
    let [x, range] = call.take()?;
    let range = range.to_vec::<f64>()?;
    ensure!(range.len() == 2 && range[0] < range[1], "the range must be two rising numbers, but is {range:?}");
    binned(x, [range[0].into(), range[1].into()], call.optional(2).map_or(Ok(call.int_or(0, 100)), Tensor::item)?)
}

/// The weights are the second of two or four inputs. The least and the greatest length are the last two of three or
/// four inputs, or integer arguments. Values beyond the greatest length are left out.
fn bincount(call: &Call) -> Result<Tensors> {
    let values = as_indices(call.input(0)?)?;
    let (least, most) = match call.inputs {
        [_, .., least, most] => (least.item()?, if most.is_empty() { least } else { most }.item()?),
        _ => (call.int_or(0, 0), call.int_or(1, i64::MAX)),
    };
    let needed = length_to_hold(&values)?;
    let length = needed.max(least.max(0) as usize).min(most.max(0) as usize);
    let dtype = match call.inputs.get(1) {
        Some(second) => second.dtype,
        None if call.ints.len() > 2 => call.coded_dtype(2)?,
        None => DType::I32,
    };
    let bins = if needed > length { values.minimum(length)? } else { values.clone() };
    let Some(weights) = call.optional(1).filter(|_| call.inputs.len() != 3) else {
        return Ok(vec![occurrences(&bins, length + 1)?.narrow(0, 0, length)?.cast(dtype)?]);
    };
    ensure!(weights.len() == 1 || weights.shape == values.shape, "the weights {weights} do not match {values}");
    let counts = Tensor::zeros(dtype, &[length + 1])?;
    Scatter::Add.along(&counts, 0, &bins, weights)?;
    Ok(vec![counts.narrow(0, 0, length)?])
}

/// A row for each label and a column for each prediction. A third input weights the pairs.
fn confusion_matrix(call: &Call) -> Result<Tensors> {
    let [labels, predictions] = call.take()?;
    let dtype = call.dtype_or(0, DType::I64);
    let are_vectors = labels.shape == predictions.shape && labels.long_axes().count() <= 1;
    ensure!(are_vectors, "the labels {labels} and the predictions {predictions} must be vectors of one shape");
    let classes = match call.ints {
        [] => length_to_hold(labels)?.max(length_to_hold(predictions)?),
        _ => call.size(0, "the number of classes")?,
    };
    let index_type =
        if labels.dtype == predictions.dtype && labels.dtype.is_integer() { labels.dtype } else { DType::I64 };
    let pairs =
        Tensor::stacked(&[labels.cast(index_type)?.flatten()?.with_order(Order::C), predictions.flatten()?], 0)?.t()?;
    let Some(weights) = call.optional(2) else {
        return Ok(vec![occurrences_in_grid(&pairs, &[classes, classes])?.cast(dtype)?]);
    };
    weights.expect_shape("the weights", &labels.shape)?;
    let matrix = Tensor::zeros(dtype, &[classes, classes])?;
    Scatter::Add.at(&matrix, &pairs, &weights.cast(dtype)?.flatten()?)?;
    Ok(vec![matrix])
}

fn zero_fraction(call: &Call) -> Result<Tensors> {
    let x = call.input(0)?;
    let zeros = Reduce::new(Fold::Sum).of(Term::Zero).run(x, &x.all_axes(), false)?;
    Ok(vec![Map::new(formula::Divide).of(&zeros).of(x.len()).run_as(DType::F64)?])
}

//! Utilities that make one array of several.

use super::copy::assign_anywhere;
use crate::array::{Layout, Tensor, axis_index};
use crate::compute::Map;
use crate::compute::formula::{Add, Divide};
use crate::error::Result;
use crate::ops::perform;
use crate::{ensure, invalid};

// Only one array is loaded at a time. It may come from another device, so each is an op of its own.

/// The elementwise sum of arrays of one layout, in the type that they are computed in.
pub fn sum(name: &'static str, mut arrays: impl Iterator<Item = Result<Tensor>>) -> Result<Tensor> {
    let first = arrays.next().ok_or_else(|| invalid!("needs at least one array"))??;
    let sum = perform(name, || first.copy_as(first.arranged_alike(first.dtype.widened())))?;
    for array in arrays {
        let array = array?;
        perform(name, || Map::new(Add).of(&sum).of(&array).write(&sum))?;
    }
    Ok(sum)
}

/// Like [`sum`].
pub fn mean(name: &'static str, arrays: impl ExactSizeIterator<Item = Result<Tensor>>) -> Result<Tensor> {
    let count = arrays.len();
    let mean = sum(name, arrays)?;
    perform(name, || Map::new(Divide).of(&mean).of(count).write(&mean))?;
    Ok(mean)
}

/// Joins arrays along an axis, into a new one of the given layout.
pub fn concatenate(
    name: &'static str,
    arrays: impl Iterator<Item = Result<Tensor>>,
    axis: i64,
    layout: Layout,
) -> Result<Tensor> {
    let axis = axis_index(axis, layout.rank())?;
    let joined = Tensor::allocate(layout)?;
    let mut filled = 0;
    for array in arrays {
        let array = array?;
        ensure!(array.rank() == joined.rank(), "{array} cannot be a part of {joined}");
        perform(name, || joined.narrow(axis, filled, array.shape[axis])?.assign(&array))?;
        filled += array.shape[axis];
    }
    ensure!(filled == joined.shape[axis], "the arrays fill only {filled} positions along axis {axis} of {joined}");
    Ok(joined)
}

/// Adds arrays to a target. Each may be on any device, and the elements pair up in c order.
pub fn accumulate(target: &Tensor, arrays: &[Tensor]) -> Result<()> {
    assign_anywhere(target, &sum_anywhere("accumulate", target, arrays.iter().chain([target]))?)
}

/// Like [`sum`], in the arrangement of `model`. No device's lock is held while an array is fetched from another.
fn sum_anywhere<'a>(name: &'static str, model: &Layout, arrays: impl Iterator<Item = &'a Tensor>) -> Result<Tensor> {
    let sum = Tensor::allocate(model.arranged_alike(model.dtype.widened()))?;
    for (index, array) in arrays.enumerate() {
        let array = array.clone().into_current_device()?;
        perform(name, || {
            let term = array.reshape(&sum.shape)?;
            if index == 0 { sum.assign(&term) } else { Map::new(Add).of(&sum).of(&term).write(&sum) }
        })?;
    }
    Ok(sum)
}

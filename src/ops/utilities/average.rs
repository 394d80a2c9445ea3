//! Utilities that make one array of several.

use crate::array::{Layout, Tensor, axis_index};
use crate::compute::Map;
use crate::compute::formula::{Add, Divide};
use crate::error::Result;
use crate::{ensure, invalid};

/// The elementwise sum of arrays of one layout, in the type that they are computed in. Only one is loaded at a time.
pub fn sum(mut arrays: impl Iterator<Item = Result<Tensor>>) -> Result<Tensor> {
    let first = arrays.next().ok_or_else(|| invalid!("needs at least one array"))??;
    let sum = first.copy_as(first.arranged_alike(first.dtype.widened()))?;
    arrays.try_for_each(|array| Map::new(Add).of(&sum).of(&array?).write(&sum))?;
    Ok(sum)
}

/// Like [`sum`].
pub fn mean(arrays: impl ExactSizeIterator<Item = Result<Tensor>>) -> Result<Tensor> {
    let count = arrays.len();
    let mean = sum(arrays)?;
    Map::new(Divide).of(&mean).of(count).write(&mean)?;
    Ok(mean)
}

/// Joins arrays along an axis, into a new one of the given layout.
pub fn concatenate(arrays: impl Iterator<Item = Result<Tensor>>, axis: i64, layout: Layout) -> Result<Tensor> {
    let axis = axis_index(axis, layout.rank())?;
    let joined = Tensor::allocate(layout)?;
    let mut filled = 0;
    for array in arrays {
        let array = array?;
        ensure!(array.rank() == joined.rank(), "{array} cannot be a part of {joined}");
        joined.narrow(axis, filled, array.shape[axis])?.assign(&array)?;
        filled += array.shape[axis];
    }
    ensure!(filled == joined.shape[axis], "the arrays fill only {filled} positions along axis {axis} of {joined}");
    Ok(joined)
}

//! Shape functions that many ops share.

use smallvec::smallvec;

use super::{Call, Layouts};
use crate::array::{Layout, Shape, Tensor};
use crate::ensure;
use crate::error::Result;

/// The dtype, shape and order of `array`, without its gaps.
pub fn like(array: &Tensor) -> Layout {
    array.like(array.dtype)
}

/// A shape that the caller gave as integers.
pub fn from_sizes(sizes: &[i64]) -> Result<Shape> {
    ensure!(sizes.iter().all(|&size| size >= 0), "the shape {sizes:?} has a negative size");
    Ok(sizes.iter().map(|&size| size as usize).collect())
}

/// One output like the first input.
pub fn like_input(call: &Call) -> Result<Layouts> {
    Ok(smallvec![like(call.input(0)?)])
}

/// An output like each of the first `N` inputs.
pub fn like_inputs<const N: usize>(call: &Call) -> Result<Layouts> {
    Ok(call.take::<N>()?.into_iter().map(like).collect())
}

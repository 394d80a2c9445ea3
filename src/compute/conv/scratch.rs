//! The scratch memory of the routes that trade memory for speed.

use crate::array::{DType, Tensor};
use crate::error::Result;
use crate::queue;

/// The most that one convolution may take.
pub(super) fn max_bytes() -> Result<usize> {
    Ok(queue::current()?.max_scratch_bytes())
}

/// A vector of at least so many bytes, or else of the most that is allowed.
///
/// The cache keeps a block of each size that a step has used. With few sizes, a network's layers share their blocks.
pub(super) fn allocate(dtype: DType, bytes: usize) -> Result<Tensor> {
    Tensor::empty(dtype, &[bytes.next_power_of_two().min(max_bytes()?) / dtype.size()])
}

//! The scratch memory of the routes that trade memory for speed.

use crate::array::{DType, Tensor};
use crate::device;
use crate::error::Result;

const MAX_BYTES: usize = 512 << 20;
const SHARE_OF_CARD: usize = 32;

/// The most that one convolution may take.
pub(super) fn max_bytes() -> Result<usize> {
    Ok(MAX_BYTES.min(device::current()?.total_memory / SHARE_OF_CARD))
}

/// A vector of at least so many bytes, or else of the most that is allowed.
///
/// The cache keeps a block of each size that a step has used. With few sizes, a network's layers share their blocks.
pub(super) fn allocate(dtype: DType, bytes: usize) -> Result<Tensor> {
    Tensor::empty(dtype, &[bytes.next_power_of_two().min(max_bytes()?) / dtype.size()])
}

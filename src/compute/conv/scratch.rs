//! The scratch memory of the routes that trade memory for speed.

use crate::array::{DType, Tensor};
use crate::error::Result;
use crate::queue::{self, replay::tape};

/// A cached block is taken if it is at most this many times too large.
const MAX_EXCESS: usize = 8;

/// The most that one convolution may take.
pub(super) fn max_bytes() -> Result<usize> {
    Ok(queue::current()?.max_scratch_bytes())
}

/// A vector of at least so many bytes, or else of the most that is allowed.
///
/// The cache keeps a block of each size that a step has used. So new blocks have few sizes, and the largest that is at
/// hand is preferred: a network's layers then share that one, and the others fall out of use.
pub(super) fn allocate(dtype: DType, bytes: usize) -> Result<Tensor> {
    let most = max_bytes()?;
    let least = bytes.min(most);
    // A replay gets memory of its own for whatever was taken here.
    let excess = if tape::is_running() { 1 } else { MAX_EXCESS };
    let cached = queue::current()?.largest_cached(least..=most.min(excess * least))?;
    Tensor::empty(dtype, &[cached.unwrap_or(least.next_power_of_two().min(most)) / dtype.size()])
}

//! Counts of indices, without the sort that a scatter needs.

use super::index::flatten_indices;
use super::launch::Launch;
use crate::abi::count::{CountArgs, SHARED_COUNTS};
use crate::array::{DType, Tensor};
use crate::device::{Grid, Kernel};
use crate::ensure;
use crate::error::Result;

const COUNT: Kernel<CountArgs> = Kernel::new("count", "count_keys");

/// Enough to outweigh adding a block's own counts to the result.
const KEYS_PER_BLOCK: usize = 2 * SHARED_COUNTS;

/// How often each of the indices from 0 to `length` occurs, as INT64.
pub fn occurrences(indices: &Tensor, length: usize) -> Result<Tensor> {
    occurrences_in_grid(&indices.unsqueeze(indices.rank())?, &[length])
}

/// The same for positions in a grid of this shape, which the last axis of `coordinates` holds.
pub fn occurrences_in_grid(coordinates: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let counts = Tensor::zeros(DType::I64, shape)?;
    ensure!(u32::try_from(counts.len()).is_ok(), "cannot count into {counts}: there must be fewer than 2^32 places");
    let keys = flatten_indices(coordinates, shape, DType::U32, &counts)?;
    let launch = Launch::new()?;
    let args = CountArgs {
        keys: launch.read(&keys)?,
        counts: launch.update(&counts)?,
        key_count: keys.len() as i64,
        keys_per_block: KEYS_PER_BLOCK as u32,
        length: counts.len() as u32,
    };
    let grid = Grid { blocks: [keys.len().div_ceil(KEYS_PER_BLOCK), 1, 1], threads: Grid::THREADS };
    launch.submit(&COUNT, grid, &args).map(|()| counts.clone())
}

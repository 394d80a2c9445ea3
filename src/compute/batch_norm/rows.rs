//! Batch normalisation of 16-bit images with their channels last. Such an image is a matrix with a row for each pixel,
//! and a thread takes eight of its columns.

use super::{BatchNorm, SUMS, THREADS};
use crate::abi::batch_norm::{BatchNormArgs, SUMMARY_SIZE};
use crate::abi::common::Array;
use crate::array::{DType, Tensor};
use crate::compute::launch::{Launch, OCTET, is_in_octets};
use crate::device::{Grid, Kernel};
use crate::error::Result;

pub(super) static MOMENTS: Kernel<BatchNormArgs> = Kernel::new("batch_norm/rows", "row_moments");
pub(super) static GRADIENT_SUMS: Kernel<BatchNormArgs> = Kernel::new("batch_norm/rows", "row_sums");
pub(super) static GRADIENT: Kernel<BatchNormArgs> = Kernel::new("batch_norm/rows", "row_gradient");
pub(super) static COEFFICIENTS: Kernel<BatchNormArgs> = Kernel::new("batch_norm/rows", "batch_norm_coefficients");

/// With fewer rows, a thread spends more on its channels than on the elements.
const ROWS_PER_THREAD: usize = 8;
const BLOCKS_PER_MULTIPROCESSOR: usize = 4;

impl BatchNorm<'_> {
    /// Whether the input and these other arrays are such matrices, all alike.
    pub(super) fn is_in_rows(&self, others: &[&Tensor]) -> Result<bool> {
        let (input, &[axis]) = (self.input, self.axes) else { return Ok(false) };
        let is_alike = |other: &&Tensor| other.dtype == input.dtype && other.long_axes().eq(input.long_axes());
        let is_matrix = input.dtype.size() == 2 && input.is_dense() && input.reach().0 == 0;
        Ok(is_matrix && others.iter().all(is_alike) && is_in_octets([input].iter().chain(others).copied(), axis)?)
    }
}

/// Divides the rows among blocks, and a block's among its threads.
pub(super) fn grid(launch: &Launch, args: &mut BatchNormArgs) -> Grid {
    let (octets, rows) = (args.channels.count as usize / OCTET, args.count as usize);
    let width = octets.next_power_of_two().min(Grid::WARP);
    let (lanes, blocks) = (THREADS / width, octets.div_ceil(width));
    let enough_blocks = BLOCKS_PER_MULTIPROCESSOR * launch.queue.device.multiprocessors;
    let wanted = (enough_blocks / blocks).min(rows / (lanes * ROWS_PER_THREAD)).max(1);
    let splits = rows.div_ceil(rows.div_ceil(wanted));
    (args.lanes, args.splits) = (lanes as u32, splits as u32);
    Grid { blocks: [blocks, splits, 1], threads: Grid::THREADS }
}

/// Writes each channel's sum. Returns false, having done nothing, unless the image is such a matrix.
pub fn sum_rows(image: &Tensor, channels: usize, result: &Tensor) -> Result<bool> {
    let Some(totals) = result.reshaped_view(&[result.len()])?.filter(|totals| !totals.overlaps(image)) else {
        return Ok(false);
    };
    // These sums are the gradient of a normalisation's offset, whatever its statistics.
    let norm =
        BatchNorm { input: image, axes: &[channels], mean: &totals, variance: &totals, gain: None, epsilon: 0.0 };
    if !norm.is_in_rows(&[])? {
        return Ok(false);
    }
    let launch = Launch::new()?;
    let mut args = norm.arguments(&launch, image, Some(image), image)?;
    args.offset = norm.per_channel(Some(&totals), 0.0, |totals| Array::writing(totals, &launch))?;
    args.sums = launch.overwrite(&Tensor::empty(DType::F32, &[norm.channels(), SUMMARY_SIZE])?)?;
    let grid = grid(&launch, &mut args);
    norm.summarise_in_splits(&launch, [&GRADIENT_SUMS, SUMS[1].get(DType::F32)], grid, args).map(|()| true)
}

//! Convolutions whose groups have too few channels to make a matrix product of.

use super::{Convolution, Pass, by_group, is_channels_last};
use crate::abi::common::{Array, VEC_SIZE};
use crate::abi::depthwise::{DepthwiseArgs, DepthwiseWgradArgs};
use crate::abi::strips::{STRIP, STRIP_TAPS};
use crate::array::Tensor;
use crate::compute::launch::Launch;
use crate::compute::mixed::channels_last;
use crate::compute::window::strips::{Numbering, PerChannels, Walk, has_vectors, is_reversible, per_channels};
use crate::compute::{Fold, Reduce};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;

static DEPTHWISE: PerChannels<Kernel<DepthwiseArgs>> = per_channels!("conv/depthwise", "depthwise");
static DEPTHWISE_F64: Kernel<DepthwiseArgs> = Kernel::new("conv/depthwise", "depthwise_f64");
static WGRAD: PerChannels<Kernel<DepthwiseWgradArgs>> = per_channels!("conv/depthwise", "depthwise_wgrad");
static WGRAD_F64: Kernel<DepthwiseWgradArgs> = Kernel::new("conv/depthwise", "depthwise_wgrad_f64");

const THREADS: usize = Grid::THREADS as usize;
/// The filters that a block of the weights' gradient takes side by side, if they are neighbours in memory.
const MAX_WIDTH: usize = 16;
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;
/// Adding up a thread's sums costs about as much as a strip does.
const MIN_STRIPS_PER_THREAD: usize = 2;

/// From this many pairs of an input and an output channel in a group, a product is faster.
const MIN_PAIRS_FOR_A_PRODUCT: usize = 16;
const MAX_THIN_CHANNELS: usize = 4;

pub(super) fn suits(convolution: &Convolution) -> bool {
    let pairs = convolution.weights.shape[1] * convolution.weights.shape[2];
    pairs == 1 || (convolution.groups() > 1 && pairs < MIN_PAIRS_FOR_A_PRODUCT) || convolution.groups() > 0xffff
}

/// Whether the kernels should do this pass on the arrays as they are. The weights' gradient may be wider.
pub(super) fn takes(convolution: &Convolution, pass: Pass) -> Result<bool> {
    let ([first, second], result) = (convolution.factors(pass), convolution.result(pass));
    Ok((suits(convolution) || makes_thin_image(convolution, pass)?)
        && first.dtype.is_float()
        && second.dtype == first.dtype
        && (result.dtype == first.dtype || pass == Pass::Wgrad && result.dtype == first.dtype.widened())
        && (pass != Pass::Dgrad || convolution.windows.iter().all(is_reversible)))
}

/// A large image of very few channels, such as a generator's RGB, would leave a product's tiles nearly empty.
fn makes_thin_image(convolution: &Convolution, pass: Pass) -> Result<bool> {
    let result = convolution.result(pass);
    Ok(pass != Pass::Wgrad
        && result.shape[1] <= MAX_THIN_CHANNELS
        && convolution.windows.len() <= 2
        && result.len() >= STRIP * THREADS * device::current()?.multiprocessors)
}

pub(super) fn convolve(convolution: &Convolution, pass: Pass, bias: Option<&Tensor>) -> Result<()> {
    let Convolution { image, weights, output, windows } = convolution;
    let is_one_to_one = weights.shape[1..3] == [1, 1];
    let lanes = if is_one_to_one && has_vectors(image, 1) && has_vectors(output, 1) { VEC_SIZE } else { 1 };
    let (image, output) = (by_group(image, convolution.groups())?, by_group(output, convolution.groups())?);
    let (mut source, target, mut weights) = match pass {
        Pass::Forward => (image, &output, weights.clone()),
        Pass::Dgrad => (output, &image, weights.swap_axes(1, 2)?),
        Pass::Wgrad => return wgrad(convolution, &image, &output, lanes),
    };
    if lanes > 1 && !has_vectors(&weights, 0) {
        weights = weights.copy_as(channels_last(weights.dtype, &weights.shape, 0))?;
    }
    // A thread goes through the channels that it sums one by one, so its neighbours must have neighbouring pixels.
    if source.shape[2] >= MIN_PAIRS_FOR_A_PRODUCT && source.fastest_first()[0] == 2 {
        source = source.contiguous()?;
    }
    let (source, is_backward) = (&source, pass == Pass::Dgrad);
    let walk = Walk { source, target, weight_strides: &weights.strides, windows, is_backward, lanes };
    let (strips, _) = walk.strips(Numbering::Joint)?;

    let launch = Launch::new()?;
    let args = DepthwiseArgs {
        strips,
        source: launch.read(source)?,
        weights: launch.read(&weights)?,
        bias: bias.map_or(Ok(Array::default()), |bias| Array::reading(bias, &launch))?,
        bias_stride: bias.map_or(0, |bias| bias.strides[0] as i64),
        target: launch.overwrite(target)?,
    };
    let kernel = DEPTHWISE.get(source.dtype, lanes).unwrap_or(&DEPTHWISE_F64);
    launch.submit(kernel, Grid::covering(strips.count as usize), &args)
}

/// Each block sums over a split of the strips, and a reduction adds the splits. Both images are by group.
fn wgrad(convolution: &Convolution, source: &Tensor, target: &Tensor, lanes: usize) -> Result<()> {
    let Convolution { weights, windows, output, .. } = convolution;
    let dtype = source.dtype.widened();
    let split = channels_last(dtype, &weights.shape, 0);
    let walk = Walk { source, target, weight_strides: &split.strides, windows, is_backward: false, lanes };
    let (strips, [outer, across, along]) = walk.strips(Numbering::FiltersApart)?;
    let phases = along.stride.min(along.kernel_size);
    let parts = [
        outer.kernel_size,
        across.kernel_size.div_ceil(STRIP_TAPS),
        phases * along.kernel_size.div_ceil(along.stride * STRIP_TAPS),
    ];

    let filters = output.shape[1] / lanes;
    let width = if is_channels_last(output) { filters.next_power_of_two().min(MAX_WIDTH) } else { 1 };
    let blocks = parts.iter().product::<usize>() * filters.div_ceil(width);
    let wanted = (BLOCKS_PER_MULTIPROCESSOR * device::current()?.multiprocessors).div_ceil(blocks);
    let splits = wanted.min(strips.count as usize * width / (THREADS * MIN_STRIPS_PER_THREAD)).max(1);
    let sums = Tensor::allocate(channels_last(dtype, &[&[splits], &split.shape[..]].concat(), 1))?;

    let launch = Launch::new()?;
    let args = DepthwiseWgradArgs {
        strips,
        source: launch.read(source)?,
        target: launch.read(target)?,
        sums: launch.overwrite(&sums)?,
        split_stride: split.len() as i64,
        filter_count: filters as u32,
        width: width as u32,
        parts: parts.map(|count| count as u32),
    };
    let kernel = WGRAD.get(source.dtype, lanes).unwrap_or(&WGRAD_F64);
    launch.submit(kernel, Grid { blocks: [blocks, splits, 1], threads: Grid::THREADS }, &args)?;
    Reduce::new(Fold::Sum).write(&sums, &[0], weights)
}

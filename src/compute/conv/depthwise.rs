//! Convolutions whose groups have too few channels to make a matrix product of.

use super::{Convolution, by_group};
use crate::abi::common::Array;
use crate::abi::depthwise::{
    DEPTHWISE_EXAMPLES, DEPTHWISE_WEIGHTS, DepthwiseArgs, DepthwiseArrays, DepthwiseWgradArgs,
};
use crate::abi::window::{SPATIAL_AXES, WindowAxis};
use crate::array::{Axes, Layout, Strides, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal};
use crate::compute::{Fold, Reduce, window};
use crate::device::{self, Address, Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const DEPTHWISE: PerReal<Kernel<DepthwiseArgs>> = kernels!("conv/depthwise", "depthwise", PerReal);
const WGRAD: PerReal<Kernel<DepthwiseWgradArgs>> = kernels!("conv/depthwise", "depthwise_wgrad", PerReal);

const THREADS_PER_MULTIPROCESSOR: usize = 2048;
/// A thread's sums cost as much to set up, store and add as about this many rows do.
const MIN_ROWS_OF_RUN: usize = 8;

/// From this many pairs of an input and an output channel in a group, a product is faster.
const MIN_PAIRS_FOR_A_PRODUCT: usize = 16;

pub(super) fn suits(convolution: &Convolution) -> bool {
    let pairs = convolution.weights.shape[1] * convolution.weights.shape[2];
    pairs == 1 || (convolution.groups() > 1 && pairs < MIN_PAIRS_FOR_A_PRODUCT) || convolution.groups() > 0xffff
}

pub(super) fn forward(convolution: &Convolution, bias: Option<&Tensor>) -> Result<()> {
    let Convolution { weights, windows, .. } = convolution;
    let image = by_group(&convolution.image, convolution.groups())?;
    let output = by_group(&convolution.output, convolution.groups())?;

    let bias_stride = bias.map_or(0, |bias| bias.strides[0]);
    let biases = [bias_stride * weights.shape[1] as isize, bias_stride];
    let [depth, height, width]: [Strides; 3] = window::coordinates(output.rank() - 1, windows);
    let strides = [&output.strides[1..], &image.strides[1..2], &weights.strides[..2], &biases, &depth, &height, &width];

    let launch = Launch::new()?;
    let bias = bias.map_or(Ok(Array::default()), |bias| Array::reading(bias, &launch))?;
    let arrays = arrays(convolution, launch.read(&image)?, launch.overwrite(&output)?);
    let (kernel, weights) = (DEPTHWISE.get(image.dtype), launch.read(weights)?);
    IterSpace::new(&output.shape[1..], strides).for_each_launch(1, |offsets| {
        let mut grid = Grid::covering(offsets.count as usize);
        grid.blocks[1] = output.shape[0].div_ceil(DEPTHWISE_EXAMPLES).min(u16::MAX.into());
        launch.submit(kernel, grid, &DepthwiseArgs { offsets, arrays, weights, bias })
    })
}

/// Threads sum down the output's columns, and a reduction adds their sums.
pub(super) fn wgrad(convolution: &Convolution) -> Result<()> {
    let (weights, groups) = (&convolution.weights, convolution.groups());
    let (image, output) = (by_group(&convolution.image, groups)?, by_group(&convolution.output, groups)?);
    // Groups, outputs and columns.
    let columns = output.pick(&[1, 2, output.rank() - 1]);
    let (filter_size, rows) = (weights.shape[2..].iter().product::<usize>(), output.len() / columns.len());
    // Each column has sums of its own, which would outgrow a long signal with few rows. So that goes down, not across.
    if rows < filter_size.min(columns.shape[2]) && convolution.windows.len() < SPATIAL_AXES {
        return wgrad(&convolution.with_unit_axis(convolution.windows.len())?);
    }
    let parts = filter_size.div_ceil(DEPTHWISE_WEIGHTS);
    let wanted_runs = THREADS_PER_MULTIPROCESSOR * device::current()?.multiprocessors / (columns.len() * parts);
    let rows_of_run = rows.div_ceil(wanted_runs.max(1)).max(MIN_ROWS_OF_RUN);

    let shape = [groups, columns.shape[1], columns.shape[2], rows.div_ceil(rows_of_run), filter_size];
    let fastest_first: Axes = columns.fastest_first().into_iter().chain([3, 4]).collect();
    let sums = Tensor::allocate(Layout::packed(weights.dtype, &shape, &fastest_first))?;
    let mut threads = sums.layout().clone();
    (threads.shape[4], threads.strides[4]) = (parts, sums.strides[4] * DEPTHWISE_WEIGHTS as isize);
    let first_weight = [0, 0, 0, 0, DEPTHWISE_WEIGHTS as isize];
    let strides =
        [&threads.strides[..], &columns.strides, &image.strides[1..2], &[0, 0, 1], &[0, 0, 0, 1], &first_weight];

    let launch = Launch::new()?;
    let arrays = arrays(convolution, launch.read(&image)?, launch.read(&output)?);
    let (target, sum_stride) = (launch.overwrite(&sums)?, sums.strides[4] as i64);
    IterSpace::new(&threads.shape, strides).for_each_launch(1, |offsets| {
        let args = DepthwiseWgradArgs { offsets, arrays, sums: target, sum_stride, rows_of_run: rows_of_run as u32 };
        launch.submit(WGRAD.get(weights.dtype), Grid::covering(offsets.count as usize), &args)
    })?;
    Reduce::new(Fold::Sum).write(&sums, &[2, 3], weights)
}

fn arrays(convolution: &Convolution, image_address: Address, output_address: Address) -> DepthwiseArrays {
    let Convolution { image, weights, output, windows } = convolution;
    DepthwiseArrays {
        image: image_address,
        output: output_address,
        axes: window::kernel_axes(windows, |axis, window| WindowAxis {
            image_stride: image.strides[2 + axis] as i64,
            position_stride: output.strides[2 + axis] as i64,
            tap_stride: weights.strides[3 + axis] as i64,
            ..window
        }),
        batch: image.shape[0] as u32,
        batch_strides: [image.strides[0] as i32, output.strides[0] as i32],
        channels: weights.shape[2] as u32,
        channel_strides: [image.strides[1] as i32, weights.strides[2] as i32],
    }
}

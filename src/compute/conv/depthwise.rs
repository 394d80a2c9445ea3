//! Convolutions whose groups have too few channels to make a matrix product of.

use super::{Convolution, by_group};
use crate::abi::common::Array;
use crate::abi::conv::DepthwiseArgs;
use crate::abi::window::WindowAxis;
use crate::array::{Axes, Strides, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal};
use crate::compute::{Fold, Reduce, Term, window};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::kernels;

const DEPTHWISE: PerReal<Kernel<DepthwiseArgs>> = kernels!("conv/depthwise", "depthwise", PerReal);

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
    let biases = [0, bias_stride * weights.shape[1] as isize, bias_stride];
    let filters = [0, weights.strides[0], weights.strides[1]];
    let [depth, height, width]: [Strides; 3] = window::coordinates(output.rank(), windows);
    let strides = [&output.strides[..], &image.strides[..2], &filters, &biases, &depth, &height, &width];
    let axes = window::kernel_axes(windows, |axis, window| WindowAxis {
        image_stride: image.strides[3 + axis] as i64,
        tap_stride: weights.strides[3 + axis] as i64,
        ..window
    });

    let launch = Launch::new()?;
    let (channels, channel_strides) = (image.shape[2] as u32, [image.strides[2] as i32, weights.strides[2] as i32]);
    let (space, kernel) = (IterSpace::new(&output.shape, strides), DEPTHWISE.get(image.dtype));
    let bias = bias.map_or(Ok(Array::default()), |bias| Array::reading(bias, &launch))?;
    let (image, weights, output) = (launch.read(&image)?, launch.read(weights)?, Array::writing(&output, &launch)?);
    space.for_each_launch(1, |offsets| {
        let args = DepthwiseArgs { offsets, output, bias, image, weights, axes, channels, channel_strides };
        launch.submit(kernel, Grid::covering(offsets.count as usize), &args)
    })
}

/// A dot product for each weight, over `[batch, groups, outputs, inputs, kernel.., output_size..]`.
pub(super) fn wgrad(convolution: &Convolution) -> Result<()> {
    let Convolution { image, weights, output, windows } = convolution;
    let patches = by_group(&window::unfold(image, windows, 0.0)?, convolution.groups())?.unsqueeze(2)?;
    let output = by_group(output, convolution.groups())?;
    let output = (0..=windows.len()).try_fold(output, |output, _| output.unsqueeze(3))?;
    let mut shape = patches.shape.clone();
    shape[2] = weights.shape[1];
    let summed: Axes = [0].into_iter().chain(shape.len() - windows.len()..shape.len()).collect();
    let dot = Reduce::new(Fold::Sum).of(Term::Product);
    dot.write_pairs(&patches.broadcast_to(&shape)?, Some(&output), &summed, weights)
}

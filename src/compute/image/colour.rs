//! Functions of a pixel's three channels.

use super::Recolouring;
use crate::abi::common::Array;
use crate::abi::image::ColourArgs;
use crate::array::{Scalar, Tensor};
use crate::compute::iter_space::IterSpace;
use crate::compute::launch::{Launch, PerReal, copy_if_partially_overlapping, parameters};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const RECOLOUR: PerReal<Kernel<ColourArgs>> = kernels!("image/colour", "recolour", PerReal);

/// The channels lie along `axis`. An output with fewer than three takes the first of them.
pub fn recolour(
    recolouring: Recolouring,
    settings: &[f64],
    input: &Tensor,
    axis: usize,
    output: &Tensor,
) -> Result<()> {
    ensure!(input.shape.get(axis) == Some(&3), "axis {axis} of {input} must have 3 channels");
    let others = input.other_axes(&[axis]);
    let fits = output.rank() == input.rank() && output.pick(&others).shape == input.pick(&others).shape;
    ensure!(fits && output.shape[axis] <= 3, "the output {output} does not have the pixels of {input}");
    let input = copy_if_partially_overlapping(input, output)?;
    let (from, to) = (input.pick(&others), output.pick(&others));
    let (input_stride, output_stride) = (input.strides[axis] as i64, output.strides[axis] as i64);
    let (dtype, output_channels) = (input.dtype.floating().widened(), output.shape[axis] as u32);
    let parameters = parameters(&settings.iter().map(|&value| value.into()).collect::<Vec<Scalar>>(), dtype)?;

    let launch = Launch::new()?;
    let (input, output) = (Array::reading(&input, &launch)?, Array::writing(output, &launch)?);
    IterSpace::new(&to.shape, [&to.strides, &from.strides]).for_each_launch(1, |offsets| {
        let args = ColourArgs {
            offsets,
            output,
            input,
            output_stride,
            input_stride,
            parameters,
            output_channels,
            recolouring,
        };
        launch.submit(RECOLOUR.get(dtype), Grid::covering(offsets.count as usize), &args)
    })
}

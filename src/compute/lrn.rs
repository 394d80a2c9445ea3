//! Local response normalisation across the last axis: `x / (bias + alpha sum(x^2))^beta`, summed over a window.

use super::iter_space::IterSpace;
use super::launch::{Launch, PerReal, copy_if_partially_overlapping, real_type};
use super::mixed;
use crate::abi::common::Array;
use crate::abi::lrn::{LRN_SHARED_BYTES, LrnArgs};
use crate::array::Tensor;
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const LRN: PerReal<Kernel<LrnArgs>> = kernels!("lrn", "lrn", PerReal);

const THREADS: usize = Grid::THREADS as usize;
const WARP: usize = 32;
/// The numbers that the kernel keeps for each element.
const KEPT: usize = 3;

pub struct LocalResponse {
    pub radius: usize,
    pub bias: f64,
    pub alpha: f64,
    pub beta: f64,
    /// Gives the gradient as DL4J's layer approximates it, with every base in a window that of its middle.
    pub has_one_base: bool,
}

impl LocalResponse {
    /// Writes the normalised input, or with the `gradient` of that, the input's gradient.
    pub fn write(&self, input: &Tensor, gradient: Option<&Tensor>, output: &Tensor) -> Result<()> {
        output.expect_shape("the output", &input.shape)?;
        gradient.map_or(Ok(()), |gradient| gradient.expect_shape("the gradient", &input.shape))?;
        mixed::layer(input, gradient, output, |input, gradient, output| self.launch(input, gradient, output))
    }

    fn launch(&self, input: &Tensor, gradient: Option<&Tensor>, output: &Tensor) -> Result<()> {
        let Some((&channels, pixel_shape)) = input.shape.split_last().filter(|_| !input.is_empty()) else {
            return Ok(());
        };
        ensure!(channels <= i32::MAX as usize, "{input} has too many channels: the limit is 2^31");
        let input = copy_if_partially_overlapping(input, output)?;
        let gradient = gradient.map(|gradient| copy_if_partially_overlapping(gradient, output)).transpose()?;
        let operands = [&*input, gradient.as_deref().unwrap_or(&input), output];
        let (dtype, last) = (real_type(input.dtype), pixel_shape.len());
        let space = IterSpace::new(pixel_shape, operands.map(|operand| &operand.strides[..last]));

        let is_channels_last = input.fastest_first()[0] == last;
        let fitting = LRN_SHARED_BYTES / (KEPT * dtype.size() * channels);
        let most = THREADS / if is_channels_last { channels.next_power_of_two().min(WARP) } else { 1 };
        let pixels = 1 << fitting.clamp(1, most).ilog2();

        let launch = Launch::new()?;
        let scratch = Tensor::empty(dtype, &[if fitting == 0 { KEPT } else { 0 }, input.len()])?;
        let (scratch, source) = (launch.update(&scratch)?, Array::reading(&input, &launch)?);
        let gradient = gradient.as_ref().map(|gradient| Array::reading(gradient, &launch)).transpose()?;
        let output = Array::writing(output, &launch)?;
        space.for_each_launch(1, |offsets| {
            let args = LrnArgs {
                offsets,
                channel_strides: operands.map(|operand| operand.strides[last] as i64),
                input: source,
                gradient: gradient.unwrap_or_default(),
                output,
                scratch,
                bias: self.bias,
                alpha: self.alpha,
                beta: self.beta,
                channels: channels as u32,
                radius: self.radius.min(channels) as u32,
                pixels: pixels as u32,
                is_channels_last: is_channels_last.into(),
                has_one_base: self.has_one_base.into(),
            };
            launch.submit(LRN.get(dtype), Grid::of_blocks((offsets.count as usize).div_ceil(pixels)), &args)
        })
    }
}

//! Local response normalisation across the last axis: `x / (bias + alpha sum(x^2))^beta`, summed over a window.

use super::iter_space::IterSpace;
use super::launch::{Launch, PerReal, copy_if_overlapping, copy_if_partially_overlapping, real_type};
use super::mixed;
use crate::abi::common::Array;
use crate::abi::lrn::{LRN_SHARED_BYTES, LrnArgs};
use crate::array::Tensor;
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const LRN: PerReal<Kernel<LrnArgs>> = kernels!("lrn", "lrn", PerReal);

const THREADS: usize = Grid::THREADS as usize;
/// The numbers that the kernel keeps for each element.
const KEPT: usize = 3;
/// The channels that a block holds of a pixel with very many. Few are held where pixels are read side by side.
const HELD_OF_FEW_PIXELS: usize = 1024;
const HELD_OF_MANY_PIXELS: usize = 128;
/// Four of these are read only for the windows of the rest.
const MIN_HELD_RADII: usize = 16;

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
        let (dtype, last) = (real_type(input.dtype), pixel_shape.len());
        let (is_channels_last, pixel_count) = (input.fastest_first()[0] == last, input.len() / channels);
        let radius = self.radius.min(channels);
        let usual = if is_channels_last || pixel_count < Grid::WARP { HELD_OF_FEW_PIXELS } else { HELD_OF_MANY_PIXELS };
        let held = usual.max(MIN_HELD_RADII * radius);
        let (held, segment) = if channels > 2 * held { (held, held - 4 * radius) } else { (channels, channels) };
        let segments = channels.div_ceil(segment);

        // Blocks read into each other's segments.
        let keep = if segments > 1 { copy_if_overlapping } else { copy_if_partially_overlapping };
        let (input, gradient) = (keep(input, output)?, gradient.map(|gradient| keep(gradient, output)).transpose()?);
        let operands = [&*input, gradient.as_deref().unwrap_or(&input), output];
        let space = IterSpace::new(pixel_shape, operands.map(|operand| &operand.strides[..last]));

        let fitting = LRN_SHARED_BYTES / (KEPT * dtype.size() * held);
        let most = THREADS / if is_channels_last { held.next_power_of_two().min(Grid::WARP) } else { 1 };
        let pixels = 1 << fitting.clamp(1, most.min(pixel_count)).ilog2();

        let launch = Launch::new()?;
        let scratch = Tensor::empty(dtype, &[if fitting == 0 { KEPT } else { 0 }, pixel_count, segments, held])?;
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
                radius: radius as u32,
                segment: segment as u32,
                segments: segments as u32,
                held: held as u32,
                pixels: pixels as u32,
                is_channels_last: is_channels_last.into(),
                has_one_base: self.has_one_base.into(),
            };
            launch.submit(LRN.get(dtype), Grid::of_blocks((offsets.count as usize).div_ceil(pixels) * segments), &args)
        })
    }
}

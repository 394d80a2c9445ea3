//! A convolution as ND4J's ops describe it, and how its arrays map onto the primitive's.

use std::borrow::Cow;

use smallvec::smallvec;

use super::arguments::{Format, WindowSpec, WindowSpecs};
use crate::array::{Shape, Tensor};
use crate::compute::conv::{Convolution, Pass, bias_gradient};
use crate::compute::launch::copy_if_overlapping;
use crate::compute::window::{self, Padding, Windows};
use crate::error::Result;
use crate::ops::framework::Call;
use crate::{bail, ensure, invalid};

#[derive(Clone, Copy, PartialEq)]
pub enum ConvKind {
    Ordinary,
    /// The adjoint of an ordinary convolution with the same weights.
    Transposed,
    /// The weights' inputs are the channels, and their outputs multiply each channel.
    Depthwise,
}

pub struct Layer {
    kind: ConvKind,
    pub format: Format,
    /// 0 is `[kernel.., inputs, outputs]`, 1 is `[outputs, inputs, kernel..]` and 2 is `[outputs, kernel.., inputs]`.
    weight_format: i64,
    specs: WindowSpecs,
}

/// A layer's input, weights and bias, or their gradients.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub input: &'a Tensor,
    pub weights: &'a Tensor,
    pub bias: Option<&'a Tensor>,
}

impl Layer {
    /// The integer arguments are those of the windows, then 1 for channels last, then the weight format.
    pub fn parse(call: &Call, kind: ConvKind, spatial_axes: usize) -> Result<Self> {
        let specs = WindowSpec::parse(
            call,
            spatial_axes,
            if kind == ConvKind::Transposed { Padding::Same } else { Padding::Causal },
        )?;
        let formats = 4 * spatial_axes + 1;
        ensure!(
            (kind, spatial_axes) != (ConvKind::Ordinary, 3) || call.int(formats - 1)? < 2,
            "padding mode {} is not allowed in three dimensions: use 0 (valid) or 1 (same)",
            call.int(formats - 1)?
        );
        let format = Format { spatial_axes, channels_last: call.is_set(formats)? };
        Ok(Self { kind, format, weight_format: call.int_or(formats + 1, 0), specs })
    }

    /// A 1 x 1 convolution, whose two formats are the integer arguments from `formats` on.
    pub fn pointwise(call: &Call, formats: usize) -> Result<Self> {
        let format = Format { spatial_axes: 2, channels_last: call.is_set(formats)? };
        Ok(Self {
            kind: ConvKind::Ordinary,
            format,
            weight_format: call.int_or(formats + 1, 0),
            specs: smallvec![WindowSpec::POINT; 2],
        })
    }

    /// The view `[groups, outputs, inputs, kernel..]`.
    fn grouped(&self, weights: &Tensor) -> Result<Tensor> {
        let rank = self.format.spatial_axes + 2;
        ensure!(weights.rank() == rank, "the weights must have rank {rank}, but are {weights}");
        let standard = match self.weight_format {
            0 => weights.move_axis(rank - 1, 0)?.move_axis(rank - 1, 1)?,
            1 => weights.clone(),
            2 => weights.move_axis(rank - 1, 1)?,
            other => bail!("the weight format must be 0, 1 or 2, but is {other}"),
        };
        if self.kind == ConvKind::Depthwise { standard.swap_axes(0, 1)?.unsqueeze(2) } else { standard.unsqueeze(0) }
    }

    /// The output's shape with channels first, and the windows over whichever side is the primitive's image.
    fn geometry(&self, input: &[usize], weights: &Tensor) -> Result<(Shape, Windows)> {
        let grouped = self.grouped(weights)?;
        let [outputs, inputs] = [1, 2].map(|axis| grouped.shape[0] * grouped.shape[axis]);
        let (takes, gives) = if self.kind == ConvKind::Transposed { (outputs, inputs) } else { (inputs, outputs) };
        ensure!(
            takes == input[1],
            "the weights {weights}, in format {}, are for {takes} input channels, but the input has {}",
            self.weight_format,
            input[1]
        );
        let window = |((spec, &kernel_size), &size): ((&WindowSpec, &usize), &usize)| {
            // A kernel size that is not positive leaves it to the weights.
            ensure!(
                spec.kernel_size <= 0 || spec.kernel_size == kernel_size as i64,
                "the kernel size is {}, but the weights {weights}, in format {}, have {kernel_size}",
                spec.kernel_size,
                self.weight_format
            );
            let spec = WindowSpec { kernel_size: kernel_size as i64, ..*spec };
            spec.over(if self.kind == ConvKind::Transposed { enlarged(size, spec)? } else { size })
        };
        let windows: Windows =
            self.specs.iter().zip(&grouped.shape[3..]).zip(&input[2..]).map(window).collect::<Result<_>>()?;
        let size = |window: &window::Window| {
            if self.kind == ConvKind::Transposed { window.image_size } else { window.output_size }
        };
        Ok(([input[0], gives].into_iter().chain(windows.iter().map(size)).collect(), windows))
    }

    /// The output's shape, in the layer's format. This checks the operands.
    pub fn output_shape(&self, Operands { input, weights, bias }: Operands) -> Result<Shape> {
        let (shape, _) = self.geometry(&self.format.channels_first(input, "the input")?.shape, weights)?;
        ensure!(weights.dtype.is_float(), "the weights must be floating-point, but are {weights}");
        if let Some(bias) = bias {
            let channels = shape[1];
            ensure!(bias.rank() <= 2 && bias.len() == channels, "the bias must be {channels} values, but is {bias}");
        }
        Ok(self.format.shape(shape))
    }

    /// The primitive over these arrays, and its passes that give the output and the input's gradient.
    fn convolution(&self, input: &Tensor, weights: &Tensor, output: &Tensor) -> Result<(Convolution, [Pass; 2])> {
        let input = self.format.channels_first(input, "the input")?;
        let (shape, windows) = self.geometry(&input.shape, weights)?;
        output.expect_shape("the output, or its gradient,", &self.format.shape(shape))?;
        let weights = self.grouped(weights)?;
        let output = self.format.channels_first(output, "the output")?;
        Ok(if self.kind == ConvKind::Transposed {
            (Convolution { image: output, weights, output: input, windows }, [Pass::Dgrad, Pass::Forward])
        } else {
            (Convolution { image: input, weights, output, windows }, [Pass::Forward, Pass::Dgrad])
        })
    }

    pub fn forward(&self, Operands { input, weights, bias }: Operands, output: &Tensor) -> Result<()> {
        let (convolution, [forward, _]) = self.convolution(input, weights, output)?;
        convolution.run(forward, bias.map(Tensor::flatten).transpose()?.as_ref())
    }

    pub fn input_gradient(&self, weights: &Tensor, gradient: &Tensor, result: &Tensor) -> Result<()> {
        let (convolution, [_, backward]) = self.convolution(result, weights, gradient)?;
        convolution.run(backward, None)
    }

    pub fn backward(&self, operands: Operands, gradient: &Tensor, results: Operands) -> Result<()> {
        // These are read again after the first results have been written.
        let kept = |array: &Tensor| {
            let mut earlier = [results.weights].into_iter().chain(results.bias);
            earlier.try_fold(array.clone(), |array, result| {
                copy_if_overlapping(&array, result).map(|kept| kept.into_owned())
            })
        };
        let weights = kept(operands.weights)?;
        let gradient = kept(gradient)?;
        let input =
            results.bias.map_or(Ok(Cow::Borrowed(operands.input)), |bias| copy_if_overlapping(operands.input, bias))?;
        let (convolution, _) = self.convolution(&input, results.weights, &gradient)?;
        // The sum goes first, so that the activation's gradient can share its launch.
        if let Some(bias) = results.bias {
            bias_gradient(&self.format.channels_first(&gradient, "the gradient")?, bias)?;
        }
        convolution.run(Pass::Wgrad, None)?;
        self.input_gradient(&weights, &gradient, results.input)
    }
}

/// The size of the image that a transposed convolution makes of `size` positions.
fn enlarged(size: usize, WindowSpec { kernel_size, stride, padding, dilation }: WindowSpec) -> Result<usize> {
    let [output_size, kernel_size, step, dilation] = [size as i64, kernel_size, stride, dilation].map(i128::from);
    let pixels = match padding {
        Padding::Explicit(padding) => {
            step * (output_size - 1) + (kernel_size - 1) * dilation + 1 - 2 * i128::from(padding)
        }
        _ => step * output_size,
    };
    let fitting = i32::try_from(pixels).ok().filter(|&pixels| pixels > 0);
    fitting.map(|pixels| pixels as usize).ok_or_else(|| {
        invalid!("an input of {size} with stride {stride} and padding {padding:?} would give an output of {pixels}")
    })
}

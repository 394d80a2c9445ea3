//! A convolution as ND4J's ops describe it, and how its arrays map onto the primitive's.

use smallvec::smallvec;

use crate::array::{Axes, Shape, Tensor};
use crate::compute::conv::{Convolution, Pass};
use crate::compute::launch::apart_from;
use crate::compute::window::{self, Padding, Slides};
use crate::compute::{Fold, Reduce};
use crate::error::Result;
use crate::ops::custom::Call;
use crate::ops::network::windows::{Format, Window, Windows};
use crate::{bail, ensure, invalid};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Ordinary,
    /// The adjoint of an ordinary convolution with the same weights.
    Transposed,
    /// The weights' inputs are the channels, and their outputs multiply each channel.
    Depthwise,
}

pub struct Layer {
    kind: Kind,
    pub format: Format,
    /// 0 is `[taps.., inputs, outputs]`, 1 is `[outputs, inputs, taps..]` and 2 is `[outputs, taps.., inputs]`.
    weight_format: i64,
    windows: Windows,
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
    pub fn parse(call: &Call, kind: Kind, spatial_axes: usize) -> Result<Self> {
        let windows =
            Window::parse(call, spatial_axes, if kind == Kind::Transposed { Padding::Same } else { Padding::Causal })?;
        let formats = 4 * spatial_axes + 1;
        ensure!(
            (kind, spatial_axes) != (Kind::Ordinary, 3) || call.int(formats - 1)? < 2,
            "padding mode {} is not allowed in three dimensions: use 0 (valid) or 1 (same)",
            call.int(formats - 1)?
        );
        let format = Format { spatial_axes, channels_last: call.is_set(formats) };
        Ok(Self { kind, format, weight_format: call.int_or(formats + 1, 0), windows })
    }

    /// A 1 x 1 convolution, whose two formats are the integer arguments from `formats` on.
    pub fn pointwise(call: &Call, formats: usize) -> Self {
        let format = Format { spatial_axes: 2, channels_last: call.is_set(formats) };
        Self {
            kind: Kind::Ordinary,
            format,
            weight_format: call.int_or(formats + 1, 0),
            windows: smallvec![Window::POINT; 2],
        }
    }

    /// The view `[groups, outputs, inputs, taps..]`.
    fn grouped(&self, weights: &Tensor) -> Result<Tensor> {
        let rank = self.format.spatial_axes + 2;
        ensure!(weights.rank() == rank, "the weights must have rank {rank}, but are {weights}");
        let standard = match self.weight_format {
            0 => weights.move_axis(rank - 1, 0)?.move_axis(rank - 1, 1)?,
            1 => weights.clone(),
            2 => weights.move_axis(rank - 1, 1)?,
            other => bail!("the weight format must be 0, 1 or 2, but is {other}"),
        };
        if self.kind == Kind::Depthwise { standard.swap_axes(0, 1)?.unsqueeze(2) } else { standard.unsqueeze(0) }
    }

    /// The output's shape with channels first, and the windows over whichever side is the primitive's image.
    fn geometry(&self, input: &[usize], weights: &Tensor) -> Result<(Shape, Slides)> {
        let grouped = self.grouped(weights)?;
        let [outputs, inputs] = [1, 2].map(|axis| grouped.shape[0] * grouped.shape[axis]);
        let (takes, gives) = if self.kind == Kind::Transposed { (outputs, inputs) } else { (inputs, outputs) };
        ensure!(
            takes == input[1],
            "the weights {weights}, in format {}, are for {takes} input channels, but the input has {}",
            self.weight_format,
            input[1]
        );
        let slide = |((window, &taps), &size): ((&Window, &usize), &usize)| {
            // A kernel size that is not positive leaves it to the weights.
            ensure!(
                window.taps <= 0 || window.taps == taps as i64,
                "the kernel size is {}, but the weights {weights}, in format {}, have {taps}",
                window.taps,
                self.weight_format
            );
            let window = Window { taps: taps as i64, ..*window };
            window.over(if self.kind == Kind::Transposed { enlarged(size, window)? } else { size })
        };
        let slides: Slides =
            self.windows.iter().zip(&grouped.shape[3..]).zip(&input[2..]).map(slide).collect::<Result<_>>()?;
        let size =
            |slide: &window::Slide| if self.kind == Kind::Transposed { slide.image_size } else { slide.positions };
        Ok(([input[0], gives].into_iter().chain(slides.iter().map(size)).collect(), slides))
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
        let (shape, slides) = self.geometry(&input.shape, weights)?;
        output.expect_shape("the output, or its gradient,", &self.format.shape(shape))?;
        let (weights, output) = (self.grouped(weights)?, self.format.channels_first(output, "the output")?);
        Ok(if self.kind == Kind::Transposed {
            (Convolution { image: output, weights, features: input, slides }, [Pass::ImageGradient, Pass::Forward])
        } else {
            (Convolution { image: input, weights, features: output, slides }, [Pass::Forward, Pass::ImageGradient])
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
            earlier.try_fold(array.clone(), |array, result| apart_from(&array, result).map(|kept| kept.into_owned()))
        };
        let (weights, gradient) = (kept(operands.weights)?, kept(gradient)?);
        self.convolution(operands.input, results.weights, &gradient)?.0.run(Pass::WeightGradient, None)?;
        if let Some(bias) = results.bias {
            let gradient = self.format.channels_first(&gradient, "the gradient")?;
            let others: Axes = gradient.other_axes(&[1]);
            Reduce::new(Fold::Sum).write(&gradient, &others, bias)?;
        }
        self.input_gradient(&weights, &gradient, results.input)
    }
}

/// The size of the image that a transposed convolution makes of `size` positions.
fn enlarged(size: usize, Window { taps, stride, padding, dilation }: Window) -> Result<usize> {
    let [positions, taps, step, dilation] = [size as i64, taps, stride, dilation].map(i128::from);
    let pixels = match padding {
        Padding::Explicit(padding) => step * (positions - 1) + (taps - 1) * dilation + 1 - 2 * i128::from(padding),
        _ => step * positions,
    };
    let fitting = i32::try_from(pixels).ok().filter(|&pixels| pixels > 0);
    fitting.map(|pixels| pixels as usize).ok_or_else(|| {
        invalid!("an input of {size} with stride {stride} and padding {padding:?} would give an output of {pixels}")
    })
}

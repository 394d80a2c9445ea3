//! Pooling and its gradients, and greyscale dilation.

use smallvec::smallvec;

use super::arguments::{Format, WindowSpec};
use crate::array::{DType, Tensor};
use crate::compute::window::{self, Padding, Pooling, Window, Windows};
use crate::compute::{Map, formula};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Direct, Layouts, ops};

ops! {
    "maxpool2d" | "MaxPool" | "MaxPool2D" | "maxpool":         1 -> 1, ints 9 => Pool(Pooling::Max, 2);
    "maxpool2d_bp" | "MaxPool2D_bp" | "MaxPool_bp":            2 -> 1, ints 10 => Gradient(Pool(Pooling::Max, 2));
    "avgpool2d" | "AvgPool" | "AvgPool2D" | "avgpool":         1 -> 1, ints 10 => Pool(Pooling::Average, 2);
    "avgpool2d_bp":                                            2 -> 1, ints 10 => Gradient(Pool(Pooling::Average, 2));
    "pnormpool2d" | "PnormPool" | "PnormPool2D" | "pnormpool": 1 -> 1, ints 10 => Pool(Pooling::Norm, 2);
    "pnormpool2d_bp":       2 -> 1, floats 1, ints 10 => Gradient(Pool(Pooling::Norm, 2));
    "maxpool3dnew":         1 -> 1, ints 14 => Pool(Pooling::Max, 3);
    "maxpool3dnew_bp":      2 -> 1, ints 14 => Gradient(Pool(Pooling::Max, 3));
    "avgpool3dnew":         1 -> 1, ints 14 => Pool(Pooling::Average, 3);
    "avgpool3dnew_bp":      2 -> 1, ints 14 => Gradient(Pool(Pooling::Average, 3));
    "max_pool_with_argmax": 1 -> 2, ints 9 => Direct(with_argmax_shapes, with_argmax);
    "dilation2d":           2 -> 1, ints 1 => Direct(dilated_shape, dilate);
}

const CHANNELS_LAST: Format = Format { spatial_axes: 2, channels_last: true };

/// A kind of pooling, over this many axes. The integer arguments are those of the windows, an extra one, and 1 for
/// channels last. The extra one is the exponent of a norm, and says whether an average counts padding.
struct Pool(Pooling, usize);

struct PoolParams {
    format: Format,
    image: Tensor,
    windows: Windows,
    pooling: Pooling,
    exponent: u64,
}

impl Pool {
    fn params(&self, call: &Call) -> Result<PoolParams> {
        let Self(pooling, spatial_axes) = *self;
        let format = Format { spatial_axes, channels_last: call.is_set(4 * spatial_axes + 2)? };
        let image = format.channels_first(call.input(0)?, "the image")?;
        let specs = WindowSpec::parse(call, spatial_axes, Padding::Same)?;
        let windows = specs.iter().zip(&image.shape[2..]).map(|(spec, &size)| spec.over(size));
        let windows = windows.collect::<Result<_>>()?;
        let extra = call.int_or(4 * spatial_axes + 1, 0);
        ensure!(pooling == Pooling::Max || image.dtype.is_float(), "the image must be floating-point, but is {image}");
        ensure!(pooling != Pooling::Norm || extra > 0, "the norm's exponent must be positive, but is {extra}");
        let counts_padding = pooling == Pooling::Average && call.is_set(4 * spatial_axes + 1)?;
        let pooling = if counts_padding { Pooling::AverageWithPadding } else { pooling };
        Ok(PoolParams { format, image, windows, pooling, exponent: extra as u64 })
    }
}

impl Body for Pool {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let PoolParams { format, image, windows, .. } = self.params(call)?;
        Ok(smallvec![format.layout(image.dtype, window::pooled_shape(&image, &windows), image.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let PoolParams { format, image, windows, pooling, exponent } = self.params(call)?;
        window::pool(&image, &windows, pooling, exponent, &format.channels_first(&outputs[0], "the output")?)
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

struct Gradient(Pool);

impl Body for Gradient {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let [image, gradient] = call.take()?;
        gradient.expect_shape("the gradient", &self.0.shapes(call)?[0].shape)?;
        Ok(smallvec![image.like(gradient.dtype)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        let PoolParams { format, image, windows, pooling, exponent } = self.0.params(call)?;
        let gradient = format.channels_first(call.input(1)?, "the gradient")?;
        let output = format.channels_first(&outputs[0], "the output")?;
        window::pool_gradient(&image, &windows, pooling, exponent, &gradient, &output)
    }

    fn may_be_planned(&self) -> bool {
        true
    }
}

fn with_argmax_shapes(call: &Call) -> Result<Layouts> {
    let mut layouts = Pool(Pooling::Max, 2).shapes(call)?;
    let dtype = call.dtype_or(0, DType::I64);
    ensure!(matches!(dtype, DType::I32 | DType::I64), "the indices must be INT32 or INT64, not {dtype}");
    layouts.push(layouts[0].like(dtype));
    Ok(layouts)
}

/// An index counts the elements of one example, in c order.
fn with_argmax(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let PoolParams { format, image, windows, .. } = Pool(Pooling::Max, 2).params(call)?;
    let [_, channels, height, width] = image.dims("the image")?;
    let pixels = Tensor::empty(DType::I32, &window::pooled_shape(&image, &windows))?;
    window::pool(&image, &windows, Pooling::ArgMax, 0, &pixels)?;
    Pool(Pooling::Max, 2).write(call, outputs)?;
    let (channel_step, pixel_step) = if format.channels_last { (1, channels) } else { (height * width, 1) };
    let starts = Tensor::sequence(DType::I64, channels, 0, channel_step as i64)?.reshape(&[channels, 1, 1])?;
    let indices = format.channels_first(&outputs[1], "the indices")?;
    Map::new(formula::Axpy).of(&pixels).of(&starts).parameters([pixel_step as i64]).write(&indices)
}

/// Greyscale dilation: the maximum of pixel plus weight over each window, channels last. The first integer argument
/// asks for "same" padding. Four rates and four strides follow, unless they are the third and fourth inputs.
fn dilation_windows(call: &Call) -> Result<(Tensor, [Window; 2])> {
    let [image, weights] = call.take()?;
    let image = CHANNELS_LAST.channels_first(image, "the image")?;
    let [height, width, channels] = weights.dims("the weights")?;
    ensure!(channels == image.shape[1], "the weights {weights} do not have the image's {} channels", image.shape[1]);
    let list = |input: usize, first_int: usize| -> Result<[i64; 4]> {
        if call.inputs.len() == 2 {
            return call.ints_from(first_int);
        }
        let list = call.input(input)?;
        list.to_vec()?.try_into().map_err(|_| crate::invalid!("rates and strides must be 4 values each, not {list}"))
    };
    let rates = list(2, 1)?;
    let strides = list(3, 5)?;
    let padding = if call.is_set(0)? { Padding::Same } else { Padding::Explicit(0) };
    let window = |axis: usize, kernel_size: usize| {
        let spec =
            WindowSpec { kernel_size: kernel_size as i64, stride: strides[axis], padding, dilation: rates[axis] };
        let window = spec.over(image.shape[1 + axis])?;
        window.starting_at(window.padding.max(0) as i64)
    };
    let windows = [window(1, height)?, window(2, width)?];
    Ok((image, windows))
}

fn dilated_shape(call: &Call) -> Result<Layouts> {
    let (image, windows) = dilation_windows(call)?;
    Ok(smallvec![CHANNELS_LAST.layout(call.input(1)?.dtype, window::pooled_shape(&image, &windows), image.order)])
}

fn dilate(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let ((image, windows), weights) = (dilation_windows(call)?, call.input(1)?);
    let output = CHANNELS_LAST.channels_first(&outputs[0], "the output")?;
    window::dilate(&image.cast(weights.dtype)?, &windows, &weights.move_axis(2, 0)?, &output)
}

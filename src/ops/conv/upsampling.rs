//! Upsampling by repeating pixels, and its gradient.

use smallvec::smallvec;

use crate::array::{Axes, Layout, Shape, Tensor};
use crate::compute::window::{self, Padding, Pooling, Window, Windows};
use crate::compute::{Fold, Reduce, mixed};
use crate::ensure;
use crate::error::Result;
use crate::ops::framework::{Body, Call, Layouts, ops};

ops! {
    "upsampling2d" | "upsampling":       1 -> 1, ints 2 => Repeat(2);
    "upsampling2d_bp" | "upsampling_bp": 2 -> 1 => SumRepeats(2);
    "upsampling3d":                      1 -> 1, ints 3 => Repeat(3);
    "upsampling3d_bp":                   2 -> 1 => SumRepeats(3);
}

/// The view of `large` in which each axis is two: the elements of `small`, and the repeats of each.
fn by_repeat(large: &Tensor, small: &Tensor) -> Result<Tensor> {
    let split = |(&large, &small): (&usize, &usize)| [small, large / small.max(1)];
    large.reshape(&large.shape.iter().zip(&small.shape).flat_map(split).collect::<Shape>())
}

/// Both images with their channels first, and the windows of the repeats, if the fast pooling kernels suit.
fn as_pooling(large: &Tensor, small: &Tensor) -> Result<Option<(Tensor, Tensor, Windows)>> {
    let keeps = |&axis: &usize| large.shape[axis] == small.shape[axis];
    let channels = small.fastest_first().into_iter().filter(|&axis| axis > 0).find(keeps);
    let Some(channels) = channels.filter(|_| keeps(&0) && window::fits_strips(&[large, small], &[], Pooling::Sum))
    else {
        return Ok(None);
    };
    let (large, small) = (large.move_axis(channels, 1)?, small.move_axis(channels, 1)?);
    let window = |(&large, &small): (&usize, &usize)| {
        let factor = (large / small) as i64;
        Window::new(large, factor, factor, 1, Padding::Explicit(0))
    };
    let windows = large.shape.iter().zip(&small.shape).skip(2).map(window).collect::<Result<_>>()?;
    Ok(Some((large, small, windows)))
}

/// Over this many axes. The integer arguments are a factor for each, then 1 for channels first.
struct Repeat(usize);

impl Body for Repeat {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let image = call.input(0)?;
        let axes = self.0;
        ensure!(image.rank() == axes + 2, "the image must have rank {}, but is {image}", axes + 2);
        let mut shape = image.shape.clone();
        // ND4J's `Upsampling3d` class sends five arguments, and the fourth is a factor.
        let channels_first = if call.ints.len() == 5 { call.int(axes)? != 0 } else { call.is_set(axes)? };
        for (axis, size) in shape.iter_mut().skip(if channels_first { 2 } else { 1 }).take(axes).enumerate() {
            let factor = call.int(axis)?;
            ensure!(factor > 0, "a factor must be positive, but is {factor}");
            *size = size.saturating_mul(factor as usize);
        }
        Ok(smallvec![Layout::ordered(image.dtype, &shape, image.order)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        mixed::layer(call.input(0)?, None, &outputs[0], |image, _, output| {
            if let Some((large, small, windows)) = as_pooling(output, image)? {
                return window::repeat(&small, &windows, &large);
            }
            let spread: Shape = image.shape.iter().flat_map(|&size| [size, 1]).collect();
            by_repeat(output, image)?.assign(&image.reshape(&spread)?)
        })
    }
}

/// The two shapes give the factors, in either format.
struct SumRepeats(usize);

impl Body for SumRepeats {
    fn shapes(&self, call: &Call) -> Result<Layouts> {
        let [image, gradient] = call.take()?;
        let rank = self.0 + 2;
        let is_multiple = gradient.shape.iter().zip(&image.shape).all(|(large, &small)| large.is_multiple_of(small));
        ensure!(
            image.rank() == rank && gradient.rank() == rank && is_multiple,
            "the image {image} and the gradient {gradient} must have rank {rank}, and sizes in whole ratios"
        );
        Ok(smallvec![image.like(gradient.dtype)])
    }

    fn write(&self, call: &Call, outputs: &[Tensor]) -> Result<()> {
        mixed::layer(call.input(1)?, None, &outputs[0], |gradient, _, output| {
            if let Some((large, small, windows)) = as_pooling(gradient, output)? {
                return window::pool(&large, &windows, Pooling::Sum, 0, &small);
            }
            let repeats: Axes = (0..self.0 + 2).map(|axis| 2 * axis + 1).collect();
            Reduce::new(Fold::Sum).write(&by_repeat(gradient, output)?, &repeats, output)
        })
    }
}

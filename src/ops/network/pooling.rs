//! Pooling and its gradients.

use smallvec::smallvec;

use crate::array::{Layout, Tensor};
use crate::compute::window::{self, Padding, Pooling, Slide};
use crate::error::Result;
use crate::ops::custom::{Call, Direct, Layouts, ops, shapes};

ops! {
    "maxpool2d" | "MaxPool" | "MaxPool2D" | "maxpool":  1 -> 1, ints 9 => Direct(pooled_shape, max_pool);
    "maxpool2d_bp" | "MaxPool2D_bp" | "MaxPool_bp":     2 -> 1, ints 10 => Direct(shapes::like_input, max_pool_gradient);
}

const CHANNELS_LAST: usize = 10;

fn channels_first(call: &Call, image: &Tensor, role: &str) -> Result<Tensor> {
    image.dims::<4>(role)?;
    if call.is_set(CHANNELS_LAST) { image.move_axis(3, 1) } else { Ok(image.clone()) }
}

/// The image, and the windows over it. The integer arguments are the kernel, stride, padding and dilation as pairs,
/// then whether padding is "same".
fn windows(call: &Call) -> Result<(Tensor, [Slide; 2])> {
    let (image, ints) = (channels_first(call, call.input(0)?, "the image")?, call.ints_from::<9>(0)?);
    let slide = |axis: usize| {
        let padding = if ints[8] != 0 { Padding::Same } else { Padding::Explicit(ints[4 + axis]) };
        Slide::new(image.shape[2 + axis], ints[axis], ints[2 + axis], ints[6 + axis], padding)
    };
    let slides = [slide(0)?, slide(1)?];
    Ok((image, slides))
}

fn pooled_shape(call: &Call) -> Result<Layouts> {
    let (image, slides) = windows(call)?;
    let mut shape = window::pooled_shape(&image, &slides);
    if call.is_set(CHANNELS_LAST) {
        shape[1..].rotate_left(1);
    }
    Ok(smallvec![Layout::ordered(image.dtype, &shape, image.order)])
}

fn max_pool(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (image, slides) = windows(call)?;
    window::pool(&image, &slides, Pooling::Max, 0.0, &channels_first(call, &outputs[0], "the output")?)
}

fn max_pool_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let (image, slides) = windows(call)?;
    let gradient = channels_first(call, call.input(1)?, "the gradient")?;
    window::pool_gradient(&image, &slides, Pooling::Max, 0.0, &gradient, &channels_first(call, &outputs[0], "the output")?)
}

//! Ops on parts of images: crops, patches and outlines.

use smallvec::smallvec;

use super::resize::size;
use crate::array::{DType, Layout, Tensor};
use crate::compute::image::{Crop, outline};
use crate::compute::window::{Padding, Window, unfold};
use crate::error::Result;
use crate::ops::framework::{Call, Layouts};

/// TensorFlow's colours for boxes, as RGBA.
const PALETTE: [[f32; 4]; 10] = [
    [1.0, 1.0, 0.0, 1.0],
    [0.0, 0.0, 1.0, 1.0],
    [1.0, 0.0, 0.0, 1.0],
    [0.0, 1.0, 0.0, 1.0],
    [0.5, 0.0, 0.5, 1.0],
    [0.5, 0.5, 0.0, 1.0],
    [0.5, 0.0, 0.0, 1.0],
    [0.0, 0.0, 0.5, 1.0],
    [0.0, 1.0, 1.0, 1.0],
    [1.0, 0.0, 1.0, 1.0],
];

pub fn crops_shape(call: &Call) -> Result<Layouts> {
    let [images, boxes] = call.take()?;
    let [height, width] = size(call, 3)?;
    let shape = [boxes.dims::<2>("the boxes")?[0], height, width, images.dims::<4>("the images")?[3]];
    Ok(smallvec![Layout::ordered(images.dtype, &shape, images.order)])
}

pub fn crop(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [images, boxes, sources] = call.take()?;
    Crop { boxes, sources, takes_nearest: call.is_set(0)?, outside: call.float_or(0, 0.0) }.write(images, &outputs[0])
}

pub fn draw_boxes(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let [images, boxes] = call.take()?;
    let colours = match call.optional(2) {
        Some(colours) => colours.clone(),
        None if images.shape.last() == Some(&1) => Tensor::full(DType::F32, &[1, 1], 1)?,
        None => Tensor::vector(PALETTE.as_flattened())?.reshape(&[PALETTE.len(), 4])?,
    };
    outputs[0].assign(images)?;
    outline(&outputs[0], boxes, &colours)
}

/// The integer arguments are the patch's size, stride and dilation as pairs, and then whether padding is "same".
fn windows(call: &Call) -> Result<[Window; 2]> {
    let shape = call.input(0)?.dims::<4>("the images")?;
    let ints = call.ints_from::<7>(0)?;
    let padding = if call.is_set(6)? { Padding::Same } else { Padding::Explicit(0) };
    let window = |axis: usize| {
        let window = Window::new(shape[1 + axis], ints[axis], ints[2 + axis], ints[4 + axis], padding)?;
        window.starting_at(window.padding.max(0) as i64)
    };
    Ok([window(0)?, window(1)?])
}

pub fn patches_shape(call: &Call) -> Result<Layouts> {
    let images = call.input(0)?;
    let [rows, columns] = windows(call)?;
    let depth = images.shape[3].saturating_mul(rows.kernel_size * columns.kernel_size);
    let shape = [images.shape[0], rows.output_size, columns.output_size, depth];
    Ok(smallvec![Layout::ordered(images.dtype, &shape, images.order)])
}

pub fn extract_patches(call: &Call, outputs: &[Tensor]) -> Result<()> {
    if outputs[0].is_empty() {
        return Ok(());
    }
    let patches = unfold(&call.input(0)?.move_axis(3, 1)?, &windows(call)?, 0.0)?.permute(&[0, 4, 5, 2, 3, 1])?;
    match outputs[0].reshaped_view(&patches.shape)? {
        Some(output) => output.assign(&patches),
        None => outputs[0].assign(&patches.reshape(&outputs[0].shape)?),
    }
}

//! im2col and col2im, from which DL4J composes convolutions.

use smallvec::smallvec;

use super::arguments::WindowSpec;
use crate::array::{Layout, Tensor};
use crate::compute::window::{self, Padding, Window};
use crate::error::Result;
use crate::ops::framework::{Call, Direct, Layouts, ops, shapes};

ops! {
    "im2col":    1 -> 1, ints 9 => Direct(im2col_shape, im2col);
    "im2col_bp": 2 -> 1, ints 9 => Direct(shapes::like_input, im2col_gradient);
    "col2im":    1 -> 1, ints 9 => Direct(col2im_shape, col2im);
}

/// The integer arguments are the kernel, stride, padding and dilation as pairs, then whether padding is "same". That
/// decides only the number of positions: the windows start where the stated padding puts them.
fn im2col_windows(call: &Call) -> Result<[Window; 2]> {
    let [_, _, sizes @ ..] = call.input(0)?.dims::<4>("the image")?;
    let specs = WindowSpec::parse(call, 2, Padding::Same)?;
    let window = |axis: usize| specs[axis].over(sizes[axis])?.starting_at(call.int(4 + axis)?);
    Ok([window(0)?, window(1)?])
}

fn im2col_shape(call: &Call) -> Result<Layouts> {
    let image = call.input(0)?;
    Ok(smallvec![Layout::new(image.dtype, &window::columns_shape(image, &im2col_windows(call)?))])
}

fn im2col(call: &Call, outputs: &[Tensor]) -> Result<()> {
    outputs[0].assign(&window::unfold(call.input(0)?, &im2col_windows(call)?, call.float_or(0, 0.0))?)
}

fn im2col_gradient(call: &Call, outputs: &[Tensor]) -> Result<()> {
    window::fold(call.input(1)?, &im2col_windows(call)?, &outputs[0])
}

/// The integer arguments are the stride, padding, image size and dilation as pairs.
fn col2im_shape(call: &Call) -> Result<Layouts> {
    let columns = call.input(0)?;
    let [batch, channels, ..] = columns.dims::<6>("the columns")?;
    let shape = [batch, channels, call.size(4, "the image's height")?, call.size(5, "the image's width")?];
    Ok(smallvec![Layout::new(columns.dtype, &shape)])
}

fn col2im(call: &Call, outputs: &[Tensor]) -> Result<()> {
    let columns = call.input(0)?;
    let image = &outputs[0];
    let ints = call.ints_from::<8>(0)?;
    let window = |axis: usize| {
        let kernel_size = columns.shape[2 + axis] as i64;
        let output_size = columns.shape[4 + axis];
        let window = Window::new(image.shape[2 + axis], kernel_size, ints[axis], ints[6 + axis], Padding::Same)?;
        Window { output_size, ..window }.starting_at(ints[2 + axis])
    };
    window::fold(columns, &[window(0)?, window(1)?], image)
}

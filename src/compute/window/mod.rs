//! Sliding windows over images of one to three dimensions: im2col, col2im, pooling and greyscale dilation.
//!
//! An image is `[batch, channels, sizes..]` by shape. In memory it may be arranged in any way.

mod general;
mod pooling;
pub(super) mod strips;

use smallvec::SmallVec;

use self::general::{COL2IM, DILATION, WindowLaunch};
pub use self::pooling::{fits_strips, pool, pool_gradient, repeat};
use super::launch::copy_if_overlapping;
pub use crate::abi::window::Pooling;
use crate::abi::window::SPATIAL_AXES;
use crate::array::{Layout, Shape, Tensor};
use crate::ensure;
use crate::error::Result;

/// Kernels hold coordinates in 32 bits.
const MAX_EXTENT: i64 = 1 << 30;
/// Kernels step through the taps that fall in the padding too, and cannot be interrupted.
const MAX_KERNEL_OVERHANG: i64 = 1 << 12;

#[derive(Clone, Copy, Debug)]
pub enum Padding {
    /// This much on both sides.
    Explicit(i64),
    /// As much as gives `size / stride` positions, rounded up. An odd pixel goes at the end.
    Same,
    /// Like `Same`, but all before the image, so that no output sees a later input.
    Causal,
}

/// A window's path along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub image_size: usize,
    pub kernel_size: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Before the image. Negative if the first window starts inside it.
    pub padding: isize,
    pub output_size: usize,
}

pub type Windows = SmallVec<[Window; SPATIAL_AXES]>;

impl Window {
    pub const UNIT: Self = Self { image_size: 1, kernel_size: 1, stride: 1, dilation: 1, padding: 0, output_size: 1 };

    pub fn new(image_size: usize, kernel_size: i64, stride: i64, dilation: i64, padding: Padding) -> Result<Self> {
        let in_range = |value| (1..MAX_EXTENT).contains(&value);
        ensure!(
            [kernel_size, stride, dilation].into_iter().all(in_range)
                && in_range(kernel_size * dilation)
                && in_range(image_size as i64 + 1),
            "kernel size {kernel_size}, stride {stride} and dilation {dilation} must be positive, and with the \
             image's size {image_size} below 2^30"
        );
        let (size, span) = (image_size as i64, (kernel_size - 1) * dilation + 1);
        ensure!(
            kernel_size <= 2 * size + MAX_KERNEL_OVERHANG,
            "a kernel of size {kernel_size} is far larger than an image of {size}"
        );
        let same = (size + stride - 1) / stride;
        let (padding, output_size) = match padding {
            Padding::Explicit(padding) => {
                ensure!((0..MAX_EXTENT / 4).contains(&padding), "the padding {padding} is negative or too large");
                ensure!(
                    size + 2 * padding >= span,
                    "a window of {span} does not fit an image of {size} with padding {padding}"
                );
                (padding, (size + 2 * padding - span) / stride + 1)
            }
            Padding::Same => (((same - 1) * stride + span - size) / 2, same),
            Padding::Causal => (span - 1, same),
        };
        let [kernel_size, stride, dilation, output_size] =
            [kernel_size, stride, dilation, output_size].map(|value| value as usize);
        Ok(Self { image_size, kernel_size, stride, dilation, padding: padding as isize, output_size })
    }

    /// The same windows, with the first one `padding` before the image.
    pub fn starting_at(self, padding: i64) -> Result<Self> {
        ensure!(padding.unsigned_abs() < MAX_EXTENT as u64 / 4, "the padding {padding} is too large");
        Ok(Self { padding: padding as isize, ..self })
    }

    /// The pixels from a window's first tap to its last.
    pub fn span(&self) -> usize {
        (self.kernel_size - 1) * self.dilation + 1
    }

    /// Whether any window reaches outside the image.
    pub fn overhangs(&self) -> bool {
        self.padded().image_size != self.image_size
    }

    /// Whether a window starts before the one before it ends.
    pub fn overlaps(&self) -> bool {
        self.output_size > 1 && self.span() > self.stride
    }

    /// The same windows, over the image with as much padding as keeps all of them inside it.
    pub fn padded(&self) -> Self {
        let (before, skipped) = (self.padding.max(0) as usize, (-self.padding).max(0) as usize);
        let end = skipped + self.output_size.saturating_sub(1) * self.stride + self.span();
        Self { image_size: end.max(before + self.image_size), padding: self.padding.min(0), ..*self }
    }
}

fn shape_with(planes: &Layout, sizes: impl Iterator<Item = usize>) -> Shape {
    planes.shape.iter().copied().take(2).chain(sizes).collect()
}

/// `[batch, channels, output_size..]`
pub fn pooled_shape(image: &Layout, windows: &[Window]) -> Shape {
    shape_with(image, windows.iter().map(|window| window.output_size))
}

/// `[batch, channels, kernel.., output_size..]`
pub fn columns_shape(image: &Layout, windows: &[Window]) -> Shape {
    shape_with(
        image,
        windows.iter().map(|window| window.kernel_size).chain(windows.iter().map(|window| window.output_size)),
    )
}

pub(super) fn check_image(image: &Tensor, windows: &[Window]) -> Result<()> {
    ensure!(
        windows.len() <= SPATIAL_AXES && image.rank() == windows.len() + 2,
        "{image} is not an image of {} dimensions",
        windows.len()
    );
    image.expect_shape("the image", &shape_with(image, windows.iter().map(|window| window.image_size)))
}

/// The layout of the image that [`Window::padded`] speaks of. It is arranged in memory like this one.
pub(super) fn padded_layout(image: &Layout, windows: &[Window]) -> Layout {
    let shape = shape_with(image, windows.iter().map(|window| window.padded().image_size));
    Layout::packed(image.dtype, &shape, &image.fastest_first())
}

/// The part of a padded image that is not padding.
pub(super) fn interior(padded: &Tensor, windows: &[Window]) -> Result<Tensor> {
    windows.iter().enumerate().try_fold(padded.clone(), |view, (axis, window)| {
        view.narrow(axis + 2, window.padding.max(0) as usize, window.image_size)
    })
}

/// The image with its padding: a copy, unless there is none.
pub(super) fn pad(image: &Tensor, windows: &[Window], value: f64) -> Result<Tensor> {
    let layout = padded_layout(image, windows);
    if layout.shape == image.shape {
        return Ok(image.clone());
    }
    let padded = Tensor::allocate(layout)?;
    padded.fill(value)?;
    interior(&padded, windows)?.assign(image)?;
    Ok(padded)
}

/// Every window of the image, in the shape of [`columns_shape`]. It is a view, of a padded copy if there is padding.
pub fn unfold(image: &Tensor, windows: &[Window], pad_value: f64) -> Result<Tensor> {
    check_image(image, windows)?;
    let padded = pad(image, windows, pad_value)?;
    let pixels = || windows.iter().zip(&padded.strides[2..]);
    let kernel_strides = pixels().map(|(window, stride)| stride * window.dilation as isize);
    let output_strides = pixels().map(|(window, stride)| stride * window.stride as isize);
    let strides = padded.strides[..2].iter().copied().chain(kernel_strides).chain(output_strides).collect();
    let start = pixels().map(|(window, stride)| stride * -window.padded().padding).sum();
    padded.view(start, Layout { strides, ..Layout::new(image.dtype, &columns_shape(image, windows)) })
}

/// The adjoint of [`unfold`]: each pixel becomes the sum of the entries that were taken from it.
pub fn fold(columns: &Tensor, windows: &[Window], image: &Tensor) -> Result<()> {
    check_image(image, windows)?;
    columns.expect_shape("the columns", &columns_shape(image, windows))?;
    let columns = copy_if_overlapping(columns, image)?;
    WindowLaunch { per_window: Some(&columns), ..WindowLaunch::new(windows, Pooling::Max, 0) }
        .run(COL2IM.get(image.dtype), image)
}

/// Greyscale dilation: the greatest sum of a pixel and its weight in each window. `weights` is `[channels, kernel..]`.
pub fn dilate(image: &Tensor, windows: &[Window], weights: &Tensor, output: &Tensor) -> Result<()> {
    check_image(image, windows)?;
    output.expect_shape("the output", &pooled_shape(image, windows))?;
    let (image, weights) = (copy_if_overlapping(image, output)?, copy_if_overlapping(weights, output)?);
    let at_one_position = windows.iter().try_fold(weights.into_owned(), |view, _| view.unsqueeze(view.rank()))?;
    let columns = at_one_position.broadcast_to(&columns_shape(&image, windows))?;
    WindowLaunch { image: Some(&image), per_window: Some(&columns), ..WindowLaunch::new(windows, Pooling::Max, 0) }
        .run(DILATION.get(columns.dtype), output)
}

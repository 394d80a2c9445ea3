//! Sliding windows over images of one to three dimensions: im2col, col2im and pooling.
//!
//! An image is `[batch, channels, sizes..]` by shape. In memory it may be arranged in any way.

use smallvec::SmallVec;

use super::iter_space::IterSpace;
use super::launch::{Launch, OCTET, PerReal, copy_if_overlapping, is_in_octets};
use super::mixed;
use crate::abi::common::{Array, VEC_SIZE};
pub use crate::abi::window::Pooling;
use crate::abi::window::{SPATIAL_AXES, WindowArgs, WindowAxis};
use crate::array::{DType, Layout, Shape, Strides, Tensor};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const POOL: PerReal<Kernel<WindowArgs>> = kernels!("window/strided", "pool", PerReal);
const POOL_GRADIENT: PerReal<Kernel<WindowArgs>> = kernels!("window/strided", "pool_gradient", PerReal);
const MAX_POOL_BACKWARD: PerReal<Kernel<WindowArgs>> = kernels!("window/strided", "max_pool_backward", PerReal);
const COL2IM: PerReal<Kernel<WindowArgs>> = kernels!("window/strided", "col2im", PerReal);
const POOL_OCTETS: Kernel<WindowArgs> = Kernel::new("window/octets", "pool_octets");
const POOL_GRADIENT_OCTETS: Kernel<WindowArgs> = Kernel::new("window/octets", "pool_gradient_octets");

/// Kernels hold coordinates in 32 bits.
const MAX_EXTENT: i64 = 1 << 30;
/// Kernels step through the taps that fall in the padding too, and cannot be interrupted.
const MAX_KERNEL_OVERHANG: i64 = 1 << 12;
/// Below this, a launch costs more than searching a window for each of its pixels.
const MIN_PIXELS_FOR_ARGMAX: usize = 1 << 20;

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
    WindowLaunch { per_window: Some(&columns), ..WindowLaunch::new(windows, Pooling::Max, 0.0) }
        .run(COL2IM.get(image.dtype), image)
}

/// `exponent` is that of [`Pooling::Norm`].
pub fn pool(image: &Tensor, windows: &[Window], pooling: Pooling, exponent: f64, output: &Tensor) -> Result<()> {
    check_image(image, windows)?;
    output.expect_shape("the output", &pooled_shape(image, windows))?;
    ensure!(pooling != Pooling::ArgMax || output.dtype == DType::I32, "pixels are numbered in INT32, not in {output}");
    mixed::layer(image, None, output, |image, _, output| {
        let image = copy_if_overlapping(image, output)?;
        let launch = WindowLaunch { image: Some(&image), ..WindowLaunch::new(windows, pooling, exponent) };
        if pooling != Pooling::Norm && is_in_octets([&*image, output], 1)? {
            return launch.run_in_vectors(&POOL_OCTETS, output, |_| OCTET);
        }
        launch.run(POOL.get(if pooling == Pooling::ArgMax { image.dtype } else { output.dtype }), output)
    })
}

/// Writes the gradient of [`pool`] with respect to the image.
pub fn pool_gradient(
    image: &Tensor,
    windows: &[Window],
    pooling: Pooling,
    exponent: f64,
    gradient: &Tensor,
    output: &Tensor,
) -> Result<()> {
    check_image(image, windows)?;
    gradient.expect_shape("the gradient", &pooled_shape(image, windows))?;
    output.expect_shape("the output", &image.shape)?;
    mixed::layer(image, Some(gradient), output, |image, rounded, output| {
        write_gradient(image, windows, pooling, exponent, rounded.unwrap_or(gradient), output)
    })
}

/// Repeats each pixel of `small` over a window of `large`, which is the gradient of summing those windows.
pub fn repeat(small: &Tensor, windows: &[Window], large: &Tensor) -> Result<()> {
    check_image(large, windows)?;
    small.expect_shape("the image", &pooled_shape(large, windows))?;
    ensure!(is_in_octets([small, large], 1)?, "only 16-bit images with their channels last can be repeated here");
    let small = copy_if_overlapping(small, large)?;
    let launch = WindowLaunch { per_window: Some(&small), ..WindowLaunch::new(windows, Pooling::Sum, 0.0) };
    launch.run_in_vectors(&POOL_GRADIENT_OCTETS, large, |_| OCTET)
}

fn write_gradient(
    image: &Tensor,
    windows: &[Window],
    pooling: Pooling,
    exponent: f64,
    gradient: &Tensor,
    output: &Tensor,
) -> Result<()> {
    let (image, mut gradient) =
        (copy_if_overlapping(image, output)?, copy_if_overlapping(gradient, output)?.into_owned());
    if pooling != Pooling::Norm && is_in_octets([&*image, &gradient, output], 1)? {
        let (image, per_window) = (Some(&*image), Some(&gradient));
        let launch = WindowLaunch { image, per_window, ..WindowLaunch::new(windows, pooling, exponent) };
        return launch.run_in_vectors(&POOL_GRADIENT_OCTETS, output, |_| OCTET);
    }
    // Each window is searched once beforehand, and not once by each of its pixels.
    let overlaps = windows.iter().any(|window| window.span() > window.stride);
    let mut argmax = None;
    if pooling == Pooling::Max && (overlaps || image.len() >= MIN_PIXELS_FOR_ARGMAX) {
        let numbers = Tensor::allocate(gradient.arranged_alike(DType::I32))?;
        pool(&image, windows, Pooling::ArgMax, 0.0, &numbers)?;
        if !gradient.long_axes().eq(numbers.long_axes()) {
            gradient = gradient.duplicate()?;
        }
        argmax = Some(numbers);
    }
    let kernels = if argmax.is_some() { &MAX_POOL_BACKWARD } else { &POOL_GRADIENT };
    let launch = WindowLaunch { windows, image: Some(&image), per_window: Some(&gradient), argmax, pooling, exponent };
    launch.run(kernels.get(output.dtype), output)
}

/// The strides that give each of a kernel's three coordinates, for an array whose last axes are the spatial ones.
pub(super) fn coordinates(rank: usize, windows: &[Window]) -> [Strides; SPATIAL_AXES] {
    let strides = |from_end: usize| (0..rank).map(move |axis| from_end <= windows.len() && axis + from_end == rank);
    [3, 2, 1].map(|from_end| strides(from_end).map(isize::from).collect())
}

/// The windows as a kernel sees them. `with_strides` completes that of each spatial axis.
pub(super) fn kernel_axes(
    windows: &[Window],
    with_strides: impl Fn(usize, WindowAxis) -> WindowAxis,
) -> [WindowAxis; SPATIAL_AXES] {
    let bare = |window: Window| WindowAxis {
        image_size: window.image_size as i32,
        output_size: window.output_size as i32,
        kernel_size: window.kernel_size as i32,
        stride: window.stride as i32,
        dilation: window.dilation as i32,
        padding: window.padding as i32,
        image_stride: 0,
        position_stride: 0,
        tap_stride: 0,
    };
    std::array::from_fn(|index| match (index + windows.len()).checked_sub(SPATIAL_AXES) {
        Some(axis) => with_strides(axis, bare(windows[axis])),
        None => bare(Window::UNIT),
    })
}

struct WindowLaunch<'a> {
    windows: &'a [Window],
    image: Option<&'a Tensor>,
    per_window: Option<&'a Tensor>,
    argmax: Option<Tensor>,
    pooling: Pooling,
    exponent: f64,
}

impl<'a> WindowLaunch<'a> {
    fn new(windows: &'a [Window], pooling: Pooling, exponent: f64) -> Self {
        Self { windows, image: None, per_window: None, argmax: None, pooling, exponent }
    }

    fn axes(&self) -> [WindowAxis; SPATIAL_AXES] {
        kernel_axes(self.windows, |axis, window| {
            // Counted from the end, where pixels and positions are. Taps, if there are any, come just before.
            let stride = |tensor: Option<&Tensor>, groups_back: usize| {
                let first = tensor?.rank().checked_sub(groups_back * self.windows.len()).filter(|&first| first >= 2)?;
                Some(tensor?.strides[first + axis] as i64)
            };
            WindowAxis {
                image_stride: stride(self.image, 1).unwrap_or(0),
                position_stride: stride(self.per_window, 1).unwrap_or(0),
                tap_stride: stride(self.per_window, 2).unwrap_or(0),
                ..window
            }
        })
    }

    fn run(&self, kernel: &Kernel<WindowArgs>, target: &Tensor) -> Result<()> {
        let vec_size = |runs_along_rows| if self.argmax.is_some() && runs_along_rows { VEC_SIZE } else { 1 };
        self.run_in_vectors(kernel, target, vec_size)
    }

    /// `vec_size` learns whether neighbours in the target's memory are neighbours in a row.
    fn run_in_vectors(
        &self,
        kernel: &Kernel<WindowArgs>,
        target: &Tensor,
        vec_size: impl Fn(bool) -> usize,
    ) -> Result<()> {
        let pixels = self.windows.iter().fold(1usize, |count, window| count.saturating_mul(window.image_size));
        ensure!(pixels <= i32::MAX as usize, "a plane of {pixels} pixels is too large: the limit is 2^31");
        let elements = self.windows.iter().fold(1usize, |count, window| count.saturating_mul(window.kernel_size));
        ensure!(elements <= i32::MAX as usize, "a window of {elements} elements is too large: the limit is 2^31");
        let planes =
            |tensor: Option<&Tensor>| tensor.map(|tensor| Strides::from(&tensor.strides[..2])).unwrap_or_default();
        let [depth, height, width] = coordinates(target.rank(), self.windows);
        let space = IterSpace::new(
            &target.shape,
            [&target.strides, &planes(self.image), &planes(self.per_window), &depth, &height, &width],
        );

        let launch = Launch::new()?;
        let read =
            |tensor: Option<&Tensor>| tensor.map_or(Ok(Array::default()), |tensor| Array::reading(tensor, &launch));
        let (image, per_window, argmax) = (read(self.image)?, read(self.per_window)?, read(self.argmax.as_ref())?);
        let (output, axes) = (Array::writing(target, &launch)?, self.axes());
        let Self { pooling, exponent, .. } = *self;
        let vec_size = vec_size(matches!(space.axes[0].strides, [.., 1]));
        space.for_each_launch(vec_size, |offsets| {
            let args = WindowArgs {
                offsets,
                output,
                image,
                per_window,
                argmax,
                axes,
                pooling,
                vec_size: vec_size as u32,
                exponent,
            };
            launch.submit(kernel, Grid::covering(offsets.count as usize), &args)
        })
    }
}

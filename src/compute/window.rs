//! Sliding windows over images of one to three dimensions: im2col, col2im and pooling.
//!
//! An image is `[batch, channels, sizes..]` by shape. In memory it may be arranged in any way.

use smallvec::SmallVec;

use super::abi::common::{Array, PACK};
pub use super::abi::window::Pooling;
use super::abi::window::{SPATIAL_AXES, WindowArgs, WindowAxis};
use super::launch::{PerReal, apart_from};
use super::space::Space;
use crate::array::{DType, Layout, Shape, Strides, Tensor};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const POOL: PerReal<Kernel<WindowArgs>> = kernels!("window", "pool", PerReal);
const POOL_GRADIENT: PerReal<Kernel<WindowArgs>> = kernels!("window", "pool_gradient", PerReal);
const PAY_WINNERS: PerReal<Kernel<WindowArgs>> = kernels!("window", "pay_winners", PerReal);
const COL2IM: PerReal<Kernel<WindowArgs>> = kernels!("window", "col2im", PerReal);

/// Kernels hold coordinates in 32 bits.
const LARGEST_EXTENT: i64 = 1 << 30;
/// Kernels step through the taps that fall in the padding too, and cannot be interrupted.
const MOST_SPARE_TAPS: i64 = 1 << 12;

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
pub struct Slide {
    pub image_size: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Before the image. Negative if the first window starts inside it.
    pub padding: isize,
    pub positions: usize,
}

pub type Slides = SmallVec<[Slide; SPATIAL_AXES]>;

impl Slide {
    pub const UNIT: Self = Self { image_size: 1, taps: 1, stride: 1, dilation: 1, padding: 0, positions: 1 };

    pub fn new(image_size: usize, taps: i64, stride: i64, dilation: i64, padding: Padding) -> Result<Self> {
        let in_range = |value| (1..LARGEST_EXTENT).contains(&value);
        ensure!(
            [taps, stride, dilation].into_iter().all(in_range)
                && in_range(taps * dilation)
                && in_range(image_size as i64 + 1),
            "kernel size {taps}, stride {stride} and dilation {dilation} must be positive, and with the image's size \
             {image_size} below 2^30"
        );
        let (size, span) = (image_size as i64, (taps - 1) * dilation + 1);
        ensure!(taps <= 2 * size + MOST_SPARE_TAPS, "a kernel of size {taps} is far larger than an image of {size}");
        let same = (size + stride - 1) / stride;
        let (padding, positions) = match padding {
            Padding::Explicit(padding) => {
                ensure!((0..LARGEST_EXTENT / 4).contains(&padding), "the padding {padding} is negative or too large");
                ensure!(
                    size + 2 * padding >= span,
                    "a window of {span} does not fit an image of {size} with padding {padding}"
                );
                (padding, (size + 2 * padding - span) / stride + 1)
            }
            Padding::Same => (((same - 1) * stride + span - size) / 2, same),
            Padding::Causal => (span - 1, same),
        };
        let [taps, stride, dilation, positions] = [taps, stride, dilation, positions].map(|value| value as usize);
        Ok(Self { image_size, taps, stride, dilation, padding: padding as isize, positions })
    }

    /// The same windows, with the first one `padding` before the image.
    pub fn starting_at(self, padding: i64) -> Result<Self> {
        ensure!(padding.unsigned_abs() < LARGEST_EXTENT as u64 / 4, "the padding {padding} is too large");
        Ok(Self { padding: padding as isize, ..self })
    }

    /// The pixels from a window's first tap to its last.
    pub fn span(&self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }

    /// The same windows, over the image with as much padding as keeps all of them inside it.
    pub fn padded(&self) -> Self {
        let (before, skipped) = (self.padding.max(0) as usize, (-self.padding).max(0) as usize);
        let end = skipped + self.positions.saturating_sub(1) * self.stride + self.span();
        Self { image_size: end.max(before + self.image_size), padding: self.padding.min(0), ..*self }
    }
}

fn shape_with(planes: &Layout, sizes: impl Iterator<Item = usize>) -> Shape {
    planes.shape.iter().copied().take(2).chain(sizes).collect()
}

/// `[batch, channels, positions..]`
pub fn pooled_shape(image: &Layout, slides: &[Slide]) -> Shape {
    shape_with(image, slides.iter().map(|slide| slide.positions))
}

/// `[batch, channels, taps.., positions..]`
pub fn columns_shape(image: &Layout, slides: &[Slide]) -> Shape {
    shape_with(image, slides.iter().map(|slide| slide.taps).chain(slides.iter().map(|slide| slide.positions)))
}

pub(super) fn check_image(image: &Tensor, slides: &[Slide]) -> Result<()> {
    ensure!(
        slides.len() <= SPATIAL_AXES && image.rank() == slides.len() + 2,
        "{image} is not an image of {} dimensions",
        slides.len()
    );
    image.expect_shape("the image", &shape_with(image, slides.iter().map(|slide| slide.image_size)))
}

/// The layout of the image that [`Slide::padded`] speaks of. It is arranged in memory like this one.
pub(super) fn padded_layout(image: &Layout, slides: &[Slide]) -> Layout {
    let shape = shape_with(image, slides.iter().map(|slide| slide.padded().image_size));
    Layout::packed(image.dtype, &shape, &image.fastest_first())
}

/// The part of a padded image that is not padding.
pub(super) fn interior(padded: &Tensor, slides: &[Slide]) -> Result<Tensor> {
    slides.iter().enumerate().try_fold(padded.clone(), |view, (axis, slide)| {
        view.narrow(axis + 2, slide.padding.max(0) as usize, slide.image_size)
    })
}

/// The image with its padding: a copy, unless there is none.
pub(super) fn pad(image: &Tensor, slides: &[Slide], value: f64) -> Result<Tensor> {
    let layout = padded_layout(image, slides);
    if layout.shape == image.shape {
        return Ok(image.clone());
    }
    let padded = Tensor::allocate(layout)?;
    padded.fill(value)?;
    interior(&padded, slides)?.assign(image)?;
    Ok(padded)
}

/// Every window of the image, in the shape of [`columns_shape`]. It is a view, of a padded copy if there is padding.
pub fn unfold(image: &Tensor, slides: &[Slide], pad_value: f64) -> Result<Tensor> {
    check_image(image, slides)?;
    let padded = pad(image, slides, pad_value)?;
    let pixels = || slides.iter().zip(&padded.strides[2..]);
    let taps = pixels().map(|(slide, stride)| stride * slide.dilation as isize);
    let positions = pixels().map(|(slide, stride)| stride * slide.stride as isize);
    let strides = padded.strides[..2].iter().copied().chain(taps).chain(positions).collect();
    let start = pixels().map(|(slide, stride)| stride * -slide.padded().padding).sum();
    padded.view(start, Layout { strides, ..Layout::new(image.dtype, &columns_shape(image, slides)) })
}

/// The adjoint of [`unfold`]: each pixel becomes the sum of the entries that were taken from it.
pub fn fold(columns: &Tensor, slides: &[Slide], image: &Tensor) -> Result<()> {
    check_image(image, slides)?;
    columns.expect_shape("the columns", &columns_shape(image, slides))?;
    let columns = apart_from(columns, image)?;
    Launch { windows: Some(&columns), ..Launch::new(slides, Pooling::Max, 0.0) }.run(COL2IM.get(image.dtype), image)
}

/// `exponent` is that of [`Pooling::Norm`].
pub fn pool(image: &Tensor, slides: &[Slide], pooling: Pooling, exponent: f64, output: &Tensor) -> Result<()> {
    check_image(image, slides)?;
    output.expect_shape("the output", &pooled_shape(image, slides))?;
    ensure!(pooling != Pooling::ArgMax || output.dtype == DType::I32, "pixels are numbered in INT32, not in {output}");
    let image = apart_from(image, output)?;
    let kernel = POOL.get(if pooling == Pooling::ArgMax { image.dtype } else { output.dtype });
    Launch { image: Some(&image), ..Launch::new(slides, pooling, exponent) }.run(kernel, output)
}

/// Writes the gradient of [`pool`] with respect to the image.
pub fn pool_gradient(
    image: &Tensor,
    slides: &[Slide],
    pooling: Pooling,
    exponent: f64,
    gradient: &Tensor,
    output: &Tensor,
) -> Result<()> {
    check_image(image, slides)?;
    gradient.expect_shape("the gradient", &pooled_shape(image, slides))?;
    output.expect_shape("the output", &image.shape)?;
    let (image, mut gradient) = (apart_from(image, output)?, apart_from(gradient, output)?.into_owned());
    // Where windows overlap, every pixel would search several of them, so each is searched once beforehand.
    let mut winners = None;
    if pooling == Pooling::Max && slides.iter().any(|slide| slide.span() > slide.stride) {
        let numbers = Tensor::allocate(gradient.arranged_alike(DType::I32))?;
        pool(&image, slides, Pooling::ArgMax, 0.0, &numbers)?;
        if !gradient.long_axes().eq(numbers.long_axes()) {
            gradient = gradient.duplicate()?;
        }
        winners = Some(numbers);
    }
    let kernels = if winners.is_some() { &PAY_WINNERS } else { &POOL_GRADIENT };
    let launch = Launch { slides, image: Some(&image), windows: Some(&gradient), winners, pooling, exponent };
    launch.run(kernels.get(output.dtype), output)
}

/// The strides that give each of a kernel's three coordinates, for an array whose last axes are the spatial ones.
pub(super) fn coordinates(rank: usize, slides: &[Slide]) -> [Strides; SPATIAL_AXES] {
    let strides = |from_end: usize| (0..rank).map(move |axis| from_end <= slides.len() && axis + from_end == rank);
    [3, 2, 1].map(|from_end| strides(from_end).map(isize::from).collect())
}

/// The slides as a kernel sees them. `with_strides` completes that of each spatial axis.
pub(super) fn kernel_axes(
    slides: &[Slide],
    with_strides: impl Fn(usize, WindowAxis) -> WindowAxis,
) -> [WindowAxis; SPATIAL_AXES] {
    let bare = |slide: Slide| WindowAxis {
        image_size: slide.image_size as i32,
        positions: slide.positions as i32,
        taps: slide.taps as i32,
        stride: slide.stride as i32,
        dilation: slide.dilation as i32,
        padding: slide.padding as i32,
        image_stride: 0,
        position_stride: 0,
        tap_stride: 0,
    };
    std::array::from_fn(|index| match (index + slides.len()).checked_sub(SPATIAL_AXES) {
        Some(axis) => with_strides(axis, bare(slides[axis])),
        None => bare(Slide::UNIT),
    })
}

struct Launch<'a> {
    slides: &'a [Slide],
    image: Option<&'a Tensor>,
    windows: Option<&'a Tensor>,
    winners: Option<Tensor>,
    pooling: Pooling,
    exponent: f64,
}

impl<'a> Launch<'a> {
    fn new(slides: &'a [Slide], pooling: Pooling, exponent: f64) -> Self {
        Self { slides, image: None, windows: None, winners: None, pooling, exponent }
    }

    fn axes(&self) -> [WindowAxis; SPATIAL_AXES] {
        kernel_axes(self.slides, |axis, window| {
            // Counted from the end, where pixels and positions are. Taps, if there are any, come just before.
            let stride = |tensor: Option<&Tensor>, groups_back: usize| {
                let first = tensor?.rank().checked_sub(groups_back * self.slides.len()).filter(|&first| first >= 2)?;
                Some(tensor?.strides[first + axis] as i64)
            };
            WindowAxis {
                image_stride: stride(self.image, 1).unwrap_or(0),
                position_stride: stride(self.windows, 1).unwrap_or(0),
                tap_stride: stride(self.windows, 2).unwrap_or(0),
                ..window
            }
        })
    }

    fn run(&self, kernel: &Kernel<WindowArgs>, target: &Tensor) -> Result<()> {
        let pixels = self.slides.iter().fold(1usize, |count, slide| count.saturating_mul(slide.image_size));
        ensure!(pixels <= i32::MAX as usize, "a plane of {pixels} pixels is too large: the limit is 2^31");
        let taps = self.slides.iter().fold(1usize, |count, slide| count.saturating_mul(slide.taps));
        ensure!(taps <= i32::MAX as usize, "a window of {taps} taps is too large: the limit is 2^31");
        let planes =
            |tensor: Option<&Tensor>| tensor.map(|tensor| Strides::from(&tensor.strides[..2])).unwrap_or_default();
        let [depth, height, width] = coordinates(target.rank(), self.slides);
        let space = Space::new(
            &target.shape,
            [&target.strides, &planes(self.image), &planes(self.windows), &depth, &height, &width],
        );

        let queue = device::queue()?;
        let read =
            |tensor: Option<&Tensor>| tensor.map_or(Ok(Array::default()), |tensor| Array::reading(tensor, &queue));
        let (image, windows, winners) = (read(self.image)?, read(self.windows)?, read(self.winners.as_ref())?);
        let (output, axes) = (Array::writing(target, &queue)?, self.axes());
        let Self { pooling, exponent, .. } = *self;
        let runs_along_rows = matches!(space.axes[0].strides, [.., 1]);
        let pack = if self.winners.is_some() && runs_along_rows { PACK } else { 1 };
        space.for_each_walk(pack, |walk| {
            let args = WindowArgs { walk, output, image, windows, winners, axes, pooling, pack: pack as u32, exponent };
            kernel.launch(&queue, Grid::covering(walk.count as usize), &args)
        })
    }
}

//! Sliding windows over images of one to three dimensions: im2col, col2im and pooling.
//!
//! An image is `[batch, channels, sizes..]` by shape. In memory it may be arranged in any way.

use super::abi::common::Array;
pub use super::abi::window::Pooling;
use super::abi::window::{SPATIAL_AXES, WindowArgs, WindowAxis};
use super::launch::{PerReal, apart_from};
use super::space::Space;
use crate::array::{Layout, Shape, Strides, Tensor};
use crate::device::{self, Grid, Kernel};
use crate::error::Result;
use crate::{ensure, kernels};

const POOL: PerReal<Kernel<WindowArgs>> = kernels!("window", "pool", PerReal);
const POOL_GRADIENT: PerReal<Kernel<WindowArgs>> = kernels!("window", "pool_gradient", PerReal);
const COL2IM: PerReal<Kernel<WindowArgs>> = kernels!("window", "col2im", PerReal);

/// Kernels hold coordinates in 32 bits.
const LARGEST_EXTENT: i64 = 1 << 30;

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
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    pub image_size: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Before the image. Negative if the first window starts inside it.
    pub padding: isize,
    pub positions: usize,
}

impl Slide {
    const UNIT: Self = Self { image_size: 1, taps: 1, stride: 1, dilation: 1, padding: 0, positions: 1 };

    pub fn new(image_size: usize, taps: i64, stride: i64, dilation: i64, padding: Padding) -> Result<Self> {
        let in_range = |value| (1..LARGEST_EXTENT).contains(&value);
        ensure!(
            [taps, stride, dilation].into_iter().all(in_range)
                && in_range(taps * dilation)
                && in_range(image_size as i64 + 1),
            "kernel size {taps}, stride {stride} and dilation {dilation} must be positive, and with the image's size {image_size} below 2^30"
        );
        let (size, span) = (image_size as i64, (taps - 1) * dilation + 1);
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

    /// The pixels from the first window's start to the last one's end.
    fn reach(&self) -> usize {
        self.positions.saturating_sub(1) * self.stride + (self.taps - 1) * self.dilation + 1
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

fn check_image(image: &Tensor, slides: &[Slide]) -> Result<()> {
    ensure!(
        slides.len() <= SPATIAL_AXES && image.rank() == slides.len() + 2,
        "{image} is not an image of {} dimensions",
        slides.len()
    );
    image.expect_shape("the image", &shape_with(image, slides.iter().map(|slide| slide.image_size)))
}

/// Every window of the image, in the shape of [`columns_shape`]. It is a view, of a padded copy if there is padding.
pub fn unfold(image: &Tensor, slides: &[Slide], pad_value: f64) -> Result<Tensor> {
    check_image(image, slides)?;
    let before = |slide: &Slide| slide.padding.max(0) as usize;
    let skipped = |slide: &Slide| (-slide.padding).max(0) as usize;
    let padded_size = |slide: &Slide| (before(slide) + slide.image_size).max(skipped(slide) + slide.reach());

    let mut padded = image.clone();
    if slides.iter().any(|slide| padded_size(slide) != slide.image_size) {
        let shape = shape_with(image, slides.iter().map(padded_size));
        padded = Tensor::allocate(Layout::packed(image.dtype, &shape, &image.fastest_first()))?;
        padded.fill(pad_value)?;
        let inside =
            |view: Tensor, (axis, slide): (usize, &Slide)| view.narrow(axis + 2, before(slide), slide.image_size);
        slides.iter().enumerate().try_fold(padded.clone(), inside)?.assign(image)?;
    }

    let pixels = || slides.iter().zip(&padded.strides[2..]);
    let taps = pixels().map(|(slide, stride)| stride * slide.dilation as isize);
    let positions = pixels().map(|(slide, stride)| stride * slide.stride as isize);
    let strides = padded.strides[..2].iter().copied().chain(taps).chain(positions).collect();
    let start = pixels().map(|(slide, stride)| stride * skipped(slide) as isize).sum();
    padded.view(start, Layout { strides, ..Layout::new(image.dtype, &columns_shape(image, slides)) })
}

/// The adjoint of [`unfold`]: each pixel becomes the sum of the entries that were taken from it.
pub fn fold(columns: &Tensor, slides: &[Slide], image: &Tensor) -> Result<()> {
    check_image(image, slides)?;
    columns.expect_shape("the columns", &columns_shape(image, slides))?;
    let columns = apart_from(columns, image)?;
    Launch { slides, image: None, windows: Some(&columns), pooling: Pooling::Max, exponent: 0.0 }.run(&COL2IM, image)
}

/// `exponent` is that of [`Pooling::Norm`].
pub fn pool(image: &Tensor, slides: &[Slide], pooling: Pooling, exponent: f64, output: &Tensor) -> Result<()> {
    check_image(image, slides)?;
    output.expect_shape("the output", &pooled_shape(image, slides))?;
    let image = apart_from(image, output)?;
    Launch { slides, image: Some(&image), windows: None, pooling, exponent }.run(&POOL, output)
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
    // The kernel tells pixels apart by their offsets, which a broadcast image would repeat.
    let image = if image.long_axes().any(|(_, stride)| stride == 0) { image.duplicate()? } else { image.clone() };
    let (image, gradient) = (apart_from(&image, output)?, apart_from(gradient, output)?);
    Launch { slides, image: Some(&image), windows: Some(&gradient), pooling, exponent }.run(&POOL_GRADIENT, output)
}

struct Launch<'a> {
    slides: &'a [Slide],
    image: Option<&'a Tensor>,
    windows: Option<&'a Tensor>,
    pooling: Pooling,
    exponent: f64,
}

impl Launch<'_> {
    fn axis(&self, index: usize) -> WindowAxis {
        let spatial = (index + self.slides.len()).checked_sub(SPATIAL_AXES);
        let slide = spatial.map_or(Slide::UNIT, |axis| self.slides[axis]);
        // Counted from the end, where pixels and positions are. Taps, if there are any, come just before.
        let stride = |tensor: Option<&Tensor>, groups_back: usize| {
            let axis = (tensor?.rank() + spatial?).checked_sub(groups_back * self.slides.len())?;
            (tensor?.rank() >= 2 + groups_back * self.slides.len()).then_some(tensor?.strides[axis] as i64)
        };
        WindowAxis {
            image_size: slide.image_size as i32,
            positions: slide.positions as i32,
            taps: slide.taps as i32,
            stride: slide.stride as i32,
            dilation: slide.dilation as i32,
            padding: slide.padding as i32,
            image_stride: stride(self.image, 1).unwrap_or(0),
            position_stride: stride(self.windows, 1).unwrap_or(0),
            tap_stride: stride(self.windows, 2).unwrap_or(0),
        }
    }

    fn run(&self, kernels: &PerReal<Kernel<WindowArgs>>, target: &Tensor) -> Result<()> {
        let planes =
            |tensor: Option<&Tensor>| tensor.map(|tensor| Strides::from(&tensor.strides[..2])).unwrap_or_default();
        let [depth, height, width] = [3, 2, 1].map(|from_end| {
            (0..target.rank())
                .map(|axis| isize::from(axis >= 2 && axis + from_end == target.rank()))
                .collect::<Strides>()
        });
        let space = Space::new(
            &target.shape,
            [&target.strides, &planes(self.image), &planes(self.windows), &depth, &height, &width],
        );

        let queue = device::queue()?;
        let read =
            |tensor: Option<&Tensor>| tensor.map_or(Ok(Array::default()), |tensor| Array::reading(tensor, &queue));
        let (image, windows, output) = (read(self.image)?, read(self.windows)?, Array::writing(target, &queue)?);
        let axes = std::array::from_fn(|index| self.axis(index));
        space.for_each_walk(1, |walk| {
            let args =
                WindowArgs { walk, output, image, windows, axes, pooling: self.pooling, exponent: self.exponent };
            kernels.get(target.dtype).launch(&queue, Grid::covering(walk.count as usize), &args)
        })
    }
}

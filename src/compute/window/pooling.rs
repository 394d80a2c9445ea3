//! Pooling and its gradient. Maxima and averages of floats go in strips, and all else to the general kernels.

use super::general::{POOL, POOL_GRADIENT, WindowLaunch};
use super::strips::{Numbering, PerChannels, Walk, has_vectors, is_reversible, per_channels};
use super::{Pooling, Window, check_image, pooled_shape, unfold};
use crate::abi::common::VEC_SIZE;
use crate::abi::pool::{Averaging, PoolArgs, PoolAxis};
use crate::array::{Axes, DType, Layout, Shape, Tensor};
use crate::compute::launch::{Launch, copy_if_overlapping, is_indexable, real_type};
use crate::compute::{Fold, Reduce, mixed};
use crate::device::{Grid, Kernel};
use crate::error::Result;
use crate::{ensure, invalid};

type Kernels = PerChannels<Kernel<PoolArgs>>;

static MAX_POOL: Kernels = per_channels!("window/pool", "max_pool");
static ARGMAX_POOL: Kernels = per_channels!("window/pool", "argmax_pool");
static MAX_POOL_BACKWARD: Kernels = per_channels!("window/pool", "max_pool_backward");
static SUM_POOL: Kernels = per_channels!("window/pool", "sum_pool");

/// The greatest tap of a window is kept in a byte.
const MAX_ARGMAX_TAPS: usize = 256;
/// Windows this large that do not overlap, as in global pooling, are too few to keep a thread each busy.
const MIN_REDUCED_TAPS: usize = 36;

/// `exponent` is that of [`Pooling::Norm`].
pub fn pool(image: &Tensor, windows: &[Window], pooling: Pooling, exponent: u64, output: &Tensor) -> Result<()> {
    check_image(image, windows)?;
    output.expect_shape("the output", &pooled_shape(image, windows))?;
    ensure!(pooling != Pooling::ArgMax || output.dtype == DType::I32, "pixels are numbered in INT32, not in {output}");
    mixed::layer(image, None, output, |image, _, output| {
        let image = &*copy_if_overlapping(image, output)?;
        if !fits_strips(&[image, output], windows, pooling) {
            return pool_in_general(image, windows, pooling, exponent, output);
        }
        let are_apart = windows.iter().all(|window| !window.overhangs() && !window.overlaps());
        if are_apart && taps(windows) >= MIN_REDUCED_TAPS {
            let reduce = match pooling {
                Pooling::Max => Reduce::new(Fold::Max),
                Pooling::Sum => Reduce::new(Fold::Sum),
                _ => Reduce::new(Fold::Sum).mean(),
            };
            return reduce.write(&unfold(image, windows, 0.0)?, &(2..image.rank()).collect::<Axes>(), output);
        }
        let kernels = if pooling == Pooling::Max { &MAX_POOL } else { &SUM_POOL };
        StripLaunch { windows, pooling, is_backward: false, argmax: None }.run(kernels, image, output)
    })
}

/// Writes the gradient of [`pool`] with respect to the image.
pub fn pool_gradient(
    image: &Tensor,
    windows: &[Window],
    pooling: Pooling,
    exponent: u64,
    gradient: &Tensor,
    output: &Tensor,
) -> Result<()> {
    check_image(image, windows)?;
    gradient.expect_shape("the gradient", &pooled_shape(image, windows))?;
    output.expect_shape("the output", &image.shape)?;
    mixed::layer(image, Some(gradient), output, |image, rounded, output| {
        let image = &*copy_if_overlapping(image, output)?;
        let gradient = &*copy_if_overlapping(rounded.unwrap_or(gradient), output)?;
        let is_in_strips = fits_strips(&[image, gradient, output], windows, pooling);
        let strips = StripLaunch { windows, pooling, is_backward: true, argmax: None };
        let general = WindowLaunch { image: Some(image), ..WindowLaunch::new(windows, pooling, exponent) };
        let kernel = POOL_GRADIENT.get(output.dtype);
        // A window's maximum or norm is found once beforehand, and not once by each of its pixels.
        match pooling {
            Pooling::Max if is_in_strips && taps(windows) <= MAX_ARGMAX_TAPS => {
                let [gradient, argmax] = &with_room_alike(gradient, DType::U8)?;
                StripLaunch { is_backward: false, ..strips }.run(&ARGMAX_POOL, image, argmax)?;
                StripLaunch { argmax: Some(argmax), ..strips }.run(&MAX_POOL_BACKWARD, gradient, output)
            }
            Pooling::Max | Pooling::Norm => {
                let (sought, dtype) = match pooling {
                    Pooling::Max => (Pooling::ArgMax, DType::I32),
                    _ => (pooling, real_type(output.dtype)),
                };
                let [gradient, pooled] = &with_room_alike(gradient, dtype)?;
                pool_in_general(image, windows, sought, exponent, pooled)?;
                WindowLaunch { per_window: Some(gradient), pooled: Some(pooled), ..general }.run(kernel, output)
            }
            _ if is_in_strips => strips.run(&SUM_POOL, gradient, output),
            _ => WindowLaunch { per_window: Some(gradient), ..general }.run(kernel, output),
        }
    })
}

/// `array` or a copy of it, and an uninitialised array with the same strides.
fn with_room_alike(array: &Tensor, dtype: DType) -> Result<[Tensor; 2]> {
    let room = Tensor::allocate(array.arranged_alike(dtype))?;
    Ok([if array.long_axes().eq(room.long_axes()) { array.clone() } else { array.duplicate()? }, room])
}

fn pool_in_general(image: &Tensor, windows: &[Window], pooling: Pooling, exponent: u64, output: &Tensor) -> Result<()> {
    let dtype = if pooling == Pooling::ArgMax { image.dtype } else { output.dtype };
    WindowLaunch { image: Some(image), ..WindowLaunch::new(windows, pooling, exponent) }.run(POOL.get(dtype), output)
}

/// Repeats each pixel of `small` over a window of `large`, which is the gradient of summing those windows. The two must
/// [fit strips](fits_strips).
pub fn repeat(small: &Tensor, windows: &[Window], large: &Tensor) -> Result<()> {
    check_image(large, windows)?;
    small.expect_shape("the image", &pooled_shape(large, windows))?;
    let launch = StripLaunch { windows, pooling: Pooling::Sum, is_backward: true, argmax: None };
    launch.run(&SUM_POOL, &*copy_if_overlapping(small, large)?, large)
}

/// Whether the fast kernels take this pooling of these arrays.
pub fn fits_strips(arrays: &[&Tensor], windows: &[Window], pooling: Pooling) -> bool {
    let dtype = arrays[0].dtype;
    SUM_POOL.get(dtype, 1).is_some()
        && !matches!(pooling, Pooling::ArgMax | Pooling::Norm)
        && arrays.iter().all(|array| array.dtype == dtype && !array.is_empty() && is_indexable(array))
        && windows.iter().all(is_reversible)
        // The kernels count a window's pixels as if they were neighbours.
        && (pooling != Pooling::Average || windows.iter().all(|window| window.dilation == 1))
        && taps(windows) <= i32::MAX as usize
}

fn taps(windows: &[Window]) -> usize {
    windows.iter().fold(1, |count, window| count.saturating_mul(window.kernel_size))
}

#[derive(Clone, Copy)]
struct StripLaunch<'a> {
    windows: &'a [Window],
    pooling: Pooling,
    is_backward: bool,
    /// It has the strides of the source.
    argmax: Option<&'a Tensor>,
}

impl StripLaunch<'_> {
    fn run(&self, kernels: &Kernels, source: &Tensor, target: &Tensor) -> Result<()> {
        let Self { windows, pooling, is_backward, argmax } = *self;
        let lanes = if has_vectors(source, 1) && has_vectors(target, 1) { VEC_SIZE } else { 1 };
        let kernel = kernels.get(source.dtype, lanes).ok_or_else(|| invalid!("{source} cannot be pooled in strips"))?;
        let filter: Shape = [1; 3].into_iter().chain(windows.iter().map(|window| window.kernel_size)).collect();
        let mut weight_strides = Layout::new(DType::U8, &filter).strides;
        weight_strides[..3].fill(0);
        let grouped = [source.unsqueeze(2)?, target.unsqueeze(2)?];
        let walk = Walk {
            source: &grouped[0],
            target: &grouped[1],
            weight_strides: &weight_strides,
            windows,
            is_backward,
            lanes,
        };
        let (strips, windows) = walk.strips(Numbering::Joint)?;

        let counts_pixels = pooling == Pooling::Average && windows.iter().any(Window::overhangs);
        let averaging = match (is_backward, pooling) {
            (false, Pooling::Average | Pooling::AverageWithPadding) => Averaging::Targets,
            (true, _) if counts_pixels => Averaging::Sources,
            _ => Averaging::Scale,
        };
        let is_uniform = pooling != Pooling::Sum && !counts_pixels;
        let launch = Launch::new()?;
        let args = PoolArgs {
            strips,
            source: launch.read(source)?,
            argmax: argmax.map_or(Ok(0), |argmax| launch.read(argmax))?,
            target: launch.overwrite(target)?,
            windows: windows.map(|window| pool_axis(if counts_pixels { window } else { window.padded() })),
            averaging,
            scale: if is_uniform { 1.0 / taps(&windows) as f32 } else { 1.0 },
        };
        launch.submit(kernel, Grid::covering(strips.count as usize), &args)
    }
}

fn pool_axis(Window { image_size, kernel_size, stride, padding, .. }: Window) -> PoolAxis {
    let [image_size, kernel_size, stride] = [image_size, kernel_size, stride].map(|size| size as i32);
    PoolAxis { image_size, kernel_size, stride, padding: padding as i32 }
}

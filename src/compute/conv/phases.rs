//! The gradient of the image, as forward convolutions.
//!
//! With a stride of s, the pixels fall into s phases along an axis, and only some of the taps ever meet a phase. Each
//! phase is a convolution of the output with those taps reversed, so no work is spent on inserted zeros.

use super::{Convolution, fill_with_bias};
use crate::abi::conv::TAP_BITS;
use crate::array::Tensor;
use crate::compute::window::Window;
use crate::error::Result;

/// Whether the implicit GEMM can make all the phases in one launch.
pub(super) fn fit_one_launch(windows: &[Window]) -> bool {
    windows.iter().all(|window| window.stride <= 2 && Phase::all(window).count() == window.stride)
        && windows.iter().map(|window| window.kernel_size).sum::<usize>() <= TAP_BITS
}

/// `forward` runs one phase, and adds the bias.
pub(super) fn one_by_one(
    convolution: &Convolution,
    bias: Option<&Tensor>,
    forward: impl Fn(&Convolution) -> Result<()>,
) -> Result<()> {
    let Convolution { image, weights, output, windows } = convolution;
    let mut parts = vec![Convolution {
        image: output.clone(),
        weights: weights.swap_axes(1, 2)?,
        output: image.clone(),
        windows: windows.clone(),
    }];
    for (axis, window) in windows.iter().enumerate() {
        let phases = || Phase::all(window);
        parts = parts.iter().flat_map(|part| phases().map(|phase| phase.of(part, axis))).collect::<Result<_>>()?;
    }
    if parts.iter().map(|part| part.output.len()).sum::<usize>() < image.len() {
        fill_with_bias(image, bias)?;
    }
    parts.iter().try_for_each(forward)
}

/// Along one axis: some of the result's pixels, and the taps that make them.
#[derive(Clone, Copy)]
pub(super) struct Phase {
    pub first_pixel: usize,
    pub pixel_step: usize,
    pub first_tap: usize,
    pub tap_step: isize,
    /// Over the array that the taps read.
    pub window: Window,
}

impl Phase {
    /// A forward pass has only this one.
    pub fn whole(window: &Window) -> Self {
        Self { first_pixel: 0, pixel_step: 1, first_tap: 0, tap_step: 1, window: *window }
    }

    /// Those of the image's gradient that any tap meets.
    pub fn all(forward: &Window) -> impl Iterator<Item = Self> {
        (0..forward.stride.min(forward.image_size)).filter_map(|pixel| Self::new(forward, pixel))
    }

    /// `None` if no tap meets the phase.
    fn new(forward: &Window, first_pixel: usize) -> Option<Self> {
        let Window { image_size, kernel_size, stride, dilation, padding, output_size } = *forward;
        // From the first window's start to the start of the window in which the tap is on the first pixel.
        let distance = |tap: usize| first_pixel as isize + padding - (tap * dilation) as isize;
        let mut meeting = (0..kernel_size).rev().filter(|&tap| distance(tap) % stride as isize == 0);
        let last_tap = meeting.next()?;
        let tap_step = meeting.next().map_or(kernel_size, |previous| last_tap - previous);
        let window = Window {
            image_size: output_size,
            kernel_size: last_tap / tap_step + 1,
            stride: 1,
            dilation: (tap_step * dilation / stride).max(1),
            padding: -distance(last_tap) / stride as isize,
            output_size: (image_size - first_pixel).div_ceil(stride),
        };
        Some(Self { first_pixel, pixel_step: stride, first_tap: last_tap, tap_step: -(tap_step as isize), window })
    }

    fn of(&self, whole: &Convolution, axis: usize) -> Result<Convolution> {
        let mut part = whole.clone();
        part.weights = whole.weights.slice(3 + axis, self.first_tap, self.window.kernel_size, self.tap_step)?;
        part.output =
            whole.output.slice(2 + axis, self.first_pixel, self.window.output_size, self.pixel_step as isize)?;
        part.windows[axis] = self.window;
        Ok(part)
    }
}

//! The gradient of the image, as forward convolutions.
//!
//! With a stride of s, the pixels fall into s phases along an axis, and only some of the taps ever meet a phase. Each
//! phase is a convolution of the output with those taps reversed, so no work is spent on inserted zeros.

use super::{Convolution, fill_with_bias};
use crate::array::Tensor;
use crate::compute::window::Window;
use crate::error::Result;

/// `forward` runs one phase, and adds the bias.
pub(super) fn dgrad(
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
        let phases = || (0..window.stride.min(window.image_size)).filter_map(|pixel| Phase::new(window, pixel));
        parts = parts.iter().flat_map(|part| phases().map(|phase| phase.of(part, axis))).collect::<Result<_>>()?;
    }
    if parts.iter().map(|part| part.output.len()).sum::<usize>() < image.len() {
        fill_with_bias(image, bias)?;
    }
    parts.iter().try_for_each(forward)
}

struct Phase {
    first_pixel: usize,
    pixel_step: usize,
    last_tap: usize,
    tap_step: usize,
    /// Over the output.
    window: Window,
}

impl Phase {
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
        Some(Self { first_pixel, pixel_step: stride, last_tap, tap_step, window })
    }

    fn of(&self, whole: &Convolution, axis: usize) -> Result<Convolution> {
        let mut part = whole.clone();
        part.weights =
            whole.weights.slice(3 + axis, self.last_tap, self.window.kernel_size, -(self.tap_step as isize))?;
        part.output =
            whole.output.slice(2 + axis, self.first_pixel, self.window.output_size, self.pixel_step as isize)?;
        part.windows[axis] = self.window;
        Ok(part)
    }
}

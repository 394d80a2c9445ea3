//! Divides an image among threads in strips, for the kernels of depthwise convolution and pooling.
//! `kernels/window/strips.cuh` says what a strip is.

use smallvec::SmallVec;

use super::Window;
use crate::abi::common::{Divisor, VEC_SIZE};
use crate::abi::strips::{Digit, PlainAxis, STRIP, SlidingAxis, Strips};
use crate::array::{DType, Layout, Tensor};
use crate::ensure;
use crate::error::Result;

/// The sliding axes that a kernel has.
const AXES: usize = 3;

/// One thing for each of FLOAT, HALF and BFLOAT16: for single channels, and then for vectors of them.
pub struct PerChannels<T>(pub [T; 6]);

impl<T> PerChannels<T> {
    pub fn get(&self, dtype: DType, lanes: usize) -> Option<&T> {
        let index = [DType::F32, DType::F16, DType::BF16].iter().position(|&known| known == dtype)?;
        Some(&self.0[2 * index + usize::from(lanes > 1)])
    }
}

/// Declares the kernels that `FOR_FLOAT_CHANNELS` makes.
macro_rules! per_channels {
    ($module:literal, $name:literal) => {
        $crate::compute::window::strips::per_channels!($module, $name: "f32" "f32x4" "f16" "f16x4" "bf16" "bf16x4")
    };
    ($module:literal, $name:literal: $($suffix:literal)+) => {
        $crate::compute::window::strips::PerChannels([
            $($crate::device::Kernel::new($module, concat!($name, "_", $suffix))),+
        ])
    };
}
pub(in crate::compute) use per_channels;

/// Whether a thread can take a vector of this axis.
pub fn has_vectors(array: &Tensor, axis: usize) -> bool {
    array.dtype != DType::F64
        && array.shape[axis].is_multiple_of(VEC_SIZE)
        && array.has_aligned_runs(axis, VEC_SIZE * array.dtype.size())
}

/// Whether strips can go from a window's results back to its pixels.
pub fn is_reversible(window: &Window) -> bool {
    window.stride == 1 || window.dilation == 1
}

/// Windows that slide over a source to make a target. Both must span fewer than 2^30 elements.
pub struct Walk<'a> {
    /// `[batch, groups, channels of a group, sizes..]`
    pub source: &'a Layout,
    pub target: &'a Layout,
    /// For the groups, the target's channels, the source's channels and the taps.
    pub weight_strides: &'a [isize],
    pub windows: &'a [Window],
    /// Whether the target is the windows' image. They must then be reversible.
    pub is_backward: bool,
    /// The groups that a thread takes: 1 or a vector.
    pub lanes: usize,
}

/// What a thread's digits are taken from.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    /// One number has them all.
    Joint,
    /// The filters have a number of their own.
    FiltersApart,
}

#[derive(Clone, Copy)]
struct Axis {
    window: Window,
    is_backward: bool,
    /// In the source, the target and the weights.
    strides: [isize; 3],
}

impl Walk<'_> {
    /// Also returns the window of each of the strips' axes.
    pub fn strips(&self, numbering: Numbering) -> Result<(Strips, [Window; AXES])> {
        let Self { source, target, weight_strides, lanes, .. } = *self;
        let (axes, examples) = self.axes()?;
        let plain = |strides: [isize; 4]| {
            let [source_stride, target_stride, weight_stride, channel_stride] = strides.map(|stride| stride as u32);
            PlainAxis { digit: Digit::default(), source_stride, target_stride, weight_stride, channel_stride }
        };
        let group = [source.strides[1], target.strides[1], weight_strides[0], target.shape[2] as isize];
        let flipped = axes.iter().filter(|axis| axis.is_backward);
        let (sliding @ [.., along], gap) = (axes.map(Axis::for_kernel), axes[2].gap() as u32);
        let mut strips = Strips {
            count: 0,
            filters: [group.map(|stride| stride * lanes as isize), [0, target.strides[2], weight_strides[1], 1]]
                .map(plain),
            examples: plain([source.strides[0], target.strides[0], 0, 0]),
            axes: sliding,
            gap: Divisor::new(gap),
            source_step: along.source_stride.wrapping_mul(along.stride).wrapping_mul(along.dilation),
            target_step: along.target_stride.wrapping_mul(gap),
            first_weight: flipped.map(|axis| (axis.window.kernel_size as isize - 1) * axis.strides[2]).sum::<isize>()
                as u32,
        };

        // Neighbouring threads write neighbouring elements.
        let ([groups, channels], [outer, across, along]) = (&mut strips.filters, &mut strips.axes);
        let mut digits = [
            (&mut groups.digit, target.shape[1] / lanes, target.strides[1], true),
            (&mut channels.digit, target.shape[2], target.strides[2], true),
            (&mut strips.examples.digit, examples, target.strides[0], false),
            (&mut outer.digit, axes[0].target_size(), axes[0].strides[1], false),
            (&mut across.digit, axes[1].target_size(), axes[1].strides[1], false),
            (&mut along.digit, axes[2].strip_count(), axes[2].strides[1], false),
        ];
        digits.sort_by_key(|(_, _, stride, _)| stride.unsigned_abs());
        let mut places = [1; 2];
        for (digit, base, _, is_filter) in digits {
            let place = &mut places[usize::from(is_filter && numbering == Numbering::FiltersApart)];
            *digit = Digit { place: Divisor::new(*place), base: Divisor::new(base as u32) };
            *place *= base as u32;
        }
        Ok((Strips { count: places[0], ..strips }, axes.map(|axis| axis.window)))
    }

    /// The sliding axes, with that of the strips last, and the examples that they leave to a digit of their own.
    fn axes(&self) -> Result<([Axis; AXES], usize)> {
        let Self { source, target, weight_strides, is_backward, .. } = *self;
        let (batch, channels) = (target.shape[0], source.shape[2]);
        let summed = Axis {
            window: Window { image_size: channels, kernel_size: channels, ..Window::UNIT },
            is_backward: false,
            strides: [source.strides[2], 0, weight_strides[2]],
        };
        let spatial = self.windows.iter().zip(3..).map(|(&window, axis)| Axis {
            window,
            is_backward,
            strides: [source.strides[axis], target.strides[axis], weight_strides[axis]],
        });
        let mut axes: SmallVec<[Axis; 4]> =
            [summed].into_iter().chain(spatial).filter(|axis| axis.window != Window::UNIT).collect();
        ensure!(axes.len() <= AXES, "groups of several channels can have only two spatial axes");

        let examples = Axis {
            window: Window { image_size: batch, output_size: batch, ..Window::UNIT },
            is_backward: false,
            strides: [source.strides[0], target.strides[0], 0],
        };
        let merit = |axis: &Axis| axis.merit(target.strides[target.fastest_first()[0]]);
        let best = (0..axes.len()).rev().max_by(|&one, &other| merit(&axes[one]).total_cmp(&merit(&axes[other])));
        let (along, batch) = match best.filter(|&best| axes.len() == AXES || merit(&axes[best]) > merit(&examples)) {
            Some(best) => (axes.remove(best), batch),
            None => (examples, 1),
        };
        let mut next = || axes.pop().unwrap_or(Axis { window: Window::UNIT, is_backward: false, strides: [0; 3] });
        let (across, outer) = (next(), next());
        Ok(([outer, across, along], batch))
    }
}

impl Axis {
    fn target_size(&self) -> usize {
        if self.is_backward { self.window.image_size } else { self.window.output_size }
    }

    fn gap(&self) -> usize {
        let Window { stride, dilation, .. } = self.window;
        (dilation * if self.is_backward { stride } else { 1 }).min(self.target_size())
    }

    fn strip_count(&self) -> usize {
        self.target_size().div_ceil(self.gap() * STRIP) * self.gap()
    }

    /// How well strips along this axis would do, roughly as a speed.
    fn merit(&self, fastest_stride: isize) -> f64 {
        let filled = self.target_size() as f64 / (self.strip_count() * STRIP) as f64;
        let shares_loads = self.window.kernel_size > self.window.stride;
        let is_coalesced = self.strides[1] != fastest_stride || self.gap() >= STRIP;
        filled * if shares_loads { 1.5 } else { 1.0 } * if is_coalesced { 1.0 } else { 0.25 }
    }

    fn for_kernel(self) -> SlidingAxis {
        let Window { image_size, kernel_size, stride, dilation, padding, output_size } = self.window;
        let [source_stride, target_stride, weight_stride] = self.strides.map(|stride| stride as u32);
        let forward = SlidingAxis {
            digit: Digit::default(),
            source_size: image_size as u32,
            target_size: output_size as u32,
            kernel_size: kernel_size as u32,
            stride: stride as u32,
            dilation: dilation as u32,
            spread: Divisor::new(1),
            lead: 0,
            padding: padding as u32,
            source_stride,
            target_stride,
            weight_stride,
        };
        if !self.is_backward {
            return forward;
        }
        // The flipped kernel slides over the results, as if `stride - 1` zeros lay between each two. The first result
        // that it meets is a quotient that is rounded up, whose dividend must not be negative.
        let (zeros_before, spread) = (self.window.span() as isize - 1 - padding, stride as isize);
        SlidingAxis {
            source_size: output_size as u32,
            target_size: image_size as u32,
            stride: 1,
            spread: Divisor::new(stride as u32),
            lead: (spread - 1 - zeros_before.rem_euclid(spread)) as u32,
            padding: zeros_before.div_euclid(spread) as u32,
            weight_stride: weight_stride.wrapping_neg(),
            ..forward
        }
    }
}

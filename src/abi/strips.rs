use super::common::*;

/// The pixels of the target that a thread makes.
pub const STRIP: usize = 8;
/// The taps along a strip that share one set of loads.
pub const STRIP_TAPS: usize = 3;

/// One coordinate of a thread, which is `number / place % base`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Digit {
    pub place: Divisor,
    pub base: Divisor,
}

/// An axis along which no window slides.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PlainAxis {
    pub digit: Digit,
    pub source_stride: u32,
    pub target_stride: u32,
    pub weight_stride: u32,
    /// In the number of the target's channel.
    pub channel_stride: u32,
}

/// Pixel `p` of the target meets every `spread`th tap. The first is `spread - 1 - (p stride + lead) % spread`, and it
/// reads pixel `(p stride + lead) / spread - padding` of the source. Each next one reads `dilation` further.
///
/// The spread is the stride of a window that is run backwards. Above 1, the stride and the dilation are 1.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SlidingAxis {
    pub digit: Digit,
    pub source_size: u32,
    pub target_size: u32,
    pub kernel_size: u32,
    pub stride: u32,
    pub dilation: u32,
    pub spread: Divisor,
    pub lead: u32,
    pub padding: u32,
    pub source_stride: u32,
    pub target_stride: u32,
    pub weight_stride: u32,
}

/// A target image, divided into strips. Offsets and pixels wrap, and are right as signed numbers if they exist.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Strips {
    /// The values of the number that the examples and the sliding axes take their digits from.
    pub count: u32,
    /// The groups of channels, and the target's channels within a group.
    pub filters: [PlainAxis; 2],
    pub examples: PlainAxis,
    /// Strips run along the last, whose digit counts them.
    pub axes: [SlidingAxis; 3],
    /// From one pixel of a strip to the next: in pixels of the target, and in the memory of both images.
    pub gap: Divisor,
    pub source_step: u32,
    pub target_step: u32,
    pub first_weight: u32,
}

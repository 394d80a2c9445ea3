use super::common::*;

/// An array with one value for each channel. If its address is 0, all have the array's one value.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PerChannel {
    pub array: Array,
    pub stride: i64,
}

/// What a group of threads has found of one channel: three numbers in the kernel's own type.
pub const SUMMARY_SIZE: usize = 3;

/// A thread keeps to one channel, which it shares with other threads of its block, and with the blocks along y.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BatchNormArgs {
    /// The input, the gradient, the output, and the channel's number.
    pub channels: OffsetCalculator<4>,
    /// The elements of a channel, in vectors: the input, the gradient and the output.
    pub elements: OffsetCalculator<3>,
    pub input: Array,
    /// Of the forward pass's output. Absent in that pass.
    pub gradient: Array,
    pub output: Array,
    pub mean: PerChannel,
    pub variance: PerChannel,
    pub gain: PerChannel,
    /// The forward pass reads it. The backward pass writes its gradient, if it has an address.
    pub offset: PerChannel,
    pub gain_gradient: PerChannel,
    /// A summary for each channel and split, when there are several splits.
    pub partials: u64,
    /// The backward pass's summary of each channel. In the forward pass, zero or room for its coefficients.
    pub sums: u64,
    /// The elements of a channel.
    pub count: f64,
    pub epsilon: f64,
    /// The threads of a block that share a channel, and how far apart they are. Both are powers of two.
    pub lanes: u32,
    pub lane_step: u32,
    pub splits: u32,
}

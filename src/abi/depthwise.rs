use super::common::*;
use super::window::*;

/// The examples for which a thread makes an element of the output. They share its weights and its tests for padding.
pub const DEPTHWISE_EXAMPLES: usize = 4;
/// The weights whose gradients a thread sums at once.
pub const DEPTHWISE_WEIGHTS: usize = 9;

/// A grouped convolution's arrays, in the kernel's own type, and how its windows move over them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DepthwiseArrays {
    pub image: u64,
    pub output: u64,
    /// The tap strides are those of the weights, and the position strides those of the output.
    pub axes: [WindowAxis; SPATIAL_AXES],
    /// The examples, and their strides in the image and in the output.
    pub batch: u32,
    pub batch_strides: [i32; 2],
    /// The input channels of a group, and their strides in the image and in the weights.
    pub channels: u32,
    pub channel_strides: [i32; 2],
}

#[repr(C)]
pub struct DepthwiseArgs {
    /// The element in the first example's output; its group's start in that image; the filter's in the weights; the
    /// bias; the three coordinates. The examples go by the grid's second axis.
    pub offsets: OffsetCalculator<7>,
    pub arrays: DepthwiseArrays,
    pub weights: u64,
    pub bias: Array,
}

/// A thread sums down one column of one channel of the output, over a run of the batch's rows.
#[repr(C)]
pub struct DepthwiseWgradArgs {
    /// The thread's first sum; its column's start in the output; its group's in the image; the column; the number of
    /// its run of rows; its first weight, counted in c order within the filter.
    pub offsets: OffsetCalculator<6>,
    pub arrays: DepthwiseArrays,
    pub sums: u64,
    /// From one weight's sum to the next.
    pub sum_stride: i64,
    pub rows_of_run: u32,
}

use super::common::*;

/// The shared memory of a block, for three numbers of each of its elements.
pub const LRN_SHARED_BYTES: usize = 49152;

/// A block takes a segment of the channels of some pixels, and a thread keeps to one pixel.
#[repr(C)]
pub struct LrnArgs {
    /// Over pixels: the input, the gradient and the output.
    pub offsets: OffsetCalculator<3>,
    pub channel_strides: [i64; 3],
    pub input: Array,
    /// Of the forward pass's output. Absent in that pass.
    pub gradient: Array,
    pub output: Array,
    /// Stands in for the blocks' shared memory, if they hold too many channels for that.
    pub scratch: u64,
    pub bias: f64,
    pub alpha: f64,
    pub beta: f64,
    pub channels: u32,
    pub radius: u32,
    /// The channels of a segment, and how many segments there are.
    pub segment: u32,
    pub segments: u32,
    /// The channels of a block: its segment, and twice the radius on either side if there are others.
    pub held: u32,
    /// Of a block: a power of two.
    pub pixels: u32,
    /// Whether neighbouring threads take neighbouring channels, and not neighbouring pixels.
    pub is_channels_last: u32,
    /// Whether the gradient takes every base in a window to be that of its middle.
    pub has_one_base: u32,
}

use super::common::*;
use super::strips::*;

/// The source, the target and the weights are in the kernel's type.
#[repr(C)]
pub struct DepthwiseArgs {
    pub strips: Strips,
    pub source: u64,
    pub target: u64,
    pub weights: u64,
    pub bias: Array,
    pub bias_stride: i64,
}

/// A block sums the gradients of one part of each of `width` filters, over its split of the strips. A part is
/// `STRIP_TAPS` by `STRIP_TAPS` weights. The grid is parts and filters by splits.
#[repr(C)]
pub struct DepthwiseWgradArgs {
    /// The target is the output's gradient, and the weights' strides are those of the sums.
    pub strips: Strips,
    pub source: u64,
    pub target: u64,
    /// For each split, in FLOAT or DOUBLE.
    pub sums: u64,
    pub split_stride: i64,
    pub filter_count: u32,
    /// A power of two.
    pub width: u32,
    /// The parts along each axis of the strips.
    pub parts: [u32; 3],
}

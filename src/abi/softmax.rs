use super::common::*;

#[repr(C)]
pub struct SoftmaxArgs {
    /// Over rows: the output and the input.
    pub rows: OffsetCalculator<2>,
    pub output: Array,
    pub input: Array,
    pub length: i64,
    pub output_stride: i64,
    pub input_stride: i64,
    /// The threads that share a row: a power of two.
    pub lanes: u32,
    pub logarithm: u32,
}

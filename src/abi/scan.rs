use super::common::*;

/// Each line is cut into chunks. Worker `w` takes chunk `w / lines.count` of line `w % lines.count`.
#[repr(C)]
pub struct ScanArgs {
    /// Over lines: the input and the output.
    pub lines: OffsetCalculator<2>,
    pub input: Array,
    pub output: Array,
    /// One value per worker, in the compute type, or 0 if a line is one chunk.
    pub carries: u64,
    pub length: i64,
    pub chunk_length: i64,
    pub input_stride: i64,
    pub output_stride: i64,
    pub workers: u32,
    /// Writes each chunk's total to `carries`, and nothing to the output.
    pub totals_only: u32,
    pub multiplies: u32,
    pub exclusive: u32,
}

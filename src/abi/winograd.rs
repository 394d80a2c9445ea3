use super::common::*;

/// One thread transforms one patch of one channel, to or from its 16 values in as many planes.
#[repr(C)]
pub struct WinogradArgs {
    /// The patch's place in the first plane; its channel's start in the array; the bias; its row and its column.
    pub offsets: OffsetCalculator<5>,
    /// These two are FLOAT.
    pub planes: u64,
    pub array: u64,
    pub plane_stride: i64,
    /// Down and across the array. The first patch starts `padding` before it.
    pub sizes: [u32; 2],
    pub strides: [i32; 2],
    pub padding: [i32; 2],
    /// Only for transforms back to the array.
    pub bias: Array,
    /// The address of a word that they set if a result is not finite.
    pub failed: u64,
}

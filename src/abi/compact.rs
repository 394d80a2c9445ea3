use super::common::*;

#[repr(C)]
pub struct CompactArgs {
    /// INT8, contiguous.
    pub signs: u64,
    /// INT32, contiguous: how many signs up to and including each are not zero.
    pub ranks: u64,
    pub positions: Array,
    pub stride: i64,
    pub length: u32,
    pub capacity: u32,
}

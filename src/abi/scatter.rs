use super::common::*;

/// The sorted updates are summarised in aligned blocks of 2^5, those in blocks of 2^10, and so on.
pub const SUMMARY_BITS: usize = 5;
pub const MAX_SUMMARIES: usize = 6;

/// What an update `u` does to the element `x` that it meets.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scatter {
    /// `u`, so the last update wins.
    Assign,
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `u - x`
    ReverseSubtract,
    /// `u / x`
    ReverseDivide,
    Minimum,
    Maximum,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ScatterArgs {
    /// The offset within a row of the target, of the updates and of a summary; and the entry or the block.
    pub offsets: OffsetCalculator<4>,
    pub target: Array,
    pub updates: Array,
    /// For each entry, in 32 bits: the row of the target, which never falls, and the row of the updates.
    pub keys: u64,
    pub positions: u64,
    pub entries: u64,
    pub target_rows: u64,
    pub target_stride: i64,
    pub update_stride: i64,
    pub row_length: i64,
    /// A row in the compute type for each block of entries. It is written only if the block has a single key.
    pub summaries: [u64; MAX_SUMMARIES],
    /// How many of the summaries exist so far.
    pub levels: u32,
    pub operation: Scatter,
}

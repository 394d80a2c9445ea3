use super::common::*;

/// The sorted updates are summarised in aligned blocks of 2^4, those in blocks of 2^8, and so on.
pub const SUMMARY_BITS: usize = 4;
pub const MAX_SUMMARIES: usize = 7;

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

/// What becomes of a row that has updates.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// They are applied to it.
    Updated,
    /// The first replaces it, and the others are applied to that.
    Reduced,
    /// The same, over their number.
    Mean,
    /// The same, over the square root of their number.
    OverRoot,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ScatterArgs {
    /// The offset within a row of the target, of the updates and of a summary; and the entry or the block.
    pub offsets: OffsetCalculator<4>,
    pub target: Array,
    pub updates: Array,
    /// For each entry, in 32 bits, the row of the target. They never fall, unless there are `winners`.
    pub keys: u64,
    /// For each entry, in 32 bits, the row of the updates. 0 if that is the entry's own number.
    pub positions: u64,
    /// For assignments, perhaps: what [`ClaimArgs`] gives.
    pub winners: u64,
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
    pub outcome: Outcome,
}

/// Finds the last entry that has each key.
#[repr(C)]
pub struct ClaimArgs {
    /// For each entry, in 32 bits. One that has no winner is passed over.
    pub keys: u64,
    /// For each key, in 32 bits: one more than the number of its last entry. They start as 0.
    pub winners: u64,
    pub entries: u32,
    pub rows: u32,
}

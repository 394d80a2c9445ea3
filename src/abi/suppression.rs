use super::common::*;

/// The candidates that the one block has in hand at a time.
pub const SUPPRESSION_THREADS: usize = 1024;

#[repr(C)]
pub struct SuppressionArgs {
    /// A row of four for each box, or the table of their overlaps.
    pub geometry: Array,
    pub strides: [i64; 2],
    /// Packed and falling, with any NaN first.
    pub scores: Array,
    /// INT64: the box that each of those scores is for.
    pub order: u64,
    /// INT32: how many boxes were taken, and then which, with room for `max_taken`.
    pub taken: u64,
    pub count: i64,
    pub max_taken: i64,
    pub max_overlap: f32,
    pub min_score: f32,
    pub is_table: u32,
    /// Whether a score or an overlap passes if it is exactly at its threshold.
    pub passes_ties: u32,
}

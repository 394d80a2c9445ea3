use super::common::*;

/// The most candidates of a round.
pub const SUPPRESSION_ROUND: usize = 1024;

#[repr(C)]
pub struct SuppressionArgs {
    /// A row of four for each box, or the table of their overlaps.
    pub geometry: Array,
    pub strides: [i64; 2],
    /// Packed and falling, with any NaN first.
    pub scores: Array,
    /// INT64: the box that each of those scores is for.
    pub order: u64,
    /// INT32: the boxes that were taken, with room for `max_taken`.
    pub taken: u64,
    /// Two INT32: how many those are, and whether later rounds can take no more.
    pub progress: u64,
    /// An INT32 for each score, which becomes 1 if its box overlaps one from an earlier round.
    pub fallen: u64,
    /// Words of `[count / 32, count]`. A candidate's column has a bit for each earlier one of the round that it overlaps.
    pub conflicts: u64,
    /// The round's candidates, among the scores.
    pub first: u32,
    pub count: u32,
    pub max_taken: u32,
    pub max_overlap: f32,
    pub min_score: f32,
    pub is_table: u32,
    /// Whether a score or an overlap passes if it is exactly at its threshold.
    pub passes_ties: u32,
}

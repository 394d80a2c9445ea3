use super::common::*;

/// The most context words, and the most tree nodes and samples, that one example can have.
pub const MAX_ROWS: usize = 1024;

/// A matrix of any type. One that is absent has no columns.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Table {
    pub array: Array,
    pub rows: i64,
    pub columns: i64,
    pub row_stride: i64,
    pub column_stride: i64,
}

/// The fields are those of `compute::words::Model` and `Batch`.
#[repr(C)]
pub struct WordArgs {
    pub vectors: Table,
    pub node_weights: Table,
    pub sample_weights: Table,
    pub inferred: Table,
    pub sigmoids: Table,
    pub noise: Table,
    pub context: Table,
    pub locks: Table,
    pub label_counts: Table,
    pub nodes: Table,
    pub codes: Table,
    pub words: Table,
    pub rates: Table,
    pub seeds: Table,
    /// One vector for each block, in the kernel's own type.
    pub scratch: u64,
    pub assert_slot: AssertSlot,
    pub examples_per_block: i64,
    /// The word itself and its negative samples, or 0.
    pub samples: u32,
    pub trains_words: u32,
    pub signed_seeds: u32,
}

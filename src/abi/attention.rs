use super::common::*;

/// The queries, or the keys, that a block keeps while the others stream past. Each of its warps has 16.
pub const ATTENTION_ROWS: u32 = 64;
pub const ATTENTION_THREADS: u32 = 128;
/// The size of a tile that streams past, without the padding of its rows.
pub const ATTENTION_TILE_BYTES: u32 = 8192;

/// An array with the axes batch, head, row and column.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Heads {
    pub array: Array,
    pub strides: [i64; 4],
    pub rows: u32,
    pub columns: u32,
}

/// The factors, which are the first four arrays, have the kernel's type, and rows that are aligned to 16 bytes.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct AttentionArgs {
    pub queries: Heads,
    pub keys: Heads,
    pub values: Heads,
    /// Of the output. Absent in the forward pass.
    pub gradient: Heads,
    /// FLOAT, and added to the scores. Its address is 0 if there is none.
    pub mask: Heads,
    /// The output, or the queries' gradient, or those of the keys and the values.
    pub results: [Heads; 2],
    /// Two floats for each query: its highest score, and the weight of that score.
    pub statistics: u64,
    /// A float for each query: the dot product of its output and that output's gradient.
    pub means: u64,
    pub heads: u32,
    pub scale: f32,
    /// The streamed rows for each row of blocks, in whole tiles. If there are several such splits, the results and the
    /// forward pass's statistics are partial: each split has its own batch of them, after that of the one before.
    pub split_rows: u32,
    pub batches: u32,
}

/// Joins the partial results of a forward pass.
#[repr(C)]
pub struct AttentionMergeArgs {
    /// FLOAT, as `[splits, queries, columns]`, where the queries are those of all heads.
    pub outputs: u64,
    pub partial_statistics: u64,
    pub output: Heads,
    pub statistics: u64,
    pub heads: u32,
    pub queries: u32,
    pub splits: u32,
}

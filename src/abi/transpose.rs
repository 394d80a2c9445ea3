use super::common::*;

pub const TRANSPOSE_TILE: usize = 64;

/// Copies matrices whose rows are adjacent in the source and whose columns are adjacent in the target.
#[repr(C)]
pub struct TransposeArgs {
    /// Over tiles: the target, the source, and the tile's first row and column.
    pub offsets: OffsetCalculator<4>,
    pub target: u64,
    pub source: u64,
    pub rows: i64,
    pub columns: i64,
    /// Per row and per column.
    pub target_strides: [i64; 2],
    pub source_strides: [i64; 2],
}

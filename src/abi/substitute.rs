use super::common::*;

/// The most rows of a system that one thread solves, in its registers.
pub const SUBSTITUTE_ROWS: usize = 32;

#[repr(C)]
pub struct SubstituteArgs {
    /// Over the right-hand sides of every system: the side, and its matrix.
    pub sides: OffsetCalculator<2>,
    /// Lower triangular.
    pub matrices: u64,
    /// The right-hand sides, which become the solutions.
    pub solutions: u64,
    pub matrix_strides: [i64; 2],
    pub solution_stride: i64,
    pub rows: u32,
    pub unit_diagonal: u32,
}

/// The most rows of a system that one block solves, and how many right-hand sides it takes: one for each of its warps.
pub const TILE_ROWS: usize = 256;
pub const TILE_SIDES: usize = 8;

/// All strides are along the batch, the rows and the columns.
#[repr(C)]
pub struct SubstituteTileArgs {
    /// Lower triangular.
    pub matrices: u64,
    /// The right-hand sides, which become the solutions.
    pub solutions: u64,
    pub matrix_strides: [i64; 3],
    pub solution_strides: [i64; 3],
    pub sides: i64,
    pub blocks_per_matrix: u32,
    pub rows: u32,
    pub unit_diagonal: u32,
}

#[repr(C)]
pub struct PermutationArgs {
    /// INT32, `rows` for each matrix: the row that each was swapped with in turn, counted from 1.
    pub swaps: u64,
    /// As many: where each row came from, counted from 0.
    pub sources: Array,
    pub count: i64,
    pub rows: i64,
}

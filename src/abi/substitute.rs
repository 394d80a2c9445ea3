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

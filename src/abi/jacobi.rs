/// The most columns in a pair of blocks.
pub const JACOBI_WIDTH: usize = 32;
/// The rows that go through shared memory at a time.
pub const JACOBI_TILE: usize = 64;

/// One round of Jacobi's method on a batch of DOUBLE matrices. The columns form `2 * pairs` blocks of `half` each, of
/// which the last may be short or missing. Each pair of each matrix has `parts` consecutive blocks of the grid.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Round {
    pub matrices: u64,
    /// From one matrix, row and column to the next.
    pub strides: [i64; 3],
    pub rows: i64,
    pub columns: u32,
    pub half: u32,
    pub pairs: u32,
    pub number: u32,
    pub parts: u32,
}

#[repr(C)]
pub struct JacobiGramArgs {
    pub round: Round,
    /// A square of side `2 * half` for each block of the grid.
    pub grams: u64,
    pub rows_per_part: i64,
}

#[repr(C)]
pub struct JacobiSolveArgs {
    pub round: Round,
    /// The parts of each pair's Gram matrix. With none, the matrices are symmetric, and their own elements are taken.
    pub grams: u64,
    pub gram_parts: u32,
    pub max_sweeps: u32,
    /// An orthogonal matrix for each pair.
    pub rotations: u64,
    /// One INT32, which becomes 1 if two columns are coupled by more than the tolerance.
    pub unsettled: u64,
    pub tolerance: f64,
}

#[repr(C)]
pub struct JacobiRotateArgs {
    pub round: Round,
    pub rotations: u64,
}

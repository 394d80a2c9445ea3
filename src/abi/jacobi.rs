/// The most columns in a pair of blocks.
pub const JACOBI_WIDTH: usize = 32;
/// The threads that multiply a square of that side, and how many such groups a block of the Gram kernel may have.
pub const JACOBI_GROUP: usize = 64;
pub const JACOBI_MAX_GROUPS: usize = 4;
/// The most blocks that share the rows of one Gram matrix.
pub const JACOBI_MAX_PARTS: usize = 8;

/// One round of Jacobi's method on a packed column-major batch in DOUBLE. The columns form `2 * pairs` blocks of `half`
/// each, of which the last may be short or missing. Each pair of each matrix has `parts` consecutive blocks of the grid.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Round {
    pub matrices: u64,
    pub rows: u32,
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
    pub rows_per_part: u32,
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
    /// Whether the square on top is symmetric, and is to stay so. It then has one part for each pair.
    pub is_symmetric: u32,
}

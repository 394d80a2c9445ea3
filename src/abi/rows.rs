use super::common::*;

/// The vectors that a thread keeps in registers.
pub const ROW_VECS: usize = 4;
/// The columns that one block sums: a vector for each lane of a warp.
pub const SUMMED_COLUMNS: usize = 128;
/// The columns whose partial sums one block adds up.
pub const TOTALLED_COLUMNS: usize = 32;

/// A matrix of FLOAT, HALF or BFLOAT16, whose rows are whole, aligned vectors. Its address is 0 if it is absent.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Rows {
    pub array: Array,
    pub pitch: i64,
}

#[repr(C)]
#[derive(Default)]
pub struct RowNormArgs {
    pub x: Rows,
    pub gain: Rows,
    /// The bias going forward, and the gradient of the output going backward.
    pub other: Rows,
    /// Both get the same values.
    pub results: [Rows; 2],
    /// Backward only, and written if it is not 0: each block's sums down the columns, as `[3, blocks, width]` floats.
    /// They are of the gain's gradient, of the bias's, and of that of x.
    pub partials: u64,
    pub rows: u32,
    pub width: u32,
    /// The threads that share a row: a power of two.
    pub lanes: u32,
    /// Added to the variance. A negative one asks for ND4J's rule instead.
    pub epsilon: f32,
}

#[repr(C)]
#[derive(Default)]
pub struct ColumnSumsArgs {
    pub x: Rows,
    /// If there is a gate, x counts as zero wherever that is not positive, and is written so to `gated`.
    pub gate: Rows,
    pub gated: Rows,
    /// A row of floats for each row of blocks.
    pub partials: u64,
    pub rows: u32,
    pub width: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct ColumnTotalsArgs {
    /// As `[totals, parts, width]` floats.
    pub partials: u64,
    /// Each is one row.
    pub totals: [Rows; 3],
    pub parts: u32,
    pub width: u32,
}

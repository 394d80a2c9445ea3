use super::common::*;

/// The most elements of a matrix that one thread factorises. A stack of over 1 KiB would make the driver set aside more
/// memory for every thread that the GPU can hold.
pub const SMALL_MATRIX: usize = 64;

#[repr(C)]
pub struct SmallMatrixArgs {
    /// Packed and column-major. The factors replace them.
    pub matrices: Array,
    /// For each matrix, `steps` swaps of an LU or `tau`s of a QR, or the one `info` of a Cholesky factorisation.
    pub extras: Array,
    pub count: i64,
    pub rows: u32,
    pub columns: u32,
    pub steps: u32,
}

#[repr(C)]
pub struct SmallJacobiArgs {
    /// The extras are one INT32 for them all, which becomes 1 if the sweeps were too few for a matrix.
    pub batch: SmallMatrixArgs,
    pub tolerance: f64,
    pub max_sweeps: u32,
}

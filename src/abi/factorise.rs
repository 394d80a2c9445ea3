/// The columns that one launch factorises. The kernels give each a lane of a warp.
pub const PANEL_WIDTH: usize = 32;
/// LU and QR take a panel in strips of a few columns, which stay in the registers of one block. These are the most
/// threads that share the rows, and the bytes of each column that one has.
pub const STRIP_THREADS: usize = 512;
pub const STRIP_BYTES_OF_THREAD: usize = 32;
/// The rows that a thread has, while there are threads enough. Fewer warps combine their results sooner.
pub const STRIP_ROWS: usize = 4;
/// The most threads of a panel that is too tall for strips.
pub const TALL_PANEL_THREADS: usize = 1024;

/// The panel at `start` on the diagonal, in each of a batch of packed column-major matrices.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Panel {
    pub matrices: u64,
    pub rows: i64,
    pub columns: i64,
    pub start: i64,
    /// The grid has this many blocks for the first matrix, then as many for the next.
    pub blocks_per_matrix: u32,
}

#[repr(C)]
pub struct CholeskyArgs {
    /// Its matrices are only read, since every block needs their diagonal part as it was.
    pub panel: Panel,
    /// Laid out as the matrices are.
    pub factors: u64,
    /// An INT32 for each matrix: 0, until it becomes the order of the first leading minor that is not positive.
    pub failures: u64,
}

#[repr(C)]
pub struct LuArgs {
    pub panel: Panel,
    /// An INT32 for each element of each diagonal: the row that its own was swapped with, counted from 1.
    pub swaps: u64,
}

#[repr(C)]
pub struct QrArgs {
    pub panel: Panel,
    /// One for each element of each diagonal.
    pub taus: u64,
}

use super::common::*;

pub const GEMM_SMALL_TILE: usize = 64;
pub const GEMM_LARGE_TILE: usize = 128;
/// On tensor cores, a tile may also have this many columns.
pub const GEMM_WIDE_TILE: usize = 256;
/// The bytes of each row and column that one step on tensor cores takes.
pub const GEMM_STEP_BYTES: usize = 64;
/// The steps that are in shared memory at once, for a large tile and for a wide one.
pub const GEMM_LARGE_STAGES: usize = 3;
pub const GEMM_WIDE_STAGES: usize = 4;
/// A split of the inner axis is a multiple of this, which is a multiple of each kernel's step.
pub const GEMM_DEPTH: usize = 32;

/// A batch of matrices in the kernel's own type. Strides are in elements.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Matrices {
    pub address: u64,
    pub batch_stride: i64,
    pub row_stride: i64,
    pub column_stride: i64,
}

/// C = alpha A B + beta C. The grid is tiles by splits by batches.
#[repr(C)]
pub struct GemmArgs {
    pub a: Matrices,
    pub b: Matrices,
    pub c: Matrices,
    pub m: i64,
    pub n: i64,
    pub k: i64,
    /// How much of the inner axis one split covers.
    pub split_depth: i64,
    /// The distance between the results of two splits.
    pub split_stride: i64,
    pub alpha: u64,
    pub beta: u64,
    /// On tensor cores, the results of splits are FLOAT whatever the operands are.
    pub c_type: Type,
}

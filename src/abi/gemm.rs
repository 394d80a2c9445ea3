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
/// The shared memory of a block that multiplies 16-bit factors, and of one that splits FLOAT ones.
pub const GEMM_HALF_SHARED: usize = 96 << 10;
pub const GEMM_SPLIT_SHARED: usize = 73 << 10;
/// A split of the inner axis is a multiple of this, which is a multiple of each kernel's step.
pub const GEMM_DEPTH: usize = 32;

/// A batch of matrices. Strides are in elements.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Matrices {
    pub address: u64,
    pub batch_stride: i64,
    pub row_stride: i64,
    pub column_stride: i64,
    pub dtype: Type,
}

#[repr(u32)]
#[derive(Clone, Copy)]
pub enum GemmActivation {
    None,
    Relu,
    Gelu,
    GeluTanh,
}

/// C = activation(alpha A B + beta addend) + residual. The grid is tiles by splits by batches.
///
/// The addend is a bias, or C itself. Only kernels that compute in FLOAT take anything but C, and there the last three
/// matrices may also have 16 bits.
#[repr(C)]
pub struct GemmArgs {
    pub a: Matrices,
    pub b: Matrices,
    pub c: Matrices,
    /// With an address of 0, this or the residual is absent.
    pub addend: Matrices,
    pub residual: Matrices,
    pub m: i64,
    pub n: i64,
    pub k: i64,
    /// How much of the inner axis one split covers.
    pub split_depth: i64,
    /// The distance between the results of two splits.
    pub split_stride: i64,
    pub alpha: u64,
    pub beta: u64,
    pub activation: GemmActivation,
    /// The rows and columns of a tile, and how many tiles there are down and across.
    pub tile: [u32; 2],
    pub tiles: [u32; 2],
}

/// C = relu(alpha A B + beta addend) + residual, with no tiles. All are in the kernel's own type.
#[repr(C)]
pub struct GemmDirectArgs {
    pub factors: [u64; 2],
    pub c: u64,
    /// The addend is a bias, or C itself. With an address of 0, it or the residual is absent.
    pub addend: u64,
    pub residual: u64,
    /// In C, in the two factors at the start of the inner axis, in the addend and in the residual.
    pub offsets: OffsetCalculator<5>,
    pub depth_strides: [i64; 2],
    pub alpha: u64,
    pub beta: u64,
    pub depth: i64,
    pub has_relu: u32,
}

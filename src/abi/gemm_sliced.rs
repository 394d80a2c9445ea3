/// The side of a tile of the kernel for small products. It takes the arguments of the others.
pub const GEMM_SLICED_TILE: usize = 16;

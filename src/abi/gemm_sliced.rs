/// The most results in a tile of the kernel for small products. It takes the arguments of the others.
pub const GEMM_SLICED_RESULTS: usize = 256;
/// How much of each factor a thread loads before it waits.
pub const GEMM_SLICED_BATCH_BYTES: usize = 128;

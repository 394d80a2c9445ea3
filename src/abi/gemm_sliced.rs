/// The most results in a tile of the kernel for small products. It takes the arguments of the others.
pub const GEMM_SLICED_RESULTS: usize = 256;
/// The squares of each factor whose loads a thread has in flight together.
pub const GEMM_SLICED_BATCH: usize = 2;

// The product of matrices with any strides, in each compute type.
#include "gemm/strided.cuh"

COOPERATIVE_KERNEL(gemm_large_f32, GemmArgs, THREADS, 2) { multiply<float, GEMM_LARGE_TILE>(args); }
COOPERATIVE_KERNEL(gemm_f32, GemmArgs, THREADS, 3) { multiply<float, GEMM_SMALL_TILE>(args); }
COOPERATIVE_KERNEL(gemm_f64, GemmArgs, THREADS, 2) { multiply<double, GEMM_SMALL_TILE>(args); }
// Signed products have the same bits, and unsigned ones may wrap.
COOPERATIVE_KERNEL(gemm_integer, GemmArgs, THREADS, 1) { multiply<uint64_t, GEMM_SMALL_TILE>(args); }

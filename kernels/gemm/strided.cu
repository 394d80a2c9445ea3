// The product of matrices with any strides, in each compute type.
#include "gemm/strided.cuh"

#define FLOAT_KERNEL(name, ...)                      \
    COOPERATIVE_KERNEL(name, GemmArgs, THREADS, 2) { \
        SHARED __VA_ARGS__::Shared shared;           \
        __VA_ARGS__::multiply(args, shared);         \
    }

FLOAT_KERNEL(gemm_f32_128x128, LargeFloatProduct)
FLOAT_KERNEL(gemm_f32_64x64, FloatProduct<64, 64, 2, 2, 16>)
FLOAT_KERNEL(gemm_f32_64x32, FloatProduct<64, 32, 2, 2, 32>)
FLOAT_KERNEL(gemm_f32_32x64, FloatProduct<32, 64, 2, 2, 32>)

COOPERATIVE_KERNEL(gemm_f64, GemmArgs, THREADS, 2) { multiply<double, GEMM_SMALL_TILE>(args); }
// Signed products have the same bits, and unsigned ones may wrap.
COOPERATIVE_KERNEL(gemm_integer, GemmArgs, THREADS, 1) { multiply<uint64_t, GEMM_SMALL_TILE>(args); }

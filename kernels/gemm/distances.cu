// Distances from every row of A to every column of B: a matrix product with another term in place of x y.
//
// Each difference is taken before it is squared. Expanding the square would allow an ordinary product, but would lose
// every digit of the distance between two close points.
#include "gemm/strided.cuh"

namespace {

struct Squared {
    template <class T> static DEVICE T of(T x, T y) { return (x - y) * (x - y); }
};

struct Absolute {
    template <class T> static DEVICE T of(T x, T y) { return fabs(x - y); }
};

struct Unequal {
    template <class T> static DEVICE T of(T x, T y) { return x != y ? T(1) : T(0); }
};

}  // namespace

COOPERATIVE_KERNEL(squared_large_f32, GemmArgs, THREADS, 2) { multiply<float, GEMM_LARGE_TILE, Squared>(args); }
COOPERATIVE_KERNEL(squared_f32, GemmArgs, THREADS, 3) { multiply<float, GEMM_SMALL_TILE, Squared>(args); }
COOPERATIVE_KERNEL(squared_f64, GemmArgs, THREADS, 2) { multiply<double, GEMM_SMALL_TILE, Squared>(args); }
COOPERATIVE_KERNEL(absolute_f32, GemmArgs, THREADS, 3) { multiply<float, GEMM_SMALL_TILE, Absolute>(args); }
COOPERATIVE_KERNEL(absolute_f64, GemmArgs, THREADS, 2) { multiply<double, GEMM_SMALL_TILE, Absolute>(args); }
COOPERATIVE_KERNEL(unequal_f32, GemmArgs, THREADS, 3) { multiply<float, GEMM_SMALL_TILE, Unequal>(args); }
COOPERATIVE_KERNEL(unequal_f64, GemmArgs, THREADS, 2) { multiply<double, GEMM_SMALL_TILE, Unequal>(args); }

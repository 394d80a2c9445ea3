// Sums, products, maxima and minima.
#include "reduce/total.cuh"

REDUCE_KERNELS(total_f32, float, Total)
REDUCE_KERNELS(total_f64, double, Total)
REDUCE_KERNELS(total_i64, int64_t, Total)
REDUCE_KERNELS(total_u64, uint64_t, Total)

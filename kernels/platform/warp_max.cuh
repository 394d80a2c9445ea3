// A reduction that takes one instruction from sm_80 on.
#pragma once

#include "platform.cuh"

// Gives every lane the largest value of a whole warp.
DEVICE uint32_t warp_max(uint32_t value) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
    return __reduce_max_sync(platform::ALL_LANES, value);
#else
    return warp_reduce(value, [](uint32_t x, uint32_t y) { return x > y ? x : y; });
#endif
}

DEVICE uint64_t warp_max(uint64_t value) {
    const uint32_t high = warp_max(uint32_t(value >> 32));
    return uint64_t(high) << 32 | warp_max(value >> 32 == high ? uint32_t(value) : 0u);
}

// Reductions among some of a block's threads.
#pragma once

#include "common/offsets.cuh"

// Combines the values of each `lanes` threads that are `step` apart, in a fixed order, and gives all of them the
// result. Both are powers of two, `combine` must be commutative, and the whole block must take part.
template <class T, class Combine> DEVICE T group_reduce(T value, uint32_t lanes, uint32_t step, Combine combine) {
    const uint32_t span = lanes * step;
    for (; step < span && step < WARP_SIZE; step *= 2) value = combine(value, shuffle_xor(value, step));
    if (step >= span) return value;

    SHARED platform::Storage<T> storage[THREADS];
    T* const values = reinterpret_cast<T*>(storage);
    values[threadIdx.x] = value;
    sync_block();
    const uint32_t first = threadIdx.x & ~(span - step);
    value = values[first];
    for (uint32_t other = step; other < span; other += step) value = combine(value, values[first + other]);
    // The next reduction reuses the storage.
    sync_block();
    return value;
}

// Finds a thread's place in a Walk.
#pragma once

#include "platform.cuh"

#include "abi/common.h"

constexpr uint32_t THREADS = 256;

DEVICE uint32_t thread_number() { return blockIdx.x * THREADS + threadIdx.x; }

template <int N> struct Place {
    int64_t at[N];
    // How many elements of the pack exist. Fewer than all only at the end of the fastest axis.
    uint32_t valid;
};

// `pack` is the number of elements per step of the fastest axis, as the host chose it.
template <auto N> DEVICE Place<int(N)> locate(const Walk<N>& walk, uint32_t number, uint32_t pack = 1) {
    Place<int(N)> place;
    uint32_t rest = 0;
    if (walk.rank > 1) {
        rest = (mul_high(number, walk.axes[0].multiplier) + number) >> walk.axes[0].shift;
        number -= rest * walk.axes[0].divisor;
    }
    const uint64_t first = uint64_t(number) * pack, left = walk.inner_size - first;
    place.valid = left < pack ? uint32_t(left) : pack;
    UNROLL
    for (int i = 0; i < int(N); ++i) place.at[i] = walk.starts[i] + int64_t(first) * walk.strides[0][i];

    NO_UNROLL
    for (uint32_t axis = 1; axis < walk.rank; ++axis) {
        const uint32_t above = (mul_high(rest, walk.axes[axis].multiplier) + rest) >> walk.axes[axis].shift;
        const uint32_t coordinate = rest - above * walk.axes[axis].divisor;
        UNROLL
        for (int i = 0; i < int(N); ++i) place.at[i] += int64_t(coordinate) * walk.strides[axis][i];
        rest = above;
    }
    return place;
}

// Posts the index and returns false unless it is in [0, size).
DEVICE bool check_index(int64_t index, int64_t size, const Fault& fault) {
    if (uint64_t(index) < uint64_t(size)) return true;
    volatile uint64_t* const slot = reinterpret_cast<volatile uint64_t*>(fault.slot);
    slot[1] = uint64_t(index);
    slot[0] = fault.ticket;
    return false;
}

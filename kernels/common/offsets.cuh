// Finds a thread's offsets, from an OffsetCalculator.
#pragma once

#include "platform.cuh"

#include "abi/common.h"

constexpr uint32_t THREADS = 256;

DEVICE uint32_t thread_number() { return blockIdx.x * THREADS + threadIdx.x; }

template <int N> struct Place {
    int64_t at[N];
    // How many elements of the vector exist. Fewer than all only at the end of the fastest axis.
    uint32_t valid;
};

// `vec_size` is the number of elements per step of the fastest axis, as the host chose it.
template <auto N>
DEVICE Place<int(N)> locate(const OffsetCalculator<N>& offsets, uint32_t number, uint32_t vec_size = 1) {
    Place<int(N)> place;
    uint32_t rest = 0;
    if (offsets.rank > 1) {
        rest = (mul_high(number, offsets.axes[0].multiplier) + number) >> offsets.axes[0].shift;
        number -= rest * offsets.axes[0].divisor;
    }
    const uint64_t first = uint64_t(number) * vec_size, left = offsets.inner_size - first;
    place.valid = left < vec_size ? uint32_t(left) : vec_size;
    UNROLL
    for (int i = 0; i < int(N); ++i) place.at[i] = offsets.starts[i] + int64_t(first) * offsets.strides[0][i];

    NO_UNROLL
    for (uint32_t axis = 1; axis < offsets.rank; ++axis) {
        const uint32_t above = (mul_high(rest, offsets.axes[axis].multiplier) + rest) >> offsets.axes[axis].shift;
        const uint32_t coordinate = rest - above * offsets.axes[axis].divisor;
        UNROLL
        for (int i = 0; i < int(N); ++i) place.at[i] += int64_t(coordinate) * offsets.strides[axis][i];
        rest = above;
    }
    return place;
}

// Posts the index and returns false unless it is in [0, size).
DEVICE bool check_index(int64_t index, int64_t size, const AssertSlot& assert_slot) {
    if (uint64_t(index) < uint64_t(size)) return true;
    volatile uint64_t* const slot = reinterpret_cast<volatile uint64_t*>(assert_slot.slot);
    slot[1] = uint64_t(index);
    slot[0] = assert_slot.id;
    return false;
}

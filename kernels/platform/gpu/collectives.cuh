// Barriers, shuffles and reductions. Every thread of the warp or block must take part.
#pragma once

namespace platform {

constexpr uint32_t ALL_LANES = 0xffffffff;

// The hardware moves 32 bits at a time.
template <class T, class Move> DEVICE T shuffle_words(T value, Move move) {
    uint32_t words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    UNROLL
    for (uint32_t& word : words) word = move(word);
    memcpy(&value, words, sizeof value);
    return value;
}

}  // namespace platform

DEVICE void sync_block() { __syncthreads(); }
DEVICE void sync_warp() { __syncwarp(); }

// Bit i is lane i's predicate.
DEVICE uint32_t ballot(bool predicate) { return __ballot_sync(platform::ALL_LANES, predicate); }

template <class T> DEVICE T shuffle_xor(T value, uint32_t mask) {
    return platform::shuffle_words(value, [=](uint32_t w) { return __shfl_xor_sync(platform::ALL_LANES, w, mask); });
}

// A lane whose source lies outside the warp keeps its own value, here and in `shuffle_up`.
template <class T> DEVICE T shuffle_down(T value, uint32_t delta) {
    return platform::shuffle_words(value, [=](uint32_t w) { return __shfl_down_sync(platform::ALL_LANES, w, delta); });
}

template <class T> DEVICE T shuffle_up(T value, uint32_t delta) {
    return platform::shuffle_words(value, [=](uint32_t w) { return __shfl_up_sync(platform::ALL_LANES, w, delta); });
}

template <class T> DEVICE T shuffle_from(T value, uint32_t lane) {
    return platform::shuffle_words(value, [=](uint32_t w) { return __shfl_sync(platform::ALL_LANES, w, lane); });
}

namespace platform {

// Leaves the warp's total in lane 0.
template <class T, class Combine> DEVICE T fold_warp(T value, Combine combine) {
    UNROLL
    for (uint32_t delta = WARP_SIZE / 2; delta > 0; delta /= 2) value = combine(value, shuffle_down(value, delta));
    return value;
}

}  // namespace platform

// Combines the values of a whole warp in a fixed order, and gives every lane the result.
template <class T, class Combine> DEVICE T warp_reduce(T value, Combine combine) {
    return shuffle_from(platform::fold_warp(value, combine), 0);
}

// The same for a block of whole warps. It is also a barrier.
template <class T, class Combine> DEVICE T block_reduce(T value, Combine combine) {
    SHARED platform::Storage<T> storage[platform::MAX_BLOCK_THREADS / WARP_SIZE];
    T* const totals = reinterpret_cast<T*>(storage);
    const uint32_t thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    const uint32_t warps = blockDim.x * blockDim.y * blockDim.z / WARP_SIZE;

    value = platform::fold_warp(value, combine);
    if (thread % WARP_SIZE == 0) totals[thread / WARP_SIZE] = value;
    sync_block();
    value = totals[0];
    for (uint32_t warp = 1; warp < warps; ++warp) value = combine(value, totals[warp]);
    // The next reduction reuses the storage.
    sync_block();
    return value;
}

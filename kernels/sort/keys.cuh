// What the sorts share. Keys move as raw bits, so there is one kernel per size and every value survives exactly.
#pragma once

#include "common/access.cuh"

#include "abi/sort.h"

constexpr uint32_t WARPS = THREADS / WARP_SIZE;
constexpr uint32_t DIGITS = 1 << DIGIT_BITS;
constexpr uint32_t KEYS_PER_THREAD = SORT_TILE / THREADS;
static_assert(DIGITS == THREADS, "each thread looks after one digit");

// At least 32 bits wide.
template <class Word> using Rank = decltype(Word() + 0u);

// Both zeros get one rank, and every NaN the one above infinity.
template <class Word> DEVICE Rank<Word> rank_of(Word key, const Ranking& ranking) {
    using R = Rank<Word>;
    const R sign = R(ranking.sign);
    const R infinity = R(ranking.infinity);
    const R size = key & (sign - 1);
    const R real = size > infinity ? sign + (sign - 1) : key & sign ? sign - size : sign + size;
    return (infinity != 0 ? real : key ^ sign) ^ R(ranking.inversion);
}

template <class R> DEVICE uint32_t digit_of(R rank, uint32_t shift) { return uint32_t(rank >> shift) % DIGITS; }

// The block's part of a row of the source.
template <class Word> struct Tile {
    const Entries& source;
    uint64_t row;
    uint32_t number, first, count;

    DEVICE explicit Tile(const SortArgs& args)
        : source(args.source), row(blockIdx.x / args.tiles), number(blockIdx.x % args.tiles), first(number * SORT_TILE),
          count(uint32_t(minimum<uint64_t>(source.length - first, SORT_TILE))) {}

    DEVICE const Word* keys() const { return pointer<Word>(source.keys, row * source.length + first); }

    DEVICE uint32_t position(uint32_t at) const {
        if (source.positions == 0) return first + at;
        return pointer<uint32_t>(source.positions, row * source.length + first)[at];
    }
};

// The sum of the values of the block's earlier threads. There must be a barrier between two calls.
DEVICE uint32_t sum_before(uint32_t value) {
    SHARED uint32_t totals[WARPS];
    const uint32_t lane = threadIdx.x % WARP_SIZE, warp = threadIdx.x / WARP_SIZE;
    uint32_t through = value;
    UNROLL
    for (uint32_t delta = 1; delta < WARP_SIZE; delta *= 2) {
        const uint32_t earlier = shuffle_up(through, delta);
        if (lane >= delta) through += earlier;
    }
    if (lane == WARP_SIZE - 1) totals[warp] = through;
    sync_block();
    UNROLL
    for (uint32_t other = 0; other < WARPS; ++other) through += other < warp ? totals[other] : 0;
    return through - value;
}

#define FOR_EACH_KEY(i) \
    UNROLL              \
    for (uint32_t i = 0; i < KEYS_PER_THREAD; ++i)

// Declares the kernels name_1 to name_8 from the template `name`. The widest keys get twice the registers.
#define SORT_KERNELS(name, blocks_per_sm)                                                       \
    COOPERATIVE_KERNEL(name##_1, SortArgs, THREADS, blocks_per_sm) { name<uint8_t>(args); }     \
    COOPERATIVE_KERNEL(name##_2, SortArgs, THREADS, blocks_per_sm) { name<uint16_t>(args); }    \
    COOPERATIVE_KERNEL(name##_4, SortArgs, THREADS, blocks_per_sm) { name<uint32_t>(args); }    \
    COOPERATIVE_KERNEL(name##_8, SortArgs, THREADS, (blocks_per_sm + 1) / 2) { name<uint64_t>(args); }

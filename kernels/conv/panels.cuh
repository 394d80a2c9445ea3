// Gathers the factors of a contraction into shared memory.
//
// An element's offset is the sum of the offsets of its two indices, and it is padding if their masks share a bit. The
// block works out offsets and masks once, into tables, so that a load costs five instructions in any layout.
#pragma once

#include "common/access.cuh"

#include "abi/conv.h"

// Every row and column has this bit. A depth has it if it lies past the end.
constexpr uint32_t PAST_THE_END = 1u << TAP_BITS;

struct Located {
    uint32_t offsets[2], mask;
};

DEVICE Located locate_index(const ProductIndex& index, uint32_t number) {
    Located found = {{index.starts[0], index.starts[1]}, 0};
    NO_UNROLL
    for (uint32_t i = 0; i < index.rank; ++i) {
        const IndexAxis& axis = index.axes[i];
        const uint32_t above = (mul_high(number, axis.size.multiplier) + number) >> axis.size.shift;
        const uint32_t coordinate = number - above * axis.size.divisor;
        number = above;
        found.offsets[0] += coordinate * axis.strides[0];
        found.offsets[1] += coordinate * axis.strides[1];
        if (axis.masking == Masking::Tap) found.mask |= 1u << (axis.first_bit + coordinate);
        if (axis.masking != Masking::Position) continue;
        uint32_t pixel = coordinate * axis.stride - axis.padding;
        NO_UNROLL
        for (int32_t tap = 0; tap < axis.taps; ++tap, pixel += axis.dilation) {
            found.mask |= uint32_t(pixel >= axis.image_size) << (axis.first_bit + tap);
        }
    }
    return found;
}

// A ring of two chunks of the depth. A chunk has an entry for each thread to work out.
struct DepthTable {
    static constexpr uint32_t SIZE = 2 * THREADS;
    alignas(16) uint32_t offsets[2][SIZE];
    alignas(16) uint32_t masks[SIZE];

    // The chunk that begins `first` after the split's `start`.
    DEVICE void fill(const ProductIndex& depth, uint32_t start, uint32_t first) {
        const uint32_t number = start + first + threadIdx.x, slot = (first + threadIdx.x) % SIZE;
        const Located found = number < depth.count ? locate_index(depth, number) : Located{{0, 0}, PAST_THE_END};
        offsets[0][slot] = found.offsets[0];
        offsets[1][slot] = found.offsets[1];
        masks[slot] = found.mask;
    }
};

// The rows or the columns of a tile, with two panels of their factor: one being multiplied, and the next.
template <class T, uint32_t TILE, uint32_t DEPTH> struct TileSide {
    // A thread's share of a panel. Neighbouring threads take neighbours along whichever index is closer in memory.
    static constexpr uint32_t SHARE = TILE * DEPTH / THREADS;

    // The padding keeps the writes of threads along the depth off each other's banks.
    Pack<T> panels[2][DEPTH][TILE / PACK + 1];
    alignas(16) uint32_t sources[TILE];
    alignas(16) uint32_t masks[TILE];
    alignas(16) uint32_t targets[TILE];
    alignas(16) T addends[TILE];

    DEVICE void fill(const ProductIndex& index, uint32_t first) {
        if (threadIdx.x >= TILE) return;
        // Past the end, the last row is repeated. Those results are dropped.
        const uint32_t number = minimum(first + threadIdx.x, index.count - 1);
        const Located found = locate_index(index, number);
        sources[threadIdx.x] = found.offsets[0];
        targets[threadIdx.x] = found.offsets[1];
        masks[threadIdx.x] = found.mask | PAST_THE_END;
        const bool adds = index.addend.address != 0 && blockIdx.y == 0;
        const int64_t addend = (int64_t(blockIdx.z) * index.count + number) * index.addend_stride;
        addends[threadIdx.x] = adds ? load<T>(index.addend, addend) : T(0);
    }

    // Reads this thread's share of the panel that starts at `slot` in the table.
    DEVICE void fetch(const GroupedArray& factor, const uint32_t* depth_offsets, const uint32_t* depth_masks,
                      uint32_t slot, T (&share)[SHARE]) const {
        const T* const source = pointer<T>(factor.address, blockIdx.z * factor.group_stride);
        const auto read = [&](uint32_t outer, uint32_t depth) {
            const int32_t offset = int32_t(sources[outer] + depth_offsets[slot + depth]);
            return masks[outer] & depth_masks[slot + depth] ? T(0) : source[offset];
        };
        if (factor.runs_along_second) {
            UNROLL
            for (uint32_t i = 0; i < SHARE; ++i) share[i] = read(threadIdx.x / DEPTH * SHARE + i, threadIdx.x % DEPTH);
        } else {
            UNROLL
            for (uint32_t i = 0; i < SHARE; ++i) share[i] = read(threadIdx.x % TILE, threadIdx.x / TILE * SHARE + i);
        }
    }

    DEVICE void put(const GroupedArray& factor, uint32_t panel, const T (&share)[SHARE]) {
        const auto write = [&](uint32_t outer, uint32_t depth, T value) {
            panels[panel][depth][outer / PACK].lane[outer % PACK] = value;
        };
        if (!factor.runs_along_second) {
            UNROLL
            for (uint32_t i = 0; i < SHARE; ++i) write(threadIdx.x % TILE, threadIdx.x / TILE * SHARE + i, share[i]);
        } else if constexpr (SHARE < PACK) {
            UNROLL
            for (uint32_t i = 0; i < SHARE; ++i) write(threadIdx.x / DEPTH * SHARE + i, threadIdx.x % DEPTH, share[i]);
        } else {
            UNROLL
            for (uint32_t i = 0; i < SHARE / PACK; ++i) {
                Pack<T> pack;
                FOR_EACH_LANE(j) pack.lane[j] = share[i * PACK + j];
                panels[panel][threadIdx.x % DEPTH][threadIdx.x / DEPTH * (SHARE / PACK) + i] = pack;
            }
        }
    }
};

// Gathers the factors of an implicit GEMM into shared memory.
//
// An element's offset is the sum of the offsets of its two indices, and it is padding if their masks share a bit. The
// block works out offsets and masks once, into tables, so that a load costs a few instructions in any layout.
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
        for (int32_t tap = 0; tap < axis.kernel_size; ++tap, pixel += axis.dilation) {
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
        const uint32_t number = start + first + threadIdx.x;
        const uint32_t slot = (first + threadIdx.x) % SIZE;
        const Located found = number < depth.count ? locate_index(depth, number) : Located{{0, 0}, PAST_THE_END};
        offsets[0][slot] = found.offsets[0];
        offsets[1][slot] = found.offsets[1];
        masks[slot] = found.mask;
    }
};

// The rows or the columns of a tile, with two panels of their factor: one being multiplied, and the next.
template <class T, uint32_t TILE, uint32_t DEPTH> struct TileSide {
    static constexpr uint32_t SIZE = TILE;
    // A thread's share of a panel. Neighbouring threads take neighbours along whichever index is closer in memory.
    static constexpr uint32_t SHARE = TILE * DEPTH / THREADS;

    // Table entries that are read as vectors.
    struct alignas(SHARE < VEC_SIZE ? SHARE * 4 : 16) Run {
        uint32_t entries[SHARE];
    };

    // The padding keeps the writes of threads along the depth off each other's banks.
    alignas(16) T panels[2][DEPTH][TILE + VEC_SIZE];
    alignas(16) uint32_t sources[TILE];
    alignas(16) uint32_t masks[TILE];
    alignas(16) uint32_t targets[TILE];
    alignas(16) T addends[TILE];

    DEVICE void fill(const ProductIndex& index, const GroupedArray& factor, uint32_t first) {
        if (threadIdx.x >= TILE) return;
        // Past the end, the last row is repeated. Those results are dropped.
        const uint32_t number = minimum(first + threadIdx.x, index.count - 1);
        const Located found = locate_index(index, number);
        sources[threadIdx.x] = found.offsets[0] + blockIdx.z * uint32_t(factor.group_stride);
        targets[threadIdx.x] = found.offsets[1];
        masks[threadIdx.x] = found.mask | PAST_THE_END;
        const bool adds = index.addend.address != 0 && blockIdx.y == 0;
        const int64_t addend = (int64_t(blockIdx.z) * index.count + number) * index.addend_stride;
        addends[threadIdx.x] = adds ? load<T>(index.addend, addend) : T(0);
    }

    // Reads this thread's share of the panel that starts at `slot` in the table.
    template <bool ALONG_DEPTH>
    DEVICE void fetch(const GroupedArray& factor, const uint32_t* depth_offsets, const uint32_t* depth_masks,
                      uint32_t slot, T (&share)[SHARE]) const {
        // Along one index, the thread has a run of entries. Along the other it has one.
        const uint32_t one = ALONG_DEPTH ? slot + threadIdx.x % DEPTH : threadIdx.x % TILE;
        const uint32_t run = ALONG_DEPTH ? threadIdx.x / DEPTH * SHARE : slot + threadIdx.x / TILE * SHARE;
        const uint32_t offset = (ALONG_DEPTH ? depth_offsets : sources)[one];
        const uint32_t mask = (ALONG_DEPTH ? depth_masks : masks)[one];
        const Run run_offsets = *reinterpret_cast<const Run*>((ALONG_DEPTH ? sources : depth_offsets) + run);
        const Run run_masks = *reinterpret_cast<const Run*>((ALONG_DEPTH ? masks : depth_masks) + run);
        UNROLL
        for (uint32_t i = 0; i < SHARE; ++i) {
            const T* const element = pointer<T>(factor.address, int32_t(offset + run_offsets.entries[i]));
            share[i] = mask & run_masks.entries[i] ? T(0) : *element;
        }
    }

    template <bool ALONG_DEPTH> DEVICE void put(uint32_t panel, const T (&share)[SHARE]) {
        const uint32_t outer = ALONG_DEPTH ? threadIdx.x / DEPTH * SHARE : threadIdx.x % TILE;
        const uint32_t depth = ALONG_DEPTH ? threadIdx.x % DEPTH : threadIdx.x / TILE * SHARE;
        if constexpr (ALONG_DEPTH && SHARE >= VEC_SIZE) {
            UNROLL
            for (uint32_t i = 0; i < SHARE; i += VEC_SIZE) {
                Vec<T> vec;
                FOR_EACH_LANE(j) vec.lane[j] = share[i + j];
                *reinterpret_cast<Vec<T>*>(&panels[panel][depth][outer + i]) = vec;
            }
        } else {
            UNROLL
            for (uint32_t i = 0; i < SHARE; ++i) {
                (ALONG_DEPTH ? panels[panel][depth][outer + i] : panels[panel][depth + i][outer]) = share[i];
            }
        }
    }

    DEVICE Vec<T> vec(uint32_t panel, uint32_t depth, uint32_t number) const {
        return *reinterpret_cast<const Vec<T>*>(&panels[panel][depth][number * VEC_SIZE]);
    }
};

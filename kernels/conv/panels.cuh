// Gathers the factors of an implicit GEMM into shared memory.
#pragma once

#include "conv/tables.cuh"

// The rows or the columns of a tile, with two panels of their factor: one being multiplied, and the next.
template <class T, uint32_t TILE, uint32_t DEPTH> struct TileSide : SideTable<T, TILE> {
    using SideTable<T, TILE>::sources, SideTable<T, TILE>::masks;
    static constexpr uint32_t SIZE = TILE;
    // A thread's share of a panel. Neighbouring threads take neighbours along whichever index is closer in memory.
    static constexpr uint32_t SHARE = TILE * DEPTH / THREADS;

    // Table entries that are read as vectors.
    struct alignas(SHARE < VEC_SIZE ? SHARE * 4 : 16) Run {
        uint32_t entries[SHARE];
    };

    // The padding keeps the writes of threads along the depth off each other's banks.
    alignas(16) T panels[2][DEPTH][TILE + VEC_SIZE];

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

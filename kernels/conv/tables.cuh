// Where the elements of an implicit GEMM's factors and result lie.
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

DEVICE uint32_t tile_number(const ImplicitGemmArgs& args) { return blockIdx.x >> args.phase_bits; }

DEVICE uint32_t count_in_phase(const ProductIndex& index) { return index.counts[blockIdx.x % MAX_PHASES]; }

// The values of an index from `first` on. A short phase may have none.
DEVICE uint32_t count_from(const ProductIndex& index, uint32_t first) {
    return maximum(count_in_phase(index), first) - first;
}

DEVICE Located locate_index(const ProductIndex& index, uint32_t number) {
    Located found = {};
    NO_UNROLL
    for (uint32_t i = 0; i < index.rank; ++i) {
        const IndexAxis& axis = index.axes[i];
        const AxisPhase& phase = axis.phases[(blockIdx.x & axis.phase_bit) != 0];
        const uint32_t above = (mul_high(number, phase.size.multiplier) + number) >> phase.size.shift;
        const uint32_t coordinate = number - above * phase.size.divisor;
        number = above;
        found.offsets[0] += phase.starts[0] + coordinate * axis.strides[0];
        found.offsets[1] += phase.starts[1] + coordinate * axis.strides[1];
        if (axis.masking == Masking::Tap) found.mask |= 1u << (axis.first_bit + coordinate);
        if (axis.masking != Masking::Position) continue;
        uint32_t pixel = coordinate * axis.stride - phase.padding;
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
        const bool exists = number < count_in_phase(depth);
        const Located found = exists ? locate_index(depth, number) : Located{{0, 0}, PAST_THE_END};
        offsets[0][slot] = found.offsets[0];
        offsets[1][slot] = found.offsets[1];
        masks[slot] = found.mask;
    }
};

// The rows or the columns of a tile.
template <class T, uint32_t TILE> struct SideTable {
    alignas(16) uint32_t sources[TILE];
    alignas(16) uint32_t masks[TILE];
    alignas(16) uint32_t targets[TILE];
    alignas(16) T addends[TILE];

    DEVICE void fill(const ProductIndex& index, const GroupedArray& factor, uint32_t first) {
        if (threadIdx.x >= TILE) return;
        // Past the end, the first row is repeated. Those results are dropped.
        const uint32_t number = first + threadIdx.x < count_in_phase(index) ? first + threadIdx.x : 0;
        const Located found = locate_index(index, number);
        sources[threadIdx.x] = found.offsets[0] + blockIdx.z * uint32_t(factor.group_stride);
        targets[threadIdx.x] = found.offsets[1];
        masks[threadIdx.x] = found.mask | PAST_THE_END;
        const bool adds = index.addend.address != 0 && blockIdx.y == 0;
        const int64_t addend = (int64_t(blockIdx.z) * index.count + number) * index.addend_stride;
        addends[threadIdx.x] = adds ? load<T>(index.addend, addend) : T(0);
    }
};

// Products by a warpgroup: four neighbouring warps multiply two panels that lie in shared memory.
//
// On Hopper a product is one `wgmma`, which runs while the warps go on. Other GPUs from sm_80 on compose it from
// `ldmatrix` and `mma.sync`. The build compiles a module that includes this file for sm_90a in place of sm_90.
//
// A kernel writes panels, and then calls `fence_panels` and a barrier. It brackets a run of `warpgroup_mma` with
// `warpgroup_begin` and `warpgroup_commit`, and touches neither the totals nor those panels before `warpgroup_wait`.
#pragma once

#include "platform/matrix.cuh"

constexpr uint32_t WARPGROUP_SIZE = 4 * WARP_SIZE;
// A warpgroup multiplies so many lines of A by so many of B, over this much depth.
constexpr uint32_t A_LINES = 64, B_LINES = 128, MMA_DEPTH = 16;

// A panel is lines of 16-bit values, each PANEL_DEPTH long. It is stored in chunks, and aligned to 1,024 bytes.
constexpr uint32_t PANEL_DEPTH = 32, CHUNK = sizeof(Words) / sizeof(uint16_t), CHUNKS_OF_LINE = PANEL_DEPTH / CHUNK;

// Whether the values of a chunk are neighbours along the depth, or across lines. PTX says K-major and MN-major.
// LONG_DEPTH is DEPTH with lines of twice PANEL_DEPTH. It is the transpose of LINES, so one panel can be read as both.
enum class Major { DEPTH, LINES, LONG_DEPTH };

// Which chunk of a panel holds a value. These are `wgmma`'s swizzles of 64 and of 128 bytes. In each, 64 lines lie
// together, and one chunk from each of eight neighbouring lines, or depths, covers all banks.
template <Major MAJOR> DEVICE constexpr uint32_t chunk_at(uint32_t line, uint32_t depth) {
    if constexpr (MAJOR == Major::DEPTH) return line * CHUNKS_OF_LINE + (depth / CHUNK ^ line / 2 % CHUNKS_OF_LINE);
    else if constexpr (MAJOR == Major::LONG_DEPTH) return chunk_at<Major::LINES>(depth, line);
    else return line / 64 * 64 * CHUNKS_OF_LINE + depth * 8 + (line / CHUNK % 8 ^ depth % 8);
}

// A thread's part of the result. It holds pairs, which are neighbours in B: `a_line` and `b_line` say where.
struct Totals {
    static constexpr uint32_t COUNT = A_LINES * B_LINES / WARPGROUP_SIZE;
    float value[COUNT];
};

namespace platform {

// A warp's totals are pieces of 16 x 8, of which it has WARP_B_LINES / 8 side by side.
template <uint32_t WARP_B_LINES> struct WarpShape {
    static constexpr uint32_t PIECES_ACROSS = WARP_B_LINES / 8, PIECES_DOWN = Totals::COUNT / 4 / PIECES_ACROSS;
    static constexpr uint32_t WARPS_ACROSS = B_LINES / WARP_B_LINES;

    static DEVICE uint32_t warp() { return threadIdx.x % WARPGROUP_SIZE / WARP_SIZE; }
    static DEVICE uint32_t first_a() { return warp() / WARPS_ACROSS * PIECES_DOWN * 16; }
    static DEVICE uint32_t first_b() { return warp() % WARPS_ACROSS * WARP_B_LINES; }

    static DEVICE uint32_t a_line(uint32_t i) {
        return first_a() + threadIdx.x % WARP_SIZE / 4 + i / 4 / PIECES_ACROSS * 16 + i / 2 % 2 * 8;
    }

    static DEVICE uint32_t b_line(uint32_t i) {
        return first_b() + threadIdx.x % 4 * 2 + i / 4 % PIECES_ACROSS * 8 + i % 2;
    }
};

using WgmmaShape = WarpShape<B_LINES>;
// Each warp loads its own operands, so a squarer part costs less.
using ComposedShape = WarpShape<B_LINES / 2>;

// How `wgmma` is told of a panel, from some depth on.
template <Major MAJOR> DEVICE constexpr uint64_t descriptor(uint32_t address, uint32_t depth) {
    // Both count chunks: from 64 lines to the next, if that is needed, and from eight lines or depths to the next.
    constexpr uint32_t LEADING_OFFSET = MAJOR == Major::LINES ? 64 * CHUNKS_OF_LINE : 1;
    constexpr uint32_t STRIDE_OFFSET = MAJOR == Major::DEPTH ? 8 * CHUNKS_OF_LINE : 64;
    constexpr uint32_t SWIZZLE = MAJOR == Major::DEPTH ? 2 : 1;
    const uint32_t start = address % (1 << 18) / sizeof(Words) + chunk_at<MAJOR>(0, depth);
    return uint64_t(SWIZZLE << 30 | STRIDE_OFFSET) << 32 | ((LEADING_OFFSET << 16) + start);
}

// Four matrices of 8 x 8, as the operands of `mma_sync`. This lane's eight name the one at `line` and `depth`.
template <Major MAJOR> DEVICE Words load_matrices(const Words* panel, uint32_t line, uint32_t depth) {
    if constexpr (MAJOR != Major::LINES) return ldmatrix(panel + chunk_at<MAJOR>(line + threadIdx.x % 8, depth));
    else return ldmatrix_trans(panel + chunk_at<MAJOR>(line, depth + threadIdx.x % 8));
}

template <Format FORMAT, Major A, Major B>
DEVICE void composed_mma(Totals& totals, const Words* a, const Words* b, uint32_t depth, bool adds) {
    using Shape = ComposedShape;
    const uint32_t odd = threadIdx.x / 8 % 2 * 8, upper = threadIdx.x / 16 % 2 * 8;
    Words left[Shape::PIECES_DOWN];
    UNROLL
    for (uint32_t i = 0; i < Shape::PIECES_DOWN; ++i) {
        left[i] = load_matrices<A>(a, Shape::first_a() + 16 * i + odd, depth + upper);
    }
    UNROLL
    for (uint32_t j = 0; j < Shape::PIECES_ACROSS; j += 2) {
        const Words right = load_matrices<B>(b, Shape::first_b() + 8 * j + upper, depth + odd);
        UNROLL
        for (uint32_t piece = 0; piece < 2 * Shape::PIECES_DOWN; ++piece) {
            const uint32_t i = piece / 2, half = piece % 2, first = 4 * (i * Shape::PIECES_ACROSS + j + half);
            float sums[4];
            UNROLL
            for (uint32_t k = 0; k < 4; ++k) sums[k] = adds ? totals.value[first + k] : 0;
            mma_sync<FORMAT>(sums, left[i], right.word[2 * half], right.word[2 * half + 1]);
            UNROLL
            for (uint32_t k = 0; k < 4; ++k) totals.value[first + k] = sums[k];
        }
    }
}

}  // namespace platform

#ifdef __CUDACC__
#include "platform/gpu/warpgroup.cuh"
#else
#include "platform/host/warpgroup.cuh"
#endif

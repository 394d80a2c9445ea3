// Products by a warpgroup whose A lies in registers. That spares shared memory, and B may have 32, 64 or 128 lines.
//
// Each warp holds 16 lines of A as `mma_sync` takes them, and gets their products with all lines of a panel: pieces of
// 16 x 8 side by side, each as `mma_sync` gives it. platform/warpgroup.cuh has the panels and the rules. Here the
// fragments of A must not change before the wait either.
#pragma once

#include "platform/warpgroup.cuh"

template <uint32_t LINES> struct Sums {
    static constexpr uint32_t COUNT = LINES / 2;
    float value[COUNT];

    // Which of the warp's lines of A, and which line of B, a value belongs to.
    static DEVICE uint32_t a_line(uint32_t i) { return threadIdx.x % WARP_SIZE / 4 + i / 2 % 2 * 8; }
    static DEVICE uint32_t b_line(uint32_t i) { return threadIdx.x % 4 * 2 + i / 4 * 8 + i % 2; }
};

// The chunks in a panel of so many lines. It takes the room of 64 at least.
template <uint32_t LINES> constexpr uint32_t PANEL_CHUNKS = (LINES < 64 ? 64 : LINES) * CHUNKS_OF_LINE;

// A warp's fragment of the 16 lines from `line` on.
template <Major MAJOR> DEVICE Words load_fragment(const Words* panel, uint32_t line, uint32_t depth) {
    return platform::load_matrices<MAJOR>(panel, line + threadIdx.x / 8 % 2 * 8, depth + threadIdx.x / 16 % 2 * 8);
}

namespace platform {

template <Format FORMAT, Major B, uint32_t LINES>
DEVICE void composed_mma(Sums<LINES>& sums, const Words& a, const Words* b, uint32_t depth, bool adds) {
    const uint32_t odd = threadIdx.x / 8 % 2 * 8, upper = threadIdx.x / 16 % 2 * 8;
    UNROLL
    for (uint32_t line = 0; line < LINES; line += 16) {
        const Words right = load_matrices<B>(b, line + upper, depth + odd);
        UNROLL
        for (uint32_t half = 0; half < 2; ++half) {
            float piece[4];
            UNROLL
            for (uint32_t k = 0; k < 4; ++k) piece[k] = adds ? sums.value[line / 2 + 4 * half + k] : 0;
            mma_sync<FORMAT>(piece, a, right.word[2 * half], right.word[2 * half + 1]);
            UNROLL
            for (uint32_t k = 0; k < 4; ++k) sums.value[line / 2 + 4 * half + k] = piece[k];
        }
    }
}

}  // namespace platform

// The two warpgroups of a block may take turns: `await_turn(w)` returns once the other has called `pass_turn(1 - w)`,
// and orders shared memory as a barrier does. The turn must pass back and forth, and each pass must be awaited.

#ifdef __CUDACC__
#include "platform/gpu/fragments.cuh"
#else
#include "platform/host/fragments.cuh"
#endif

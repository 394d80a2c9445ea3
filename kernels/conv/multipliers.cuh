// The two ways in which a block multiplies its panels. In both, a thread keeps SQUARES x SQUARES squares of 4 x 4
// results, and `row` and `column` say where a square is in the tile, in vectors.
#pragma once

#include "conv/panels.cuh"
#include "platform/matrix.cuh"

template <class T, uint32_t ROWS, uint32_t COLUMNS, uint32_t SQUARES_> struct PlainMultiplier {
    static constexpr uint32_t SQUARES = SQUARES_, DEPTH = 16 / SQUARES;
    static constexpr uint32_t DOWN = ROWS / VEC_SIZE / SQUARES, ACROSS = COLUMNS / VEC_SIZE / SQUARES;
    static_assert(DOWN * ACROSS == THREADS);
    // A warp is close to a square, so that it reads little of both panels.
    static constexpr uint32_t WARP_WIDTH = ACROSS < 8 ? ACROSS : 8, WARPS_ACROSS = ACROSS / WARP_WIDTH;

    using Number = T;
    using Rows = TileSide<T, ROWS, DEPTH>;
    using Columns = TileSide<T, COLUMNS, DEPTH>;
    using Totals = Vec<T>[SQUARES * VEC_SIZE][SQUARES];

    static DEVICE uint32_t row(uint32_t square) {
        const uint32_t warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
        return square * DOWN + warp / WARPS_ACROSS * (WARP_SIZE / WARP_WIDTH) + lane / WARP_WIDTH;
    }

    static DEVICE uint32_t column(uint32_t square) {
        return square * ACROSS + threadIdx.x / WARP_SIZE % WARPS_ACROSS * WARP_WIDTH + threadIdx.x % WARP_WIDTH;
    }

    static DEVICE T rounded(T x) { return x; }

    static DEVICE void multiply(const Rows& rows, const Columns& columns, uint32_t panel, Totals& totals) {
        UNROLL
        for (uint32_t depth = 0; depth < DEPTH; ++depth) {
            Vec<T> down[SQUARES], across[SQUARES];
            UNROLL
            for (uint32_t square = 0; square < SQUARES; ++square) {
                down[square] = rows.vec(panel, depth, row(square));
                across[square] = columns.vec(panel, depth, column(square));
            }
            UNROLL
            for (uint32_t i = 0; i < SQUARES * VEC_SIZE; ++i) {
                const T factor = down[i / VEC_SIZE].lane[i % VEC_SIZE];
                UNROLL
                for (uint32_t square = 0; square < SQUARES; ++square) {
                    FOR_EACH_LANE(j) totals[i][square].lane[j] += factor * across[square].lane[j];
                }
            }
        }
    }
};

// On tensor cores, in TF32. A warp makes 64 x 32 results.
//
// Which row or column of the tile a lane supplies is our choice. So a lane reads a whole vector, and gives each of its
// four values to another matrix product, or half of one. The results then come out as squares too.
template <uint32_t ROWS, uint32_t COLUMNS, uint32_t DEPTH_> struct TensorMultiplier {
    static constexpr uint32_t SQUARES = 2, DEPTH = DEPTH_, WARPS_ACROSS = COLUMNS / 32;
    static_assert(ROWS / 64 * WARPS_ACROSS * WARP_SIZE == THREADS);

    using Number = float;
    using Rows = TileSide<float, ROWS, DEPTH>;
    using Columns = TileSide<float, COLUMNS, DEPTH>;
    using Totals = Vec<float>[SQUARES * VEC_SIZE][SQUARES];

    // Which of eight vectors a lane reads. Neighbouring groups of lanes are four apart, and so on other banks.
    static DEVICE uint32_t own_vec() { return threadIdx.x / 4 % 2 * 4 + threadIdx.x % WARP_SIZE / 8; }
    static DEVICE uint32_t warp_left() { return threadIdx.x / WARP_SIZE % WARPS_ACROSS * 8; }

    static DEVICE uint32_t row(uint32_t square) {
        return threadIdx.x / WARP_SIZE / WARPS_ACROSS * 16 + square * 8 + own_vec();
    }

    static DEVICE uint32_t column(uint32_t square) { return warp_left() + square * 4 + threadIdx.x % 4; }

    static DEVICE float rounded(float x) { return bit_cast<float>(round_to_tf32(bit_cast<uint32_t>(x))); }

    static DEVICE void multiply(const Rows& rows, const Columns& columns, uint32_t panel, Totals& totals) {
        UNROLL
        for (uint32_t depth = threadIdx.x % 4, step = 0; step < DEPTH / 8; ++step, depth += 8) {
            const Words b_low = bit_cast<Words>(columns.vec(panel, depth, warp_left() + own_vec()));
            const Words b_high = bit_cast<Words>(columns.vec(panel, depth + 4, warp_left() + own_vec()));
            UNROLL
            for (uint32_t square = 0; square < SQUARES; ++square) {
                const Words low = bit_cast<Words>(rows.vec(panel, depth, row(square)));
                const Words high = bit_cast<Words>(rows.vec(panel, depth + 4, row(square)));
                UNROLL
                for (uint32_t i = 0; i < VEC_SIZE; i += 2) {
                    const Words a = {{low.word[i], low.word[i + 1], high.word[i], high.word[i + 1]}};
                    auto &upper = totals[square * VEC_SIZE + i], &lower = totals[square * VEC_SIZE + i + 1];
                    FOR_EACH_LANE(j) {
                        float sums[4] = {upper[0].lane[j], upper[1].lane[j], lower[0].lane[j], lower[1].lane[j]};
                        mma_sync<Format::TF32>(sums, a, b_low.word[j], b_high.word[j]);
                        upper[0].lane[j] = sums[0], upper[1].lane[j] = sums[1];
                        lower[0].lane[j] = sums[2], lower[1].lane[j] = sums[3];
                    }
                }
            }
        }
    }
};

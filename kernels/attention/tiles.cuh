// Tiles of rows in shared memory, and the two products that a warp takes of them.
//
// A warp's results have 16 rows, in the layout of `mma_sync`. With g = lane / 4 and t = lane % 4, element [j][i] of a
// lane's `float[n][4]` is in row g + 8 (i / 2) and in column 8 j + 2 t + i % 2.
#pragma once

#include "common/access.cuh"
#include "platform/matrix.cuh"

#include "abi/attention.h"

DEVICE uint32_t lane_row() { return threadIdx.x % WARP_SIZE / 4; }
DEVICE uint32_t lane_pair() { return threadIdx.x % 4; }
DEVICE uint32_t warp_top() { return threadIdx.x / WARP_SIZE * 16; }

// One head's matrix.
struct Matrix {
    const Heads& heads;
    int64_t origin;

    DEVICE int64_t offset(uint32_t row, uint32_t column) const {
        return origin + row * heads.strides[2] + column * heads.strides[3];
    }
};

// With IS_SPLIT, a float is the sum of two TF32 numbers, and a product is three: as accurate as float32.
template <Format FORMAT, bool IS_SPLIT, uint32_t COLUMNS> struct Tiles {
    static constexpr uint32_t WIDTH = COLUMNS, ELEMENT_BYTES = FORMAT == Format::TF32 ? 4 : 2;
    static constexpr uint32_t CHUNKS = WIDTH * ELEMENT_BYTES / sizeof(Words);
    // A spare chunk in each row puts eight rows in different banks.
    static constexpr uint32_t PITCH = CHUNKS + 1;
    // The rows of a tile that streams past.
    static constexpr uint32_t STEP = ATTENTION_TILE_BYTES / (WIDTH * ELEMENT_BYTES);

    using Kept = Words[ATTENTION_ROWS * PITCH];
    using Streamed = Words[STEP * PITCH];
    using Scores = float[STEP / 8][4];
    using Totals = float[WIDTH / 8][4];

    // Starts to copy the rows from `top` on. What lies outside the matrix becomes zero.
    template <size_t SIZE> static DEVICE void fetch(Words (&tile)[SIZE], const Matrix& matrix, uint32_t top) {
        const uint32_t chunk = threadIdx.x % CHUNKS, start = chunk * sizeof(Words);
        const uint32_t length = matrix.heads.columns * ELEMENT_BYTES;
        const uint32_t bytes = start < length ? minimum<uint32_t>(length - start, sizeof(Words)) : 0;
        const int64_t pitch = matrix.heads.strides[2] * ELEMENT_BYTES;
        const uint8_t* const first =
            pointer<uint8_t>(matrix.heads.array.address, matrix.origin * ELEMENT_BYTES + (bytes > 0 ? start : 0));
        constexpr uint32_t ROWS = SIZE / PITCH, ABREAST = ATTENTION_THREADS / CHUNKS;
        const uint32_t own = threadIdx.x / CHUNKS;
        Words* const target = &tile[own * PITCH + chunk];
        const uint8_t* source = first + (top + own) * pitch;
        if (top + ROWS <= matrix.heads.rows) {
            UNROLL
            for (uint32_t row = 0; row < ROWS; row += ABREAST, source += ABREAST * pitch) {
                cp_async(target + row * PITCH, source, bytes);
            }
            return;
        }
        NO_UNROLL
        for (uint32_t row = 0; row < ROWS; row += ABREAST, source += ABREAST * pitch) {
            const bool exists = top + own + row < matrix.heads.rows;
            cp_async(target + row * PITCH, exists ? source : first, exists ? bytes : 0);
        }
    }

    // Four words, as tensor cores take them.
    struct Factor {
        Words high, low;

        static DEVICE Factor of(const Words& words) {
            Factor factor = {words, {}};
            if constexpr (FORMAT == Format::TF32) {
                UNROLL
                for (uint32_t i = 0; i < 4; ++i) {
                    // Rounding by addition is quicker than the instruction, but can turn a NaN into zero. If the
                    // number is split, its low part is then NaN.
                    const uint32_t word = words.word[i];
                    const uint32_t high = IS_SPLIT ? (word + 0x1000) & ~0x1fffu : round_to_tf32(word);
                    factor.high.word[i] = high;
                    factor.low.word[i] = bit_cast<uint32_t>(bit_cast<float>(word) - bit_cast<float>(high));
                }
            }
            return factor;
        }
    };

    // Multiplies by word `i` of `b` and word `j` of `c`. The small terms of a split product go to `rest`.
    static DEVICE void multiply(float (&totals)[4], float (&rest)[4], const Factor& a, const Factor& b, uint32_t i,
                                const Factor& c, uint32_t j) {
        if constexpr (IS_SPLIT) {
            mma_sync<FORMAT>(rest, a.low, b.high.word[i], c.high.word[j]);
            mma_sync<FORMAT>(rest, a.high, b.low.word[i], c.low.word[j]);
        }
        mma_sync<FORMAT>(totals, a.high, b.high.word[i], c.high.word[j]);
    }

    // The dot products of the warp's kept rows with the streamed ones.
    static DEVICE void dots(Scores& scores, const Kept& kept, const Streamed& streamed) {
        const uint32_t lane = threadIdx.x % WARP_SIZE;
        const Words* const own = &kept[(warp_top() + lane % 16) * PITCH + lane / 16];
        const Words* const others = &streamed[(lane / 16 * 8 + lane % 8) * PITCH + lane / 8 % 2];
        Scores rest;
        UNROLL
        for (uint32_t i = 0; i < STEP / 2; ++i) scores[i / 4][i % 4] = rest[i / 4][i % 4] = 0;
        UNROLL
        for (uint32_t chunk = 0; chunk < CHUNKS; chunk += 2) {
            const Factor a = Factor::of(ldmatrix(own + chunk));
            UNROLL
            for (uint32_t j = 0; j < STEP / 8; j += 2) {
                const Factor b = Factor::of(ldmatrix(others + 8 * j * PITCH + chunk));
                multiply(scores[j], rest[j], a, b, 0, b, 1);
                multiply(scores[j + 1], rest[j + 1], a, b, 2, b, 3);
            }
        }
        if constexpr (IS_SPLIT) {
            UNROLL
            for (uint32_t i = 0; i < STEP / 2; ++i) scores[i / 4][i % 4] += rest[i / 4][i % 4];
        }
    }

    // Adds the sums of the streamed rows with these weights. `column` says where each of the totals belongs.
    static DEVICE void accumulate(Totals& totals, const Scores& weights, const Streamed& streamed) {
        if constexpr (FORMAT == Format::TF32) accumulate_floats(totals, weights, streamed);
        else accumulate_halves(totals, weights, streamed);
    }

    static DEVICE uint32_t column(uint32_t j, uint32_t i) {
        const uint32_t within = 2 * lane_pair() + i % 2;
        return FORMAT == Format::TF32 ? j / 4 * 32 + 4 * within + j % 4 : 8 * j + within;
    }

    static DEVICE void accumulate_halves(Totals& totals, const Scores& weights, const Streamed& streamed) {
        const uint32_t lane = threadIdx.x % WARP_SIZE;
        UNROLL
        for (uint32_t k = 0; k < STEP / 8; k += 2) {
            Words a;
            UNROLL
            for (uint32_t i = 0; i < 4; ++i) {
                a.word[i] = pack_pair<FORMAT>(weights[k + i / 2][i % 2 * 2], weights[k + i / 2][i % 2 * 2 + 1]);
            }
            UNROLL
            for (uint32_t j = 0; j < WIDTH / 8; j += 2) {
                const Words b = ldmatrix_trans(&streamed[(8 * k + lane % 16) * PITCH + j + lane / 16]);
                mma_sync<FORMAT>(totals[j], a, b.word[0], b.word[1]);
                mma_sync<FORMAT>(totals[j + 1], a, b.word[2], b.word[3]);
            }
        }
    }

    // No weight changes lanes, since the order of a sum is free: a lane supplies rows 2t and 2t + 1. So is the order of
    // the columns, and one load serves four products.
    static DEVICE void accumulate_floats(Totals& totals, const Scores& weights, const Streamed& streamed) {
        Factor a[STEP / 8];
        UNROLL
        for (uint32_t k = 0; k < STEP / 8; ++k) {
            const auto bits = [&](uint32_t i) { return bit_cast<uint32_t>(weights[k][i]); };
            a[k] = Factor::of({{bits(0), bits(2), bits(1), bits(3)}});
        }
        UNROLL
        for (uint32_t j = 0; j < WIDTH / 8; j += 4) {
            // Tensor cores round their sums towards zero, so they get only short ones.
            float sums[4][4] = {};
            UNROLL
            for (uint32_t k = 0; k < STEP / 8; ++k) {
                const Words* const even = &streamed[(8 * k + 2 * lane_pair()) * PITCH + 2 * j + lane_row()];
                const Factor b = Factor::of(Words(even[0])), c = Factor::of(Words(even[PITCH]));
                UNROLL
                for (uint32_t i = 0; i < 4; ++i) multiply(sums[i], sums[i], a[k], b, i, c, i);
            }
            UNROLL
            for (uint32_t i = 0; i < 16; ++i) totals[j + i / 4][i % 4] += sums[i / 4][i % 4];
        }
    }

    // Writes the totals, each of the lane's two rows with its own factor. They pass through the warp's part of `kept`,
    // which it has finished with, so that a short loop writes them in vectors.
    static DEVICE void write(const Matrix& result, uint32_t top, const Totals& totals, const float (&factors)[2],
                             Kept& kept) {
        constexpr uint32_t VECS = WIDTH / VEC_SIZE;
        float* const stage = reinterpret_cast<float*>(&kept[warp_top() * PITCH]);
        UNROLL
        for (uint32_t half = 0; half < 2; ++half) {
            sync_warp();
            UNROLL
            for (uint32_t i = 0; i < WIDTH / 4; ++i) {
                const float total = totals[i / 2][2 * half + i % 2] * factors[half];
                stage[lane_row() * (WIDTH + VEC_SIZE) + column(i / 2, i % 2)] = total;
            }
            sync_warp();
            write_rows(result.heads, result.origin, top + warp_top() + 8 * half, stage, VECS);
        }
    }

    // Eight rows of `vecs` vectors, with a spare one after each.
    static DEVICE_NOINLINE void write_rows(const Heads& heads, int64_t origin, uint32_t top, const float* rows,
                                           uint32_t vecs) {
        NO_UNROLL
        for (uint32_t i = threadIdx.x % WARP_SIZE; i < 8 * vecs; i += WARP_SIZE) {
            const uint32_t row = top + i / vecs, first = i % vecs * VEC_SIZE;
            if (row >= heads.rows || first >= heads.columns) continue;
            store_vec(heads.array, Matrix{heads, origin}.offset(row, first), heads.strides[3],
                      minimum<uint32_t>(heads.columns - first, VEC_SIZE),
                      reinterpret_cast<const Vec<float>*>(rows)[i + i / vecs]);
        }
    }
};

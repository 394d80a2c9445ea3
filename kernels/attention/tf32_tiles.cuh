// Attention's products of floats, which each warp takes for itself.
#pragma once

#include "attention/tiles.cuh"

// With IS_SPLIT, a float is the sum of two TF32 numbers, and a product is three: as accurate as float32.
template <bool IS_SPLIT, uint32_t COLUMNS> struct Tf32Tiles : Tiles<sizeof(float), COLUMNS> {
    using Base = Tiles<sizeof(float), COLUMNS>;
    using Base::CHUNKS, Base::PITCH, Base::STEP, Base::WIDTH;
    using typename Base::Kept, typename Base::Reader, typename Base::Scores, typename Base::Totals;
    using Streamed = Words[STEP * PITCH];

    // Two tiles that stream past together, with a spare chunk for each row.
    struct Pair {
        Streamed tiles[2];

        DEVICE void fetch(uint32_t i, Reader& reader, uint32_t top) { reader.fetch_padded(tiles[i], top); }
        DEVICE Words& spare(uint32_t row) { return tiles[0][row * PITCH + CHUNKS]; }
        static DEVICE void fence() {}
    };

    // Four words, as tensor cores take them.
    struct Factor {
        Words high, low;

        static DEVICE Factor of(const Words& words) {
            Factor factor;
            UNROLL
            for (uint32_t i = 0; i < 4; ++i) {
                // Rounding by addition is quicker than the instruction, but can turn a NaN into zero. If the number is
                // split, its low part is then NaN.
                const uint32_t word = words.word[i];
                const uint32_t high = IS_SPLIT ? (word + 0x1000) & ~0x1fffu : round_to_tf32(word);
                factor.high.word[i] = high;
                factor.low.word[i] = bit_cast<uint32_t>(bit_cast<float>(word) - bit_cast<float>(high));
            }
            return factor;
        }
    };

    // Multiplies by word `i` of `b` and word `j` of `c`. The small terms of a split product go to `rest`.
    static DEVICE void multiply(float (&totals)[4], float (&rest)[4], const Factor& a, const Factor& b, uint32_t i,
                                const Factor& c, uint32_t j) {
        if constexpr (IS_SPLIT) {
            mma_sync<Format::TF32>(rest, a.low, b.high.word[i], c.high.word[j]);
            mma_sync<Format::TF32>(rest, a.high, b.low.word[i], c.low.word[j]);
        }
        mma_sync<Format::TF32>(totals, a.high, b.high.word[i], c.high.word[j]);
    }

    static DEVICE void dots(Scores& scores, const Kept& kept, const Streamed& streamed) {
        const uint32_t lane = threadIdx.x % WARP_SIZE;
        const Words* const others = &streamed[(lane / 16 * 8 + lane % 8) * PITCH + lane / 8 % 2];
        Scores rest;
        UNROLL
        for (uint32_t i = 0; i < STEP / 2; ++i) scores[i / 4][i % 4] = rest[i / 4][i % 4] = 0;
        UNROLL
        for (uint32_t chunk = 0; chunk < CHUNKS; chunk += 2) {
            const Factor a = Factor::of(Base::load_kept(kept, chunk));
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

    // No weight changes lanes, since the order of a sum is free: a lane supplies rows 2t and 2t + 1. So is the order of
    // the columns, and one load serves four products.
    static DEVICE void accumulate(Totals& totals, const Scores& weights, const Streamed& streamed) {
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
};

// Attention's products of HALF or BFLOAT16 numbers, which the block takes together, as one warpgroup.
//
// On Hopper the tensor cores then read a streamed tile from shared memory once, and not once for each warp.
#pragma once

#include "attention/tiles.cuh"
#include "platform/fragments.cuh"

template <Format FORMAT, uint32_t COLUMNS> struct HalfTiles : Tiles<sizeof(uint16_t), COLUMNS> {
    using Base = Tiles<sizeof(uint16_t), COLUMNS>;
    using Base::CHUNKS, Base::STEP, Base::WIDTH;
    using typename Base::Kept, typename Base::Reader, typename Base::Scores;
    static_assert(ATTENTION_THREADS == WARPGROUP_SIZE && (WIDTH == 64 || STEP == PANEL_DEPTH));

    // A panel whose lines are the columns, and whose depth is the rows. `dots` reads its transpose.
    using Streamed = Words[STEP * CHUNKS];

    // Two tiles that stream past together, with a spare chunk for each row.
    struct alignas(1024) Pair {
        Streamed tiles[2];
        Words spares[STEP];

        // A thread's rows are a multiple of eight apart, so they are all swizzled alike.
        DEVICE void fetch(uint32_t i, Reader& reader, uint32_t top) {
            Words* const target = &tiles[i][chunk_at<Major::LINES>(Base::own_chunk() * CHUNK, Base::own_row())];
            reader.template fetch<STEP, 2 * CHUNKS_OF_LINE>(target, top);
        }

        DEVICE Words& spare(uint32_t row) { return spares[row]; }
        static DEVICE void fence() { fence_panels(); }
    };

    static DEVICE void dots(Scores& scores, const Kept& kept, const Streamed& streamed) {
        Words rows[WIDTH / MMA_DEPTH];
        UNROLL
        for (uint32_t i = 0; i < WIDTH / MMA_DEPTH; ++i) rows[i] = Base::load_kept(kept, i * MMA_DEPTH / CHUNK);
        multiply<Major::LONG_DEPTH>(scores, rows, streamed, false);
    }

    static DEVICE void accumulate(typename Base::Totals& totals, const Scores& weights, const Streamed& streamed) {
        Words rows[STEP / MMA_DEPTH];
        UNROLL
        for (uint32_t i = 0; i < STEP / 4; ++i) {
            rows[i / 4].word[i % 4] = pack_pair<FORMAT>(weights[i / 2][i % 2 * 2], weights[i / 2][i % 2 * 2 + 1]);
        }
        multiply<Major::LINES>(totals, rows, streamed, true);
    }

    template <Major MAJOR, uint32_t PIECES, uint32_t COUNT>
    static DEVICE void multiply(float (&results)[PIECES][4], Words (&rows)[COUNT], const Streamed& panel, bool adds) {
        Sums<8 * PIECES> sums;
        UNROLL
        for (uint32_t i = 0; i < 4 * PIECES && adds; ++i) sums.value[i] = results[i / 4][i % 4];
        warpgroup_begin(sums, rows);
        UNROLL
        for (uint32_t i = 0; i < COUNT; ++i) {
            warpgroup_mma<FORMAT, MAJOR>(sums, rows[i], panel, i * MMA_DEPTH, adds || i > 0);
        }
        warpgroup_commit();
        warpgroup_wait(sums);
        UNROLL
        for (uint32_t i = 0; i < 4 * PIECES; ++i) results[i / 4][i % 4] = sums.value[i];
    }
};

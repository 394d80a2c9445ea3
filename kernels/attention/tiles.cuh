// Tiles of rows in shared memory: how they get there, and how results leave.
//
// tf32_tiles.cuh and half_tiles.cuh add the tiles that stream past, and the two products that a warp takes of them:
// `dots` of its kept rows with the streamed ones, and `accumulate`, which adds up the streamed rows with some weights.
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

template <uint32_t ELEMENT_BYTES, uint32_t COLUMNS> struct Tiles {
    static constexpr uint32_t WIDTH = COLUMNS;
    static constexpr uint32_t CHUNKS = WIDTH * ELEMENT_BYTES / sizeof(Words);
    // A spare chunk in each row puts eight rows in different banks.
    static constexpr uint32_t PITCH = CHUNKS + 1;
    // The rows of a tile that streams past.
    static constexpr uint32_t STEP = ATTENTION_TILE_BYTES / (WIDTH * ELEMENT_BYTES);

    using Kept = Words[ATTENTION_ROWS * PITCH];
    using Scores = float[STEP / 8][4];
    using Totals = float[WIDTH / 8][4];

    // A thread copies one chunk of every few rows.
    static DEVICE uint32_t own_row() { return threadIdx.x / CHUNKS; }
    static DEVICE uint32_t own_chunk() { return threadIdx.x % CHUNKS; }

    // Copies a matrix a tile at a time. What lies outside it becomes zero.
    class Reader {
        const Heads& heads;
        const uint8_t* source;
        uint32_t bytes;

        DEVICE int64_t pitch() const { return heads.strides[2] * ELEMENT_BYTES; }

      public:
        DEVICE Reader(const Matrix& matrix, uint32_t top) : heads(matrix.heads) {
            const uint32_t start = own_chunk() * sizeof(Words), length = heads.columns * ELEMENT_BYTES;
            bytes = start < length ? minimum<uint32_t>(length - start, sizeof(Words)) : 0;
            source = pointer<uint8_t>(heads.array.address, matrix.origin * ELEMENT_BYTES + (bytes > 0 ? start : 0))
                     + (top + own_row()) * pitch();
        }

        // Starts to copy the next rows, which are those from `top` on. `target` is for the thread's first chunk.
        template <uint32_t ROWS, uint32_t TARGET_PITCH> DEVICE void fetch(Words* target, uint32_t top) {
            constexpr uint32_t ABREAST = ATTENTION_THREADS / CHUNKS;
            if (top + ROWS <= heads.rows) {
                UNROLL
                for (uint32_t row = 0; row < ROWS; row += ABREAST, source += ABREAST * pitch()) {
                    cp_async(target + row * TARGET_PITCH, source, bytes);
                }
                return;
            }
            const uint8_t* const unread = pointer<uint8_t>(heads.array.address);
            NO_UNROLL
            for (uint32_t row = 0; row < ROWS; row += ABREAST, source += ABREAST * pitch()) {
                const bool exists = top + own_row() + row < heads.rows;
                cp_async(target + row * TARGET_PITCH, exists ? source : unread, exists ? bytes : 0);
            }
        }

        template <size_t SIZE> DEVICE void fetch_padded(Words (&tile)[SIZE], uint32_t top) {
            fetch<SIZE / PITCH, PITCH>(&tile[own_row() * PITCH + own_chunk()], top);
        }
    };

    static DEVICE void fetch(Kept& kept, const Matrix& matrix, uint32_t top) {
        Reader(matrix, top).fetch_padded(kept, top);
    }

    // The warp's kept rows, from this chunk on, as the first factor of a product.
    static DEVICE Words load_kept(const Kept& kept, uint32_t chunk) {
        const uint32_t lane = threadIdx.x % WARP_SIZE;
        return ldmatrix(&kept[(warp_top() + lane % 16) * PITCH + lane / 16] + chunk);
    }

    // Where each of the totals belongs.
    static DEVICE uint32_t column(uint32_t j, uint32_t i) {
        const uint32_t within = 2 * lane_pair() + i % 2;
        return ELEMENT_BYTES == 4 ? j / 4 * 32 + 4 * within + j % 4 : 8 * j + within;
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

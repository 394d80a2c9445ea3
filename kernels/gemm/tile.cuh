// The inner loop of a matrix product: a block computes one TILE x TILE part of the result.
//
// Each step brings a TILE x DEPTH panel of both operands through shared memory, one vector per thread. The next panels
// are fetched while the current ones are multiplied, so there is one barrier per step.
#pragma once

#include "common/access.cuh"

template <uint32_t TILE> constexpr uint32_t PANEL_STEP = THREADS * VEC_SIZE / TILE;

// The padding keeps the writes of a transposed vector off each other's banks.
template <class T, uint32_t TILE> using Panel = Vec<T>[PANEL_STEP<TILE>][TILE / VEC_SIZE + 1];

// Where a thread's vector lies in a panel. It runs along whichever axis is contiguous in memory.
template <uint32_t TILE> struct PanelSlot {
    bool along_depth;
    uint32_t outer, depth;

    DEVICE explicit PanelSlot(bool runs_along_depth) : along_depth(runs_along_depth) {
        constexpr uint32_t DEPTH_VECS = PANEL_STEP<TILE> / VEC_SIZE, OUTER_VECS = TILE / VEC_SIZE;
        outer = along_depth ? threadIdx.x / DEPTH_VECS : threadIdx.x % OUTER_VECS * VEC_SIZE;
        depth = along_depth ? threadIdx.x % DEPTH_VECS * VEC_SIZE : threadIdx.x / OUTER_VECS;
    }

    template <class T> DEVICE void put(Panel<T, TILE>& panel, const Vec<T>& vec) const {
        if (along_depth) {
            FOR_EACH_LANE(j) panel[depth + j][outer / VEC_SIZE].lane[outer % VEC_SIZE] = vec.lane[j];
        } else {
            panel[depth][outer / VEC_SIZE] = vec;
        }
    }
};

// What two elements add to their result. Any other term must also give zero for two zeros, which pad the edges.
struct Times {
    template <class T> static DEVICE T of(T x, T y) { return x * y; }
};

// A reader has a `slot`, and a `next()` that fetches this thread's vector of the next panel, with zeros past the edges.
// `emit(row, column, vec)` receives four results that are adjacent in a row of the tile.
template <class T, uint32_t TILE, class Term = Times, class ReaderA, class ReaderB, class Emit>
DEVICE void multiply_tile(ReaderA a, ReaderB b, uint32_t steps, Emit emit) {
    // The threads form a 16 x 16 grid, in which a warp is 4 x 8. Each owns GROUPS x GROUPS squares of 4 x 4 results.
    constexpr uint32_t SIDE = 16, GROUPS = TILE / VEC_SIZE / SIDE;
    const uint32_t warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    const uint32_t row = warp / 2 * 4 + lane / 8, column = warp % 2 * 8 + lane % 8;

    SHARED Panel<T, TILE> panels_a[2];
    SHARED Panel<T, TILE> panels_b[2];
    Vec<T> totals[GROUPS * VEC_SIZE][GROUPS] = {};
    Vec<T> next_a = a.next(), next_b = b.next();

    NO_UNROLL
    for (uint32_t step = 0; step < steps; ++step) {
        auto &panel_a = panels_a[step % 2], &panel_b = panels_b[step % 2];
        a.slot.put(panel_a, next_a);
        b.slot.put(panel_b, next_b);
        sync_block();
        next_a = a.next();
        next_b = b.next();
        UNROLL
        for (uint32_t depth = 0; depth < PANEL_STEP<TILE>; ++depth) {
            Vec<T> left[GROUPS], right[GROUPS];
            UNROLL
            for (uint32_t group = 0; group < GROUPS; ++group) {
                left[group] = panel_a[depth][group * SIDE + row];
                right[group] = panel_b[depth][group * SIDE + column];
            }
            UNROLL
            for (uint32_t i = 0; i < GROUPS * VEC_SIZE; ++i) {
                UNROLL
                for (uint32_t group = 0; group < GROUPS; ++group) {
                    const T factor = left[i / VEC_SIZE].lane[i % VEC_SIZE];
                    FOR_EACH_LANE(j) totals[i][group].lane[j] += Term::of(factor, right[group].lane[j]);
                }
            }
        }
    }

    UNROLL
    for (uint32_t i = 0; i < GROUPS * VEC_SIZE; ++i) {
        UNROLL
        for (uint32_t group = 0; group < GROUPS; ++group) {
            emit((i / VEC_SIZE * SIDE + row) * VEC_SIZE + i % VEC_SIZE, (group * SIDE + column) * VEC_SIZE,
                 totals[i][group]);
        }
    }
}

// The inner loop of a matrix product: a block computes one TILE x TILE part of the result.
//
// Each step brings a TILE x DEPTH panel of both operands through shared memory, one pack per thread. The next panels
// are fetched while the current ones are multiplied, so there is one barrier per step.
#pragma once

#include "common/access.cuh"

template <uint32_t TILE> constexpr uint32_t PANEL_DEPTH = THREADS * PACK / TILE;

// The padding keeps the writes of a transposed pack off each other's banks.
template <class T, uint32_t TILE> using Panel = Pack<T>[PANEL_DEPTH<TILE>][TILE / PACK + 1];

// Where a thread's pack lies in a panel. It runs along whichever axis is contiguous in memory.
template <uint32_t TILE> struct PanelSlot {
    bool along_depth;
    uint32_t outer, depth;

    DEVICE explicit PanelSlot(bool runs_along_depth) : along_depth(runs_along_depth) {
        constexpr uint32_t DEPTH_PACKS = PANEL_DEPTH<TILE> / PACK, OUTER_PACKS = TILE / PACK;
        outer = along_depth ? threadIdx.x / DEPTH_PACKS : threadIdx.x % OUTER_PACKS * PACK;
        depth = along_depth ? threadIdx.x % DEPTH_PACKS * PACK : threadIdx.x / OUTER_PACKS;
    }

    template <class T> DEVICE void put(Panel<T, TILE>& panel, const Pack<T>& pack) const {
        if (along_depth) {
            FOR_EACH_LANE(j) panel[depth + j][outer / PACK].lane[outer % PACK] = pack.lane[j];
        } else {
            panel[depth][outer / PACK] = pack;
        }
    }
};

// A reader has a `slot`, and a `next()` that fetches this thread's pack of the next panel, with zeros past the edges.
// `emit(row, column, pack)` receives four results that are adjacent in a row of the tile.
template <class T, uint32_t TILE, class ReaderA, class ReaderB, class Emit>
DEVICE void multiply_tile(ReaderA a, ReaderB b, uint32_t steps, Emit emit) {
    // The threads form a 16 x 16 grid, in which a warp is 4 x 8. Each owns GROUPS x GROUPS squares of 4 x 4 results.
    constexpr uint32_t SIDE = 16, GROUPS = TILE / PACK / SIDE;
    const uint32_t warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    const uint32_t row = warp / 2 * 4 + lane / 8, column = warp % 2 * 8 + lane % 8;

    SHARED Panel<T, TILE> panels_a[2];
    SHARED Panel<T, TILE> panels_b[2];
    Pack<T> totals[GROUPS * PACK][GROUPS] = {};
    Pack<T> next_a = a.next(), next_b = b.next();

    NO_UNROLL
    for (uint32_t step = 0; step < steps; ++step) {
        auto &panel_a = panels_a[step % 2], &panel_b = panels_b[step % 2];
        a.slot.put(panel_a, next_a);
        b.slot.put(panel_b, next_b);
        sync_block();
        next_a = a.next();
        next_b = b.next();
        UNROLL
        for (uint32_t depth = 0; depth < PANEL_DEPTH<TILE>; ++depth) {
            Pack<T> left[GROUPS], right[GROUPS];
            UNROLL
            for (uint32_t group = 0; group < GROUPS; ++group) {
                left[group] = panel_a[depth][group * SIDE + row];
                right[group] = panel_b[depth][group * SIDE + column];
            }
            UNROLL
            for (uint32_t i = 0; i < GROUPS * PACK; ++i) {
                UNROLL
                for (uint32_t group = 0; group < GROUPS; ++group) {
                    FOR_EACH_LANE(j) totals[i][group].lane[j] += left[i / PACK].lane[i % PACK] * right[group].lane[j];
                }
            }
        }
    }

    UNROLL
    for (uint32_t i = 0; i < GROUPS * PACK; ++i) {
        UNROLL
        for (uint32_t group = 0; group < GROUPS; ++group) {
            emit((i / PACK * SIDE + row) * PACK + i % PACK, (group * SIDE + column) * PACK, totals[i][group]);
        }
    }
}

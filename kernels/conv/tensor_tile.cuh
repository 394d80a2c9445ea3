// What the implicit GEMMs on tensor cores share: a block's place in the result, and how it stores that.
//
// A block is two warpgroups. Each multiplies 64 columns, as A, by 128 rows, as B.
#pragma once

#include "conv/tables.cuh"
#include "platform/warpgroup.cuh"

static_assert(IMPLICIT_GEMM_STEP == PANEL_DEPTH && THREADS == 2 * WARPGROUP_SIZE);

template <Major MAJOR> struct MajorTag {
    static constexpr Major VALUE = MAJOR;
};

// Calls `body` with a tag for the order in which each factor is read. `wgmma` must know those when it is compiled.
template <class Body> DEVICE void with_majors(const ImplicitGemmArgs& args, Body body) {
    const MajorTag<Major::LINES> lines;
    const MajorTag<Major::DEPTH> depth;
    switch (2 * args.factors[0].runs_along_second + args.factors[1].runs_along_second) {
        case 0: body(lines, lines); break;
        case 1: body(lines, depth); break;
        case 2: body(depth, lines); break;
        default: body(depth, depth);
    }
}

// `Stages` holds the panels. The results take its place on their way out.
template <uint32_t ROWS, uint32_t COLUMNS, class Stages> struct TensorTile {
    static_assert(ROWS * COLUMNS == 2 * A_LINES * B_LINES);

    union {
        Stages stages;
        // Lines along whichever side is closer in memory, padded against bank conflicts.
        alignas(16) float results[ROWS * (COLUMNS + VEC_SIZE)];
    };
    SideTable<float, ROWS> rows;
    SideTable<float, COLUMNS> columns;
    DepthTable table;
    // How many of the tile's rows and columns exist.
    uint32_t row_count, column_count;

    static DEVICE uint32_t warpgroup() { return warp_uniform(threadIdx.x / WARPGROUP_SIZE); }
    static DEVICE uint32_t first_row() { return ROWS > B_LINES ? warpgroup() * B_LINES : 0; }
    static DEVICE uint32_t first_column() { return COLUMNS > A_LINES ? warpgroup() * A_LINES : 0; }

    static DEVICE uint32_t start(const ImplicitGemmArgs& args) { return blockIdx.y * args.split_depth; }

    static DEVICE uint32_t steps(const ImplicitGemmArgs& args) {
        return (minimum(count_from(args.depth, start(args)), args.split_depth) + PANEL_DEPTH - 1) / PANEL_DEPTH;
    }

    // Neighbouring blocks work down a band of tiles, so that they share both factors in the L2 cache.
    DEVICE void fill_tables(const ImplicitGemmArgs& args) {
        constexpr uint32_t BAND = 8;
        const uint32_t tiles_down = (args.sides[0].count + ROWS - 1) / ROWS;
        const uint32_t band_tiles = BAND * ((args.sides[1].count + COLUMNS - 1) / COLUMNS);
        const uint32_t band_top = tile_number(args) / band_tiles * BAND, in_band = tile_number(args) % band_tiles;
        const uint32_t height = minimum(tiles_down - band_top, BAND);
        const uint32_t top = (band_top + in_band % height) * ROWS, left = in_band / height * COLUMNS;
        rows.fill(args.sides[0], args.factors[0], top);
        columns.fill(args.sides[1], args.factors[1], left);
        table.fill(args.depth, start(args), 0);
        if (threadIdx.x != 0) return;
        row_count = count_from(args.sides[0], top);
        column_count = count_from(args.sides[1], left);
    }

    // Where a step's entries are in the table of the depth.
    static DEVICE uint32_t slot(uint32_t step) { return step % (DepthTable::SIZE / PANEL_DEPTH) * PANEL_DEPTH; }

    // At the first step of one half of the table, fills the other. A barrier must lie between the last read of its old
    // entries and this, and between this and the first read of the new ones.
    DEVICE void extend_table(const ImplicitGemmArgs& args, uint32_t step, uint32_t steps) {
        constexpr uint32_t HALF = THREADS / PANEL_DEPTH;
        if (step % HALF == 0 && step + HALF < steps) table.fill(args.depth, start(args), (step + HALF) * PANEL_DEPTH);
    }

    // Every thread must have finished with the stages. FORMAT is that of the factors: TF32 stands for FLOAT.
    template <Format FORMAT> DEVICE void store(const ImplicitGemmArgs& args, const Totals& totals) {
        const bool along_columns = args.result.runs_along_second;
        const uint32_t row = first_row(), column = first_column();
        const auto put = [&](uint32_t row_pitch, uint32_t column_pitch) {
            float* const corner = results + (row + b_line(0)) * row_pitch + (column + a_line(0)) * column_pitch;
            UNROLL
            for (uint32_t i = 0; i < Totals::COUNT; ++i) {
                corner[(b_line(i) - b_line(0)) * row_pitch + (a_line(i) - a_line(0)) * column_pitch] = totals.value[i];
            }
        };
        along_columns ? put(COLUMNS + VEC_SIZE, 1) : put(1, ROWS + VEC_SIZE);
        sync_block();
        along_columns ? store_lines<FORMAT>(args, rows, row_count, columns, column_count)
                      : store_lines<FORMAT>(args, columns, column_count, rows, row_count);
    }

  private:
    // A thread stores one vector of some of the lines.
    template <Format FORMAT, uint32_t SLOW, uint32_t FAST>
    DEVICE void store_lines(const ImplicitGemmArgs& args, const SideTable<float, SLOW>& slow, uint32_t slow_count,
                            const SideTable<float, FAST>& fast, uint32_t fast_count) const {
        constexpr uint32_t VECS = FAST / VEC_SIZE;
        const uint32_t first = threadIdx.x % VECS * VEC_SIZE;
        if (first >= fast_count) return;
        const uint32_t valid = minimum<uint32_t>(fast_count - first, VEC_SIZE), lines = minimum(slow_count, SLOW);
        const auto targets = *reinterpret_cast<const Vec<uint32_t>*>(fast.targets + first);
        const auto addends = *reinterpret_cast<const Vec<float>*>(fast.addends + first);
        bool adjacent = valid == VEC_SIZE;
        FOR_EACH_LANE(j) adjacent = adjacent && targets.lane[j] == targets.lane[0] + j;
        const int64_t corner = blockIdx.z * args.result.group_stride + blockIdx.y * args.split_stride;

        const auto store_as = [&](auto narrow) {
            using S = decltype(narrow(0.0f));
            S* const result = pointer<S>(args.result.address, corner);
            NO_UNROLL
            for (uint32_t line = threadIdx.x / VECS; line < lines; line += THREADS / VECS) {
                Vec<float> vec = *reinterpret_cast<const Vec<float>*>(results + line * (FAST + VEC_SIZE) + first);
                const uint32_t target = slow.targets[line];
                const auto at = [&](uint32_t j) { return result + int32_t(target + targets.lane[j]); };
                FOR_EACH_LANE(j) vec.lane[j] += slow.addends[line] + addends.lane[j];
                if (args.relu) FOR_EACH_LANE(j) vec.lane[j] = maximum(vec.lane[j], 0.0f);
                const Vec<S> narrowed = convert_vec<S>(vec, narrow);
                if (adjacent && is_vector(at(0), 1, VEC_SIZE)) {
                    *reinterpret_cast<Vec<S>*>(at(0)) = narrowed;
                } else {
                    FOR_EACH_LANE(j) if (j < valid) *at(j) = narrowed.lane[j];
                }
            }
        };
        if (FORMAT == Format::TF32 || args.result_is_float) return store_as([](float x) { return x; });
        store_as([](float x) { return uint16_t(pack_pair<FORMAT>(x, 0)); });
    }
};

// What the products by warpgroups share: a block's place, its two factors, and how it stores its results.
//
// A block is two warpgroups. Each takes 64 lines of the tile's long side as its A, and all of the short side as its B.
// If the long side has only 64, they divide the inner axis between them instead. Either side may be the rows of C.
#pragma once

#include "gemm/epilogue.cuh"
#include "platform/fragments.cuh"

static_assert(THREADS == 2 * WARPGROUP_SIZE && GEMM_DEPTH % PANEL_DEPTH == 0);

// The rows of A, or the columns of B, that a block multiplies. Offsets in it fit 32 bits.
template <class S> struct Factor {
    const S* corner;
    int32_t line_stride, depth_stride;
    uint32_t lines;

    DEVICE bool runs_along_depth() const { return magnitude(depth_stride) == 1 || line_stride != 1; }
};

template <Major MAJOR> struct MajorTag {
    static constexpr Major VALUE = MAJOR;
};

template <class S, uint32_t LONG_LINES, uint32_t LINES> struct TensorTile {
    static constexpr uint32_t SLICES = 2 * A_LINES / LONG_LINES;
    // The results on their way out, as rows of C. The padding is against bank conflicts.
    using Staging = float[SLICES][LONG_LINES * (LINES + VEC_SIZE)];

    bool has_few_rows;
    Placement place;
    Factor<S> long_side, short_side;

    DEVICE explicit TensorTile(const GemmArgs& args)
        : has_few_rows(LINES < LONG_LINES && args.tile[0] == LINES), place(args) {
        const Factor<S> rows = {element<S>(args.a, place.top, place.start), int32_t(args.a.row_stride),
                                int32_t(args.a.column_stride), place.rows};
        const Factor<S> columns = {element<S>(args.b, place.start, place.left), int32_t(args.b.column_stride),
                                   int32_t(args.b.row_stride), place.columns};
        long_side = has_few_rows ? columns : rows;
        short_side = has_few_rows ? rows : columns;
    }

    static DEVICE uint32_t warpgroup() { return warp_uniform(threadIdx.x / WARPGROUP_SIZE); }

    // Calls `body` with a tag for the order in which each side is read. `wgmma` must know those when it is compiled.
    template <class Body> DEVICE void with_majors(Body body) const {
        const MajorTag<Major::LINES> lines;
        const MajorTag<Major::DEPTH> depth;
        if (long_side.runs_along_depth()) short_side.runs_along_depth() ? body(depth, depth) : body(depth, lines);
        else short_side.runs_along_depth() ? body(lines, depth) : body(lines, lines);
    }

    // `long_line(i)` and `short_line(i)` place a thread's values. All threads must be done with the staging area.
    template <uint32_t COUNT, class LongLine, class ShortLine>
    DEVICE void store(const GemmArgs& args, Staging& staging, const float (&values)[COUNT], LongLine long_line,
                      ShortLine short_line) const {
        const auto put = [&](uint32_t long_pitch, uint32_t short_pitch) {
            float* const slice = staging[SLICES == 1 ? 0 : threadIdx.x / WARPGROUP_SIZE];
            float* const first = slice + long_line(0) * long_pitch + short_line(0) * short_pitch;
            UNROLL
            for (uint32_t i = 0; i < COUNT; ++i) {
                first[(long_line(i) - long_line(0)) * long_pitch + (short_line(i) - short_line(0)) * short_pitch] =
                    values[i];
            }
        };
        has_few_rows ? put(1, LONG_LINES + VEC_SIZE) : put(LINES + VEC_SIZE, 1);

        constexpr uint32_t BATCH = LONG_LINES * LINES < 4 * THREADS * VEC_SIZE ? 2 : 4;
        const uint32_t width = has_few_rows ? LONG_LINES : LINES, row_step = THREADS * VEC_SIZE / width;
        const uint32_t row = threadIdx.x * VEC_SIZE / width, column = threadIdx.x * VEC_SIZE % width;
        const uint32_t count = column < place.columns ? (place.rows + row_step - 1 - row) / row_step : 0;
        Epilogue<BATCH> epilogue(args, place.top + row, place.left + column, row_step, count);
        sync_block();
        uint32_t staged = row * (width + VEC_SIZE) + column;
        NO_UNROLL
        while (!epilogue.is_done()) {
            Vec<float> sums[BATCH];
            UNROLL
            for (Vec<float>& vec : sums) {
                vec = *reinterpret_cast<const Vec<float>*>(staging[0] + staged);
                if constexpr (SLICES == 2) {
                    const Vec<float> other = *reinterpret_cast<const Vec<float>*>(staging[1] + staged);
                    FOR_EACH_LANE(j) vec.lane[j] += other.lane[j];
                }
                staged += row_step * (width + VEC_SIZE);
            }
            epilogue.finish(sums);
        }
    }
};

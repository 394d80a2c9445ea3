// The product of matrices with any strides.
#pragma once

#include "gemm/epilogue.cuh"
#include "gemm/tile.cuh"

template <class Term, class T, class Tile>
DEVICE void accumulate(const GemmArgs& args, const Placement& place, Tile& tile, typename Tile::Stage (&stages)[2]) {
    tile.template accumulate<Term>(
        {element<T>(args.a, place.top, place.start), args.a.row_stride, args.a.column_stride, place.rows, place.depth},
        {element<T>(args.b, place.start, place.left), args.b.column_stride, args.b.row_stride, place.columns,
         place.depth},
        place.depth, stages);
}

// C = alpha A B + beta C, in square tiles of one slice.
template <class T, uint32_t SIDE, class Term = Times> DEVICE void multiply(const GemmArgs& args) {
    constexpr uint32_t GROUPS = SIDE / GEMM_SMALL_TILE;
    using Tile = TileSums<T, SIDE, SIDE, GROUPS, GROUPS, PANEL_STEP<SIDE>>;
    SHARED typename Tile::Stage stages[2];
    const Placement place(args);
    Tile tile;
    accumulate<Term, T>(args, place, tile, stages);

    UNROLL
    for (uint32_t i = 0; i < GROUPS * VEC_SIZE * GROUPS; ++i) {
        const uint32_t row = Tile::row(i / GROUPS), column = Tile::column(i % GROUPS);
        if (row >= place.rows || column >= place.columns) continue;
        Vec<T> sums[1];
        FOR_EACH_LANE(j) sums[0].lane[j] = tile.sums[i / GROUPS][i % GROUPS].lane[Tile::lane(j)];
        PlainEpilogue<T>{args, place.top + row, place.left + column}.finish(sums);
    }
}

// A product of FLOAT factors, with its epilogue. The launch may have smaller tiles.
template <uint32_t ROWS, uint32_t COLUMNS, uint32_t BANDS, uint32_t GROUPS, uint32_t STEP> struct FloatProduct {
    using Tile = TileSums<float, ROWS, COLUMNS, BANDS, GROUPS, STEP>;
    static constexpr uint32_t BAND_ROWS = ROWS / BANDS, ROW_VECS = COLUMNS / VEC_SIZE;

    // The sums leave through shared memory, one band of rows at a time. That is where the slices are added.
    union Shared {
        typename Tile::Stage stages[2];
        Vec<float> band[Tile::SLICES][BAND_ROWS * ROW_VECS];
    };

    // Neighbouring threads write rows that are four apart, which must not share banks.
    static DEVICE uint32_t in_band(uint32_t row, uint32_t column) {
        return row * ROW_VECS + (column / VEC_SIZE ^ (row & VEC_SIZE));
    }

    static DEVICE void multiply(const GemmArgs& args, Shared& shared) {
        const Placement place(args);
        Tile tile;
        accumulate<Times, float>(args, place, tile, shared.stages);
        const auto put = [&](uint32_t band) {
            sync_block();
            UNROLL
            for (uint32_t i = 0; i < VEC_SIZE * GROUPS; ++i) {
                shared.band[Tile::slice()][in_band(Tile::row(i / GROUPS), Tile::column(i % GROUPS))] =
                    tile.sums[band * VEC_SIZE + i / GROUPS][i % GROUPS];
            }
        };
        put(0);

        constexpr uint32_t ROW_STEP = THREADS / ROW_VECS, BATCH = BAND_ROWS > ROW_STEP ? 2 : 1;
        const uint32_t row = threadIdx.x / ROW_VECS, column = threadIdx.x % ROW_VECS * VEC_SIZE;
        const uint32_t count = column < place.columns ? (place.rows + ROW_STEP - 1 - row) / ROW_STEP : 0;
        Epilogue<BATCH> epilogue(args, place.top + row, place.left + column, ROW_STEP, count);
        NO_UNROLL
        for (uint32_t band = 0; band < BANDS && band * BAND_ROWS < place.rows; ++band) {
            UNROLL
            for (uint32_t later = 1; later < BANDS; ++later) {
                if (band == later) put(later);
            }
            sync_block();
            NO_UNROLL
            for (uint32_t first = row; first < BAND_ROWS && !epilogue.is_done(); first += BATCH * ROW_STEP) {
                Vec<float> sums[BATCH];
                UNROLL
                for (uint32_t i = 0; i < BATCH * Tile::SLICES; ++i) {
                    const Vec<float> part = shared.band[i / BATCH][in_band(first + i % BATCH * ROW_STEP, column)];
                    Vec<float>& sum = sums[i % BATCH];
                    FOR_EACH_LANE(j) sum.lane[j] = part.lane[Tile::lane(j)] + (i < BATCH ? -0.0f : sum.lane[j]);
                }
                epilogue.finish(sums);
            }
        }
    }
};

using LargeFloatProduct = FloatProduct<GEMM_LARGE_TILE, GEMM_LARGE_TILE, 2, 2, 8>;

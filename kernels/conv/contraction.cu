// A convolution, or one of its gradients, as a matrix product whose factors are gathered while it runs.
#include "conv/panels.cuh"

namespace {

// Stores 4 x 4 results. The side that is `fast` in memory is stored in vectors where that is possible.
template <class T, class Slow, class Fast, class Get>
DEVICE void store_square(T* result, const Slow& slow, uint32_t slow_first, uint32_t slow_count, const Fast& fast,
                         uint32_t fast_first, uint32_t fast_count, Get get) {
    uint32_t targets[PACK];
    bool adjacent = fast_first + PACK <= fast_count;
    FOR_EACH_LANE(j) {
        targets[j] = fast.targets[fast_first + j];
        adjacent = adjacent && targets[j] == targets[0] + j;
    }
    FOR_EACH_LANE(i) {
        if (slow_first + i >= slow_count) continue;
        const uint32_t line = slow.targets[slow_first + i];
        Pack<T> pack;
        FOR_EACH_LANE(j) pack.lane[j] = get(i, j) + slow.addends[slow_first + i] + fast.addends[fast_first + j];
        T* const first = result + int32_t(line + targets[0]);
        if (adjacent && is_vector(first, 1, PACK)) {
            *reinterpret_cast<Pack<T>*>(first) = pack;
        } else {
            FOR_EACH_LANE(j) if (fast_first + j < fast_count) result[int32_t(line + targets[j])] = pack.lane[j];
        }
    }
}

// A block makes ROWS x COLUMNS results, and each of its threads SQUARES x SQUARES squares of 4 x 4.
template <class T, uint32_t ROWS, uint32_t COLUMNS, uint32_t SQUARES> struct Tile {
    static constexpr uint32_t DEPTH = CONTRACTION_STEP / SQUARES;
    static constexpr uint32_t DOWN = ROWS / PACK / SQUARES, ACROSS = COLUMNS / PACK / SQUARES;
    static_assert(DOWN * ACROSS == THREADS);
    // A warp is close to a square, so that it reads little of both panels.
    static constexpr uint32_t WARP_WIDTH = ACROSS < 8 ? ACROSS : 8, WARPS_ACROSS = ACROSS / WARP_WIDTH;

    using Totals = Pack<T>[SQUARES * PACK][SQUARES];

    TileSide<T, ROWS, DEPTH> rows;
    TileSide<T, COLUMNS, DEPTH> columns;
    DepthTable table;

    // Where one of this thread's squares is, in packs.
    static DEVICE uint32_t row(uint32_t square) {
        const uint32_t warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
        return square * DOWN + warp / WARPS_ACROSS * (WARP_SIZE / WARP_WIDTH) + lane / WARP_WIDTH;
    }

    static DEVICE uint32_t column(uint32_t square) {
        return square * ACROSS + threadIdx.x / WARP_SIZE % WARPS_ACROSS * WARP_WIDTH + threadIdx.x % WARP_WIDTH;
    }

    DEVICE void multiply_panels(uint32_t panel, Totals& totals) const {
        UNROLL
        for (uint32_t depth = 0; depth < DEPTH; ++depth) {
            Pack<T> down[SQUARES], across[SQUARES];
            UNROLL
            for (uint32_t square = 0; square < SQUARES; ++square) {
                down[square] = rows.pack(panel, depth, row(square));
                across[square] = columns.pack(panel, depth, column(square));
            }
            UNROLL
            for (uint32_t i = 0; i < SQUARES * PACK; ++i) {
                const T factor = down[i / PACK].lane[i % PACK];
                UNROLL
                for (uint32_t square = 0; square < SQUARES; ++square) {
                    FOR_EACH_LANE(j) totals[i][square].lane[j] += factor * across[square].lane[j];
                }
            }
        }
    }

    // The next panels are fetched while the current ones are multiplied, so there is one barrier for each step.
    template <bool ROWS_ALONG_DEPTH, bool COLUMNS_ALONG_DEPTH>
    DEVICE void accumulate(const ContractionArgs& args, uint32_t start, Totals& totals) {
        const uint32_t length = minimum(args.depth.count - start, args.split_depth);
        T row_share[ROWS * DEPTH / THREADS], column_share[COLUMNS * DEPTH / THREADS];
        const auto fetch = [&](uint32_t first) {
            const uint32_t slot = first / DEPTH % (DepthTable::SIZE / DEPTH) * DEPTH;
            rows.template fetch<ROWS_ALONG_DEPTH>(args.factors[0], table.offsets[0], table.masks, slot, row_share);
            columns.template fetch<COLUMNS_ALONG_DEPTH>(args.factors[1], table.offsets[1], table.masks, slot,
                                                        column_share);
        };
        fetch(0);
        NO_UNROLL
        for (uint32_t done = 0; done < length; done += DEPTH) {
            const uint32_t panel = done / DEPTH % 2;
            rows.template put<ROWS_ALONG_DEPTH>(panel, row_share);
            columns.template put<COLUMNS_ALONG_DEPTH>(panel, column_share);
            sync_block();
            // The chunk that this replaces was last read before the barrier, and the new one is not read for a while.
            if (done % THREADS == 0 && done + THREADS < length) table.fill(args.depth, start, done + THREADS);
            if (done + DEPTH < length) fetch(done + DEPTH);
            multiply_panels(panel, totals);
        }
    }
};

template <class T, uint32_t ROWS, uint32_t COLUMNS, uint32_t SQUARES>
DEVICE void contract(const ContractionArgs& args) {
    const uint32_t tiles_across = (args.sides[1].count + COLUMNS - 1) / COLUMNS;
    const uint32_t top = blockIdx.x / tiles_across * ROWS, left = blockIdx.x % tiles_across * COLUMNS;
    const uint32_t start = blockIdx.y * args.split_depth;

    SHARED Tile<T, ROWS, COLUMNS, SQUARES> tile;
    tile.rows.fill(args.sides[0], args.factors[0], top);
    tile.columns.fill(args.sides[1], args.factors[1], left);
    tile.table.fill(args.depth, start, 0);
    sync_block();

    Pack<T> totals[SQUARES * PACK][SQUARES] = {};
    // Deciding this inside the loop would add a tenth to its instructions.
    switch (2 * args.factors[0].runs_along_second + args.factors[1].runs_along_second) {
        case 0: tile.template accumulate<false, false>(args, start, totals); break;
        case 1: tile.template accumulate<false, true>(args, start, totals); break;
        case 2: tile.template accumulate<true, false>(args, start, totals); break;
        default: tile.template accumulate<true, true>(args, start, totals);
    }

    const int64_t corner = blockIdx.z * args.result.group_stride + blockIdx.y * args.split_stride;
    T* const result = pointer<T>(args.result.address, corner);
    const uint32_t row_count = args.sides[0].count - top, column_count = args.sides[1].count - left;
    UNROLL
    for (uint32_t square = 0; square < SQUARES * SQUARES; ++square) {
        const uint32_t down = square / SQUARES, across = square % SQUARES;
        const uint32_t first_row = tile.row(down) * PACK, first_column = tile.column(across) * PACK;
        const auto total = [&](uint32_t i, uint32_t j) { return totals[down * PACK + i][across].lane[j]; };
        const auto transposed = [&](uint32_t j, uint32_t i) { return total(i, j); };
        if (args.result.runs_along_second) {
            store_square(result, tile.rows, first_row, row_count, tile.columns, first_column, column_count, total);
        } else {
            store_square(result, tile.columns, first_column, column_count, tile.rows, first_row, row_count, transposed);
        }
    }
}

}  // namespace

COOPERATIVE_KERNEL(contract_128x128_f32, ContractionArgs, THREADS, 2) { contract<float, 128, 128, 2>(args); }
COOPERATIVE_KERNEL(contract_256x64_f32, ContractionArgs, THREADS, 2) { contract<float, 256, 64, 2>(args); }
COOPERATIVE_KERNEL(contract_64x64_f32, ContractionArgs, THREADS, 3) { contract<float, 64, 64, 1>(args); }
COOPERATIVE_KERNEL(contract_256x16_f32, ContractionArgs, THREADS, 2) { contract<float, 256, 16, 1>(args); }
COOPERATIVE_KERNEL(contract_64x64_f64, ContractionArgs, THREADS, 2) { contract<double, 64, 64, 1>(args); }

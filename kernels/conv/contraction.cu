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
template <class T, uint32_t ROWS, uint32_t COLUMNS, uint32_t SQUARES>
DEVICE void contract(const ContractionArgs& args) {
    constexpr uint32_t DEPTH = CONTRACTION_STEP / SQUARES;
    constexpr uint32_t DOWN = ROWS / PACK / SQUARES, ACROSS = COLUMNS / PACK / SQUARES;
    static_assert(DOWN * ACROSS == THREADS);
    // A warp is close to a square, so that it reads little of both panels.
    constexpr uint32_t WARP_WIDTH = ACROSS < 8 ? ACROSS : 8, WARPS_ACROSS = ACROSS / WARP_WIDTH;
    const uint32_t warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    const uint32_t row = warp / WARPS_ACROSS * (WARP_SIZE / WARP_WIDTH) + lane / WARP_WIDTH;
    const uint32_t column = warp % WARPS_ACROSS * WARP_WIDTH + lane % WARP_WIDTH;

    const uint32_t tiles_across = (args.sides[1].count + COLUMNS - 1) / COLUMNS;
    const uint32_t top = blockIdx.x / tiles_across * ROWS, left = blockIdx.x % tiles_across * COLUMNS;
    const uint32_t start = blockIdx.y * args.split_depth, length = minimum(args.depth.count - start, args.split_depth);

    using Rows = TileSide<T, ROWS, DEPTH>;
    using Columns = TileSide<T, COLUMNS, DEPTH>;
    SHARED Rows rows;
    SHARED Columns columns;
    SHARED DepthTable table;
    rows.fill(args.sides[0], top);
    columns.fill(args.sides[1], left);
    table.fill(args.depth, start, 0);
    sync_block();

    T row_share[Rows::SHARE], column_share[Columns::SHARE];
    const auto fetch = [&](uint32_t step) {
        const uint32_t slot = step % (DepthTable::SIZE / DEPTH) * DEPTH;
        rows.fetch(args.factors[0], table.offsets[0], table.masks, slot, row_share);
        columns.fetch(args.factors[1], table.offsets[1], table.masks, slot, column_share);
    };
    fetch(0);

    Pack<T> totals[SQUARES * PACK][SQUARES] = {};
    NO_UNROLL
    for (uint32_t step = 0; step * DEPTH < length; ++step) {
        const uint32_t done = step * DEPTH;
        rows.put(args.factors[0], step % 2, row_share);
        columns.put(args.factors[1], step % 2, column_share);
        sync_block();
        // The chunk that this replaces was last read before the barrier, and the new one is first read many steps on.
        if (done % THREADS == 0 && done + THREADS < length) table.fill(args.depth, start, done + THREADS);
        if (done + DEPTH < length) fetch(step + 1);
        UNROLL
        for (uint32_t depth = 0; depth < DEPTH; ++depth) {
            Pack<T> down[SQUARES], across[SQUARES];
            UNROLL
            for (uint32_t square = 0; square < SQUARES; ++square) {
                down[square] = rows.panels[step % 2][depth][square * DOWN + row];
                across[square] = columns.panels[step % 2][depth][square * ACROSS + column];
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

    const int64_t corner = blockIdx.z * args.result.group_stride + blockIdx.y * args.split_stride;
    T* const result = pointer<T>(args.result.address, corner);
    const uint32_t row_count = args.sides[0].count - top, column_count = args.sides[1].count - left;
    UNROLL
    for (uint32_t square = 0; square < SQUARES * SQUARES; ++square) {
        const uint32_t down = square / SQUARES, across = square % SQUARES;
        const uint32_t first_row = (down * DOWN + row) * PACK, first_column = (across * ACROSS + column) * PACK;
        const auto total = [&](uint32_t i, uint32_t j) { return totals[down * PACK + i][across].lane[j]; };
        const auto transposed = [&](uint32_t j, uint32_t i) { return total(i, j); };
        if (args.result.runs_along_second) {
            store_square(result, rows, first_row, row_count, columns, first_column, column_count, total);
        } else {
            store_square(result, columns, first_column, column_count, rows, first_row, row_count, transposed);
        }
    }
}

}  // namespace

COOPERATIVE_KERNEL(contract_128x128_f32, ContractionArgs, THREADS, 2) { contract<float, 128, 128, 2>(args); }
COOPERATIVE_KERNEL(contract_256x64_f32, ContractionArgs, THREADS, 2) { contract<float, 256, 64, 2>(args); }
COOPERATIVE_KERNEL(contract_64x64_f32, ContractionArgs, THREADS, 3) { contract<float, 64, 64, 1>(args); }
COOPERATIVE_KERNEL(contract_256x16_f32, ContractionArgs, THREADS, 2) { contract<float, 256, 16, 1>(args); }
COOPERATIVE_KERNEL(contract_64x64_f64, ContractionArgs, THREADS, 2) { contract<double, 64, 64, 1>(args); }

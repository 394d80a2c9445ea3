// A convolution, or one of its gradients, as a matrix product whose factors are gathered while it runs.
#include "conv/multipliers.cuh"

namespace {

// Stores 4 x 4 results. The side that is `fast` in memory is stored in vectors where that is possible.
template <class T, class Slow, class Fast, class Get>
DEVICE void store_square(T* result, const Slow& slow, uint32_t slow_first, uint32_t slow_count, const Fast& fast,
                         uint32_t fast_first, uint32_t fast_count, bool relu, Get get) {
    uint32_t targets[VEC_SIZE];
    bool adjacent = fast_first + VEC_SIZE <= fast_count;
    FOR_EACH_LANE(j) {
        targets[j] = fast.targets[fast_first + j];
        adjacent = adjacent && targets[j] == targets[0] + j;
    }
    FOR_EACH_LANE(i) {
        if (slow_first + i >= slow_count) continue;
        const uint32_t line = slow.targets[slow_first + i];
        Vec<T> vec;
        FOR_EACH_LANE(j) vec.lane[j] = get(i, j) + slow.addends[slow_first + i] + fast.addends[fast_first + j];
        if (relu) FOR_EACH_LANE(j) vec.lane[j] = maximum(vec.lane[j], T(0));
        T* const first = result + int32_t(line + targets[0]);
        if (adjacent && is_vector(first, 1, VEC_SIZE)) {
            *reinterpret_cast<Vec<T>*>(first) = vec;
        } else {
            FOR_EACH_LANE(j) if (fast_first + j < fast_count) result[int32_t(line + targets[j])] = vec.lane[j];
        }
    }
}

template <class Multiplier> struct Tile {
    using T = typename Multiplier::Number;
    using Totals = typename Multiplier::Totals;
    static constexpr uint32_t DEPTH = Multiplier::DEPTH;

    typename Multiplier::Rows rows;
    typename Multiplier::Columns columns;
    DepthTable table;

    // The next panels are fetched while the current ones are multiplied, so there is one barrier for each step.
    template <bool ROWS_ALONG_DEPTH, bool COLUMNS_ALONG_DEPTH>
    DEVICE void accumulate(const ImplicitGemmArgs& args, uint32_t start, Totals& totals) {
        const uint32_t length = minimum(count_from(args.depth, start), args.split_depth);
        T row_share[Multiplier::Rows::SHARE], column_share[Multiplier::Columns::SHARE];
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
            UNROLL
            for (T& value : row_share) value = Multiplier::rounded(value);
            UNROLL
            for (T& value : column_share) value = Multiplier::rounded(value);
            rows.template put<ROWS_ALONG_DEPTH>(panel, row_share);
            columns.template put<COLUMNS_ALONG_DEPTH>(panel, column_share);
            sync_block();
            // The chunk that this replaces was last read before the barrier, and the new one is not read for a while.
            if (done % THREADS == 0 && done + THREADS < length) table.fill(args.depth, start, done + THREADS);
            if (done + DEPTH < length) fetch(done + DEPTH);
            Multiplier::multiply(rows, columns, panel, totals);
        }
    }
};

template <class Multiplier> DEVICE void implicit_gemm(const ImplicitGemmArgs& args) {
    using T = typename Multiplier::Number;
    constexpr uint32_t ROWS = Multiplier::Rows::SIZE, COLUMNS = Multiplier::Columns::SIZE;
    constexpr uint32_t SQUARES = Multiplier::SQUARES;
    if (args.only_if != 0 && *pointer<uint32_t>(args.only_if) == 0) return;
    const uint32_t tiles_across = (args.sides[1].count + COLUMNS - 1) / COLUMNS;
    const uint32_t top = tile_number(args) / tiles_across * ROWS, left = tile_number(args) % tiles_across * COLUMNS;
    const uint32_t start = blockIdx.y * args.split_depth;

    SHARED Tile<Multiplier> tile;
    tile.rows.fill(args.sides[0], args.factors[0], top);
    tile.columns.fill(args.sides[1], args.factors[1], left);
    tile.table.fill(args.depth, start, 0);
    sync_block();

    typename Multiplier::Totals totals = {};
    // Deciding this inside the loop would add a tenth to its instructions.
    switch (2 * args.factors[0].runs_along_second + args.factors[1].runs_along_second) {
        case 0: tile.template accumulate<false, false>(args, start, totals); break;
        case 1: tile.template accumulate<false, true>(args, start, totals); break;
        case 2: tile.template accumulate<true, false>(args, start, totals); break;
        default: tile.template accumulate<true, true>(args, start, totals);
    }

    const int64_t corner = blockIdx.z * args.result.group_stride + blockIdx.y * args.split_stride;
    T* const result = pointer<T>(args.result.address, corner);
    const uint32_t row_count = count_from(args.sides[0], top), column_count = count_from(args.sides[1], left);
    UNROLL
    for (uint32_t square = 0; square < SQUARES * SQUARES; ++square) {
        const uint32_t down = square / SQUARES, across = square % SQUARES;
        const uint32_t first_row = Multiplier::row(down) * VEC_SIZE;
        const uint32_t first_column = Multiplier::column(across) * VEC_SIZE;
        const auto total = [&](uint32_t i, uint32_t j) { return totals[down * VEC_SIZE + i][across].lane[j]; };
        const auto transposed = [&](uint32_t j, uint32_t i) { return total(i, j); };
        if (args.result.runs_along_second) {
            store_square(result, tile.rows, first_row, row_count, tile.columns, first_column, column_count, args.relu,
                         total);
        } else {
            store_square(result, tile.columns, first_column, column_count, tile.rows, first_row, row_count, args.relu,
                         transposed);
        }
    }
}

}  // namespace

#define PLAIN_KERNEL(name, blocks, ...) \
    COOPERATIVE_KERNEL(name, ImplicitGemmArgs, THREADS, blocks) { implicit_gemm<PlainMultiplier<__VA_ARGS__>>(args); }
#define TENSOR_KERNEL(name, ...)                                                            \
    COOPERATIVE_KERNEL(name, ImplicitGemmArgs, THREADS, 2) {                                \
        require_tensor_cores();                                                             \
        if constexpr (HAS_TENSOR_CORES) implicit_gemm<TensorMultiplier<__VA_ARGS__>>(args); \
    }

PLAIN_KERNEL(implicit_gemm_128x128_f32, 2, float, 128, 128, 2)
PLAIN_KERNEL(implicit_gemm_256x64_f32, 2, float, 256, 64, 2)
PLAIN_KERNEL(implicit_gemm_64x64_f32, 3, float, 64, 64, 1)
PLAIN_KERNEL(implicit_gemm_256x16_f32, 2, float, 256, 16, 1)
PLAIN_KERNEL(implicit_gemm_64x64_f64, 2, double, 64, 64, 1)
TENSOR_KERNEL(implicit_gemm_128x128_tf32, 128, 128, 16)
TENSOR_KERNEL(implicit_gemm_256x64_tf32, 256, 64, 8)

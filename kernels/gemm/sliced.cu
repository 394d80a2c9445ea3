// A product that is too small or too thin for larger tiles, as in a recurrent layer's step or a dense layer at batch 1.
//
// Its time is the latency of its loads, so each block divides the inner axis among its threads, and the host makes
// tiles as small as it takes to fill the GPU. A tile is 1, 2, 4, 8 or 16 squares of 4 x 4. A thread multiplies squares
// of A and B straight from memory. The slices are then added in a fixed order.
#include "gemm/epilogue.cuh"

#include "abi/gemm_sliced.h"

constexpr uint32_t SQUARE = VEC_SIZE * VEC_SIZE;

// Four rows of A or four columns of B. Those beyond the edge repeat the last, and their results are not stored.
template <class T> struct Strip {
    const T* first;
    int64_t line_stride, depth_stride;
    uint32_t last;
    // Whether it can be loaded in vectors, and whether those run across its lines.
    bool has_vectors, is_transposed;

    DEVICE Strip(const T* corner, int64_t line_stride, int64_t depth_stride, uint32_t lines, uint32_t start)
        : line_stride(line_stride), depth_stride(depth_stride) {
        if (start >= lines) start = 0;
        first = corner + start * line_stride;
        last = minimum<uint32_t>(lines - start, VEC_SIZE) - 1;
        is_transposed = depth_stride != 1 && depth_stride % VEC_SIZE == 0 && is_vector(first, line_stride, last + 1);
        const bool are_lines_aligned = last == 0 || line_stride % VEC_SIZE == 0;
        has_vectors = is_transposed || (is_vector(first, depth_stride, VEC_SIZE) && are_lines_aligned);
    }

    // With zeros from `valid` on along the depth. Nothing here waits for a load.
    DEVICE void load(int32_t depth, int32_t valid, Vec<T> (&square)[VEC_SIZE]) const {
        const T* const corner = first + depth * depth_stride;
        const int64_t outer = is_transposed ? depth_stride : line_stride;
        FOR_EACH_LANE(i) square[i] = {};
        if (has_vectors && (is_transposed || valid >= int32_t(VEC_SIZE))) {
            FOR_EACH_LANE(i) {
                const T* const vec = corner + minimum(i, last) * outer;
                if (int32_t(i) < valid) square[i] = *reinterpret_cast<const Vec<T>*>(vec);
            }
        } else if (valid > 0) {
            FOR_EACH_LANE(i) FOR_EACH_LANE(j) {
                if (int32_t(j) < valid) square[i].lane[j] = corner[minimum(i, last) * line_stride + j * depth_stride];
            }
        }
    }

    DEVICE T at(const Vec<T> (&square)[VEC_SIZE], uint32_t line, uint32_t depth) const {
        return is_transposed ? square[depth].lane[line] : square[line].lane[depth];
    }
};

template <class T> DEVICE void multiply(const GemmArgs& args) {
    constexpr int32_t BATCH = GEMM_SLICED_BATCH_BYTES / (SQUARE * sizeof(T));
    const Placement tile(args);
    // These are powers of two.
    const uint32_t width = args.tile[1], results = args.tile[0] * width, squares = results / SQUARE;
    const uint32_t width_shift = 31 - leading_zeros(width), results_shift = 31 - leading_zeros(results);
    const uint32_t corner = (threadIdx.x & (squares - 1)) * VEC_SIZE, slice = threadIdx.x * SQUARE >> results_shift;
    const Strip<T> a(element<T>(args.a, tile.top, tile.start), args.a.row_stride, args.a.column_stride, tile.rows,
                     (corner >> width_shift) * VEC_SIZE);
    const Strip<T> b(element<T>(args.b, tile.start, tile.left), args.b.column_stride, args.b.row_stride, tile.columns,
                     corner & (width - 1));

    const int32_t step = THREADS * SQUARE * VEC_SIZE >> results_shift;
    T totals[SQUARE] = {};
    NO_UNROLL
    for (int32_t depth = slice * VEC_SIZE; depth < tile.depth; depth += BATCH * step) {
        Vec<T> left[BATCH][VEC_SIZE], right[BATCH][VEC_SIZE];
        UNROLL
        for (int32_t part = 0; part < BATCH; ++part) {
            const int32_t at = depth + part * step;
            a.load(at, tile.depth - at, left[part]);
            b.load(at, tile.depth - at, right[part]);
        }
        UNROLL
        for (int32_t part = 0; part < BATCH; ++part) {
            FOR_EACH_LANE(d) FOR_EACH_LANE(i) FOR_EACH_LANE(j) {
                totals[i * VEC_SIZE + j] += a.at(left[part], i, d) * b.at(right[part], j, d);
            }
        }
    }

    // The padding spreads the elements of a square over the banks.
    SHARED T partials[SQUARE][THREADS + 4];
    UNROLL
    for (uint32_t i = 0; i < SQUARE; ++i) partials[i][threadIdx.x] = totals[i];
    const uint32_t row = (threadIdx.x & (results - 1)) >> width_shift, column = threadIdx.x & (width - 1);
    const bool stores = threadIdx.x < results && column % VEC_SIZE == 0 && row < tile.rows && column < tile.columns;
    auto epilogue = [&] {
        if constexpr (IS_SAME<T, float>) return Epilogue<1>(args, tile.top + row, tile.left + column, 0, stores);
        else return PlainEpilogue<T>{args, tile.top + row, tile.left + column};
    }();
    sync_block();

    // Each thread adds a group of 16 slices of one result, and then one thread adds all groups of four results.
    const uint32_t group = threadIdx.x >> results_shift, square = (row / VEC_SIZE * width + column) / VEC_SIZE;
    const T* const parts = partials[row % VEC_SIZE * VEC_SIZE + column % VEC_SIZE] + group * results + square;
    T sum = 0;
    UNROLL
    for (uint32_t i = 0; i < SQUARE; ++i) sum += parts[i * squares];
    SHARED T sums[THREADS];
    sums[threadIdx.x] = sum;
    sync_block();
    if (!stores) return;
    Vec<T> total[1] = {};
    for (uint32_t first = threadIdx.x; first < THREADS; first += results) {
        const Vec<T> part = *reinterpret_cast<const Vec<T>*>(sums + first);
        FOR_EACH_LANE(j) total[0].lane[j] += part.lane[j];
    }
    epilogue.finish(total);
}

COOPERATIVE_KERNEL(gemm_sliced_f32, GemmArgs, THREADS, 2) { multiply<float>(args); }
COOPERATIVE_KERNEL(gemm_sliced_f64, GemmArgs, THREADS, 2) { multiply<double>(args); }

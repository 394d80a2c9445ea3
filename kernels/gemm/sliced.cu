// A small product with a long inner axis, as in a recurrent layer's step or a dense layer at batch 1.
//
// Its time is the latency of its loads, so tiles are small and each block divides the inner axis among its threads.
// A thread multiplies 4 x 4 squares of A and B straight from memory. The slices are then added in a fixed order.
#include "gemm/epilogue.cuh"

#include "abi/gemm_sliced.h"

constexpr uint32_t SQUARE = VEC_SIZE * VEC_SIZE;

// Along which axis of a factor whole vectors can be loaded.
enum class Vectors { AlongDepth, AlongOuter, None };

// Four rows of A or four columns of B. Those beyond the edge repeat the last, and their results are not stored.
struct Strip {
    const float* first;
    int64_t outer_stride, depth_stride;
    uint32_t last;
    Vectors vectors;

    // `vectors` is the same for all threads of a block.
    DEVICE Strip(const float* corner, int64_t outer, int64_t depth, int64_t size, uint32_t start, int32_t depth_size)
        : outer_stride(outer), depth_stride(depth) {
        if (start >= size) start = 0;
        first = corner + start * outer;
        last = uint32_t(minimum<int64_t>(size - start, VEC_SIZE)) - 1;
        const bool is_whole = depth_size % VEC_SIZE == 0 && is_vector(corner, 1, VEC_SIZE);
        vectors = !is_whole                                                       ? Vectors::None
                  : depth == 1 && (outer % VEC_SIZE == 0 || size == 1)            ? Vectors::AlongDepth
                  : outer == 1 && depth % VEC_SIZE == 0 && size % VEC_SIZE == 0 ? Vectors::AlongOuter
                                                                                  : Vectors::None;
    }

    // square[outer][depth], with zeros from `valid` on along the depth.
    template <Vectors V> DEVICE void load(int32_t depth, int32_t valid, float (&square)[VEC_SIZE][VEC_SIZE]) const {
        FOR_EACH_LANE(i) {
            if constexpr (V == Vectors::AlongOuter) {
                const Vec<float> vec = *reinterpret_cast<const Vec<float>*>(first + (depth + i) * depth_stride);
                FOR_EACH_LANE(j) square[j][i] = vec.lane[j];
            } else if constexpr (V == Vectors::AlongDepth) {
                const Vec<float> vec =
                    *reinterpret_cast<const Vec<float>*>(first + minimum(i, last) * outer_stride + depth);
                FOR_EACH_LANE(j) square[i][j] = vec.lane[j];
            } else {
                const float* const line = first + minimum(i, last) * outer_stride;
                FOR_EACH_LANE(j) square[i][j] = int32_t(j) < valid ? line[(depth + j) * depth_stride] : 0.0f;
            }
        }
    }
};

template <Vectors A, Vectors B>
DEVICE void accumulate(const Strip& a, const Strip& b, int32_t start, int32_t end, int32_t step, float* totals) {
    // Several steps' loads are in flight together. Single elements take too many registers for that.
    constexpr int32_t BATCH = A == Vectors::None ? 1 : 2;
    NO_UNROLL
    for (int32_t depth = start; depth < end; depth += BATCH * step) {
        float left[BATCH][VEC_SIZE][VEC_SIZE], right[BATCH][VEC_SIZE][VEC_SIZE];
        UNROLL
        for (int32_t part = 0; part < BATCH; ++part) {
            const int32_t at = depth + part * step < end ? depth + part * step : depth;
            a.load<A>(at, end - at, left[part]);
            b.load<B>(at, end - at, right[part]);
        }
        UNROLL
        for (int32_t part = 0; part < BATCH; ++part) {
            if (depth + part * step >= end) break;
            FOR_EACH_LANE(d) FOR_EACH_LANE(i) FOR_EACH_LANE(j) {
                totals[i * VEC_SIZE + j] += left[part][i][d] * right[part][j][d];
            }
        }
    }
}

COOPERATIVE_KERNEL(gemm_sliced_f32, GemmArgs, THREADS, 2) {
    constexpr uint32_t SIDE = GEMM_SLICED_TILE / VEC_SIZE;
    const Placement tile(args, GEMM_SLICED_TILE, GEMM_SLICED_TILE, 8);
    // A thin result leaves more threads for the inner axis.
    const uint32_t rows = args.m <= VEC_SIZE ? 1 : SIDE, columns = args.n <= VEC_SIZE && rows > 1 ? 1 : SIDE;
    const uint32_t squares = rows * columns, square = threadIdx.x % squares, slice = threadIdx.x / squares;

    const Strip a(element<float>(args.a, tile.top, tile.start), args.a.row_stride, args.a.column_stride,
                  args.m - tile.top, square / columns * VEC_SIZE, tile.depth);
    const Strip b(element<float>(args.b, tile.start, tile.left), args.b.column_stride, args.b.row_stride,
                  args.n - tile.left, square % columns * VEC_SIZE, tile.depth);
    const int32_t start = slice * VEC_SIZE, step = THREADS / squares * VEC_SIZE;
    constexpr Vectors DEPTH = Vectors::AlongDepth, OUTER = Vectors::AlongOuter, NONE = Vectors::None;
    float totals[SQUARE] = {};
    if (a.vectors == NONE || b.vectors == NONE) accumulate<NONE, NONE>(a, b, start, tile.depth, step, totals);
    else if (a.vectors == DEPTH && b.vectors == DEPTH) accumulate<DEPTH, DEPTH>(a, b, start, tile.depth, step, totals);
    else if (a.vectors == DEPTH) accumulate<DEPTH, OUTER>(a, b, start, tile.depth, step, totals);
    else if (b.vectors == DEPTH) accumulate<OUTER, DEPTH>(a, b, start, tile.depth, step, totals);
    else accumulate<OUTER, OUTER>(a, b, start, tile.depth, step, totals);

    // The padding spreads the elements of a square over the banks.
    SHARED float partials[SQUARE][THREADS + 4];
    UNROLL
    for (uint32_t i = 0; i < SQUARE; ++i) partials[i][threadIdx.x] = totals[i];
    sync_block();

    const uint32_t row = threadIdx.x / (columns * VEC_SIZE), column = threadIdx.x % (columns * VEC_SIZE);
    const bool stores = column % VEC_SIZE == 0 && row < tile.rows && column < tile.columns;
    Epilogue<1> epilogue(args, tile.top + row, tile.left + column, 0, stores);
    const float* const parts = partials[row % VEC_SIZE * VEC_SIZE + column % VEC_SIZE];
    SHARED float sums[THREADS];
    if (row < rows * VEC_SIZE) {
        float total = 0;
        for (uint32_t thread = row / VEC_SIZE * columns + column / VEC_SIZE; thread < THREADS; thread += squares) {
            total += parts[thread];
        }
        sums[threadIdx.x] = total;
    }
    sync_block();
    if (epilogue.is_done()) return;
    Vec<float> results[] = {*reinterpret_cast<const Vec<float>*>(sums + threadIdx.x)};
    epilogue.finish(results);
}

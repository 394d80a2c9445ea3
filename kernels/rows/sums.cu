// Sums down the columns of a matrix, as for a bias's gradient. Blocks sum parts, and a second launch adds those.
#include "rows/vecs.cuh"

namespace {

// LANES neighbouring threads go across the block's columns, and the rest down. `visit` gives the vectors of a span.
template <uint32_t LANES, class Visit>
DEVICE Floats sum_down(uint32_t rows, uint32_t width, uint32_t part, uint32_t parts, Visit visit) {
    constexpr uint32_t DOWN = THREADS / LANES;
    const uint32_t column = (blockIdx.x * LANES + threadIdx.x % LANES) * VEC_SIZE;
    Floats sum = {};
    for (uint32_t row = part * DOWN * ROW_VECS + threadIdx.x / LANES; row < rows && column < width;
         row += parts * DOWN * ROW_VECS) {
        Vecs vecs;
        visit(Span{row, column, DOWN, 0, count_below(rows, row, DOWN)}, vecs);
        FOR_EACH_VEC(i) sum = sum + vecs[i];
    }
    return group_sum(sum, DOWN, LANES);
}

// The block's first threads each write their vector.
template <uint32_t LANES> DEVICE void write_row(const Rows& target, uint32_t row, uint32_t width, const Floats& sum) {
    const uint32_t column = (blockIdx.x * LANES + threadIdx.x) * VEC_SIZE;
    if (threadIdx.x < LANES && column < width) Span{row, column, 0, 0, 1}.store(target, {sum});
}

}  // namespace

COOPERATIVE_KERNEL(column_sums, ColumnSumsArgs, THREADS, 4) {
    constexpr uint32_t LANES = SUMMED_COLUMNS / VEC_SIZE;
    const Floats sum = sum_down<LANES>(args.rows, args.width, blockIdx.y, gridDim.y, [&](const Span& span, Vecs& x) {
        span.load(x, args.x);
        if (args.gate.array.address == 0) return;
        Vecs gate;
        span.load(gate, args.gate);
        FOR_EACH_VEC(i) {
            FOR_EACH_LANE(j) x[i].lane[j] = gate[i].lane[j] > 0 ? x[i].lane[j] : 0;
        }
        span.store(args.gated, x);
    });
    write_row<LANES>({{args.partials, 0, Type::F32}, args.width}, blockIdx.y, args.width, sum);
}

COOPERATIVE_KERNEL(column_totals, ColumnTotalsArgs, THREADS, 4) {
    constexpr uint32_t LANES = TOTALLED_COLUMNS / VEC_SIZE;
    if (args.totals[blockIdx.y].array.address == 0) return;
    const uint64_t first = args.partials + uint64_t(blockIdx.y) * args.parts * args.width * sizeof(float);
    const Rows partials = {{first, 0, Type::F32}, args.width};
    const Floats sum =
        sum_down<LANES>(args.parts, args.width, 0, 1, [&](const Span& span, Vecs& x) { span.read(x, partials); });
    write_row<LANES>(args.totals[blockIdx.y], 0, args.width, sum);
}

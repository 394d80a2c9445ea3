// Layer normalisation of rows that fit in registers, and all its gradients. Each element is read once.
#include "rows/vecs.cuh"

namespace {

// A thread's part of one row, less the row's mean.
struct Row {
    const RowNormArgs& args;
    Span span;
    Vecs centred;

    static DEVICE Span span_of(const RowNormArgs& args, uint32_t row) {
        const uint32_t column = (threadIdx.x & (args.lanes - 1)) * VEC_SIZE, across = args.lanes * VEC_SIZE;
        return {row, column, 0, across, row < args.rows ? count_below(args.width, column, across) : 0};
    }

    DEVICE Row(const RowNormArgs& args, const Span& span) : args(args), span(span) {
        span.load(centred, args.x);
        // Measured from one of its elements, a constant row has exactly its mean and no deviation.
        const float pivot = span.count > 0 ? load<float>(args.x.array, span.row * args.x.pitch) : 0;
        float sum = 0;
        for_each([&](uint32_t i, uint32_t j) { sum += centred[i].lane[j] - pivot; });
        const float mean = pivot + group_sum(sum, args.lanes, 1) / args.width;
        for_each([&](uint32_t i, uint32_t j) { centred[i].lane[j] -= mean; });
    }

    template <class Visit> DEVICE void for_each(Visit visit) const {
        FOR_EACH_VEC(i) {
            if (i < span.count) {
                FOR_EACH_LANE(j) visit(i, j);
            }
        }
    }

    DEVICE float squares() const {
        float sum = 0;
        for_each([&](uint32_t i, uint32_t j) { sum += square(centred[i].lane[j]); });
        return sum;
    }

    DEVICE float scale(float all_squares) const { return 1 / sqrt(all_squares / args.width + fmax(args.epsilon, 0.f)); }

    // ND4J adds no epsilon. Instead it gives zero for NaN, which is what a row with no deviation comes to.
    DEVICE float or_zero(float x) const { return args.epsilon < 0 && is_nan(x) ? 0 : x; }

    DEVICE void write(const Vecs& values) const {
        NO_UNROLL
        for (const Rows& result : args.results) span.store(result, values);
    }
};

struct Moments {
    float squares, gradients, products;

    DEVICE Moments operator+(const Moments& other) const {
        return {squares + other.squares, gradients + other.gradients, products + other.products};
    }
};

// Adds the sums of the block's rows in a fixed order.
DEVICE void write_partials(const RowNormArgs& args, uint32_t which, const Vecs& sums) {
    SHARED Floats shared[ROW_VECS][THREADS];
    FOR_EACH_VEC(i) shared[i][threadIdx.x] = sums[i];
    sync_block();
    const int64_t first = int64_t(which * gridDim.x + blockIdx.x) * args.width / VEC_SIZE;
    for (uint32_t vec = threadIdx.x; vec < args.width / VEC_SIZE; vec += THREADS) {
        Floats total = {};
        for (uint32_t thread = vec % args.lanes; thread < THREADS; thread += args.lanes) {
            total = total + shared[vec / args.lanes][thread];
        }
        *pointer<Floats>(args.partials, first + vec) = total;
    }
    sync_block();
}

}  // namespace

COOPERATIVE_KERNEL(row_norm, RowNormArgs, THREADS, 3) {
    const Span span = Row::span_of(args, blockIdx.x * (THREADS / args.lanes) + threadIdx.x / args.lanes);
    Vecs gain, y;
    span.load(gain, args.gain, 1);
    span.load(y, args.other);
    const Row row(args, span);
    const float scale = row.scale(group_sum(row.squares(), args.lanes, 1));
    row.for_each([&](uint32_t i, uint32_t j) {
        y[i].lane[j] += row.or_zero(row.centred[i].lane[j] * scale) * gain[i].lane[j];
    });
    row.write(y);
}

// With y the standardized x and g its gradient, that of x is (g - mean(g) - y mean(g y)) / deviation.
COOPERATIVE_KERNEL(row_norm_gradients, RowNormArgs, THREADS, 2) {
    const uint32_t abreast = THREADS / args.lanes;
    Vecs gain, of_gain = {}, of_bias = {}, of_x = {};
    Row::span_of(args, 0).load(gain, args.gain, 1);
    for (uint32_t top = blockIdx.x * abreast; top < args.rows; top += gridDim.x * abreast) {
        const Span span = Row::span_of(args, top + threadIdx.x / args.lanes);
        Vecs gradient;
        span.load(gradient, args.other);
        const Row row(args, span);
        Moments own = {row.squares(), 0, 0};
        row.for_each([&](uint32_t i, uint32_t j) {
            own.gradients += gradient[i].lane[j] * gain[i].lane[j];
            own.products += gradient[i].lane[j] * gain[i].lane[j] * row.centred[i].lane[j];
        });
        const Moments all = group_sum(own, args.lanes, 1);
        const float scale = row.scale(all.squares);
        const float mean = all.gradients / args.width, weighted_mean = all.products * scale / args.width;
        row.for_each([&](uint32_t i, uint32_t j) {
            float& g = gradient[i].lane[j];
            const float y = row.centred[i].lane[j] * scale;
            of_gain[i].lane[j] += g * row.or_zero(y);
            of_bias[i].lane[j] += g;
            g = row.or_zero((g * gain[i].lane[j] - mean - y * weighted_mean) * scale);
            of_x[i].lane[j] += g;
        });
        row.write(gradient);
    }
    if (args.partials == 0) return;
    write_partials(args, 0, of_gain);
    write_partials(args, 1, of_bias);
    write_partials(args, 2, of_x);
}

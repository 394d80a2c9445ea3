// Batch normalisation of 16-bit images with their channels last, which are matrices with a row for each pixel.
//
// A block has a run of rows, and `lanes` of its threads share each octet of channels. The general kernels merge the
// blocks' summaries.
#include "batch_norm/channels.cuh"
#include "common/octets.cuh"

namespace {

// Loads that a thread has in flight, for each input.
constexpr uint32_t AT_ONCE = 4;

struct Rows {
    // The octets of a block, and the first channel of the block and of the thread.
    uint32_t width, left, channel;
    int64_t top, bottom;

    DEVICE explicit Rows(const BatchNormArgs& args) {
        width = THREADS / args.lanes;
        left = blockIdx.x * width * OCTET;
        // Threads past the last channel read the last octet again, and write nothing.
        channel = minimum(left + threadIdx.x % width * OCTET, args.channels.count - OCTET);
        const int64_t rows = int64_t(args.count), per_block = (rows + gridDim.y - 1) / gridDim.y;
        top = blockIdx.y * per_block;
        bottom = minimum(top + per_block, rows);
    }

    // Calls `visit(offset, x, gradient)` for each of the thread's rows. Without `WITH_GRADIENT`, that is x again.
    template <bool WITH_GRADIENT, class Visit> DEVICE void for_each(const BatchNormArgs& args, Visit visit) const {
        if (left + threadIdx.x % width * OCTET >= args.channels.count) return;
        const int64_t pitch = args.channels.count, step = args.lanes * pitch, end = bottom * pitch;
        NO_UNROLL
        for (int64_t first = (top + threadIdx.x / width) * pitch + channel; first < end; first += AT_ONCE * step) {
            Words xs[AT_ONCE], gradients[AT_ONCE];
            UNROLL
            for (uint32_t i = 0; i < AT_ONCE; ++i) {
                const int64_t offset = first + i * step < end ? first + i * step : first;
                xs[i] = words_at(args.input.address, offset);
                gradients[i] = WITH_GRADIENT ? words_at(args.gradient.address, offset) : xs[i];
            }
            UNROLL
            for (uint32_t i = 0; i < AT_ONCE; ++i) {
                if (first + i * step >= end) break;
                visit(first + i * step, widen(xs[i], args.input.dtype), widen(gradients[i], args.input.dtype));
            }
        }
    }

    // Adds up the lanes' sums, and has `finish(channel, totals)` turn a channel's into its summary.
    template <size_t N, class Finish>
    DEVICE void publish(const BatchNormArgs& args, const Octet (&sums)[N], Finish finish) const {
        SHARED Octet shared[N][THREADS];
        UNROLL
        for (uint32_t n = 0; n < N; ++n) shared[n][threadIdx.x] = sums[n];
        sync_block();
        const uint32_t own = left + threadIdx.x;
        if (threadIdx.x >= width * OCTET || own >= args.channels.count) return;
        float totals[SUMMARY_SIZE] = {};
        for (uint32_t thread = threadIdx.x / OCTET; thread < THREADS; thread += width) {
            UNROLL
            for (uint32_t n = 0; n < N; ++n) totals[n] += shared[n][thread].lane[threadIdx.x % OCTET];
        }
        finish(own, totals);
        float* const summary = pointer<float>(args.partials, (int64_t(own) * args.splits + blockIdx.y) * SUMMARY_SIZE);
        UNROLL
        for (uint32_t n = 0; n < SUMMARY_SIZE; ++n) summary[n] = totals[n];
    }
};

// Distances from the block's first row are small enough to be squared without losing the variance.
DEVICE void moments(const BatchNormArgs& args) {
    const Rows rows(args);
    const int64_t first_row = rows.top * args.channels.count;
    const Octet origin = load_octet(args.input, first_row + rows.channel);
    Octet sums[2] = {};
    rows.for_each<false>(args, [&](int64_t, const Octet& x, const Octet&) {
        FOR_EACH_OF_OCTET(j) {
            const float away = x.lane[j] - origin.lane[j];
            sums[0].lane[j] += away;
            sums[1].lane[j] += away * away;
        }
    });
    rows.publish(args, sums, [&](uint32_t channel, float (&totals)[SUMMARY_SIZE]) {
        const float count = float(rows.bottom - rows.top), shift = totals[0] / count;
        totals[2] = maximum(totals[1] - totals[0] * shift, 0.0f);
        totals[1] = load<float>(args.input, first_row + channel) + shift;
        totals[0] = count;
    });
}

DEVICE void gradient_sums(const BatchNormArgs& args) {
    const Rows rows(args);
    Octet mean, sums[SUMMARY_SIZE] = {};
    FOR_EACH_OF_OCTET(j) mean.lane[j] = read<float>(args.mean, rows.channel + j);
    rows.for_each<true>(args, [&](int64_t, const Octet& x, const Octet& gradient) {
        FOR_EACH_OF_OCTET(j) {
            const float centred = x.lane[j] - mean.lane[j];
            sums[0].lane[j] += gradient.lane[j];
            sums[1].lane[j] += centred;
            sums[2].lane[j] += gradient.lane[j] * centred;
        }
    });
    rows.publish(args, sums, [](uint32_t, float (&)[SUMMARY_SIZE]) {});
}

DEVICE void input_gradient(const BatchNormArgs& args) {
    SHARED Octet shared[3][WARP_SIZE];
    const Rows rows(args);
    if (threadIdx.x < rows.width * OCTET) {
        const auto own = Linear<float>::backward(args, minimum(rows.left + threadIdx.x, args.channels.count - 1));
        const float terms[3] = {own.slope, own.level - own.mean * own.slope, own.scale};
        UNROLL
        for (uint32_t n = 0; n < 3; ++n) shared[n][threadIdx.x / OCTET].lane[threadIdx.x % OCTET] = terms[n];
    }
    sync_block();
    const uint32_t octet = threadIdx.x % rows.width;
    const Octet slope = shared[0][octet], level = shared[1][octet], scale = shared[2][octet];
    rows.for_each<true>(args, [&](int64_t offset, Octet x, const Octet& gradient) {
        FOR_EACH_OF_OCTET(j) x.lane[j] = x.lane[j] * slope.lane[j] + level.lane[j] + gradient.lane[j] * scale.lane[j];
        store_octet(args.output, offset, x);
    });
}

}  // namespace

COOPERATIVE_KERNEL(row_moments, BatchNormArgs, THREADS, 4) FROM_SM_80(moments(args))
COOPERATIVE_KERNEL(row_sums, BatchNormArgs, THREADS, 2) FROM_SM_80(gradient_sums(args))
COOPERATIVE_KERNEL(row_gradient, BatchNormArgs, THREADS, 2) FROM_SM_80(input_gradient(args))

KERNEL(batch_norm_coefficients, BatchNormArgs, THREADS) {
    if (thread_number() < args.channels.count) write_coefficients<float>(args, thread_number());
}

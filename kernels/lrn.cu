// Local response normalisation, and its gradient. Each element is read from memory once, and costs one power.
#include "common/access.cuh"

#include "abi/lrn.h"

namespace {

// Never contracted with a later sum. The forward pass thus has the bits of the separate ops that DL4J would run.
template <class T> DEVICE T rounded_product(T x, T y) { return fma(x, y, T(0)); }

template <class T> DEVICE void normalize(const LrnArgs& args) {
    SHARED T shared[LRN_SHARED_BYTES / sizeof(T)];
    const uint32_t lanes = THREADS / args.pixels;
    const uint32_t own = args.is_channels_last ? threadIdx.x / lanes : threadIdx.x % args.pixels;
    const uint32_t first = args.is_channels_last ? threadIdx.x % lanes : threadIdx.x / args.pixels;
    const uint32_t pixel = blockIdx.x / args.segments * args.pixels + own;
    // Channels are counted from the first that the block holds. Those outside its segment give no results.
    const uint32_t start = blockIdx.x % args.segments * args.segment, before = minimum(start, 2 * args.radius);
    const uint32_t channels = pixel < args.offsets.count ? minimum(args.channels - start + before, args.held) : 0;
    const auto is_own = [&](uint32_t channel) { return channel - before < args.segment; };
    const auto place = locate(args.offsets, channels > 0 ? pixel : 0);
    const auto at = [&](int operand, uint32_t channel) {
        return place.at[operand] + (start - before + channel) * args.channel_strides[operand];
    };

    // Three rows for the pixel, with `step` between their channels.
    const int64_t size = int64_t(args.pixels) * args.held;
    const uint32_t step = args.is_channels_last ? 1 : args.pixels;
    T* const memory = args.scratch ? pointer<T>(args.scratch, 3 * size * blockIdx.x) : shared;
    T* const xs = memory + (args.is_channels_last ? own * args.held : own);
    T *const direct = xs + size, *const slopes = direct + size;
    const auto window_sum = [&](const T* row, uint32_t channel, auto term) {
        T sum = term(row[channel * step]);
        for (uint32_t away = 1; away <= args.radius; ++away) {
            if (away <= channel) sum += term(row[(channel - away) * step]);
            if (channel + away < channels) sum += term(row[(channel + away) * step]);
        }
        return sum;
    };
    const auto base_at = [&](uint32_t channel) {
        const T squares = window_sum(xs, channel, [](T x) { return rounded_product(x, x); });
        return rounded_product(squares, T(args.alpha)) + T(args.bias);
    };

    for (uint32_t channel = first; channel < channels; channel += lanes) {
        xs[channel * step] = load<T>(args.input, at(0, channel));
    }
    sync_block();
    const bool is_backward = args.gradient.address != 0;
    NO_UNROLL
    for (uint32_t channel = first; channel < channels; channel += lanes) {
        const T gradient = is_backward ? load<T>(args.gradient, at(1, channel)) : T(0);
        const T base = base_at(channel), scale = pow(base, T(-args.beta));
        if (is_backward) {
            direct[channel * step] = gradient * scale;
            slopes[channel * step] = gradient * scale * xs[channel * step] / (args.has_one_base ? T(1) : base);
        } else if (is_own(channel)) {
            store(args.output, at(2, channel), scale * xs[channel * step]);
        }
    }
    if (!is_backward) return;
    sync_block();
    const T factor = T(2 * args.alpha * args.beta);
    for (uint32_t channel = first; channel < channels; channel += lanes) {
        if (!is_own(channel)) continue;
        T through_squares = xs[channel * step] * window_sum(slopes, channel, [](T slope) { return slope; });
        if (args.has_one_base) through_squares /= base_at(channel);
        store(args.output, at(2, channel), direct[channel * step] - factor * through_squares);
    }
}

}  // namespace

COOPERATIVE_KERNEL(lrn_f32, LrnArgs, THREADS, 4) { normalize<float>(args); }
COOPERATIVE_KERNEL(lrn_f64, LrnArgs, THREADS, 2) { normalize<double>(args); }

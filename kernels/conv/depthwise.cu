// A convolution whose groups have too few channels to make a matrix product of.
#include "common/group.cuh"
#include "window/strips.cuh"

#include "abi/depthwise.h"

namespace {

template <class C> DEVICE void convolve(const DepthwiseArgs& args) {
    using T = typename C::Number;
    using Wide = typename C::Wide;
    if (thread_number() >= args.strips.count) return;
    const Strip strip(args.strips, thread_number(), thread_number());
    Wide bias = {}, totals[STRIP];
    if (args.bias.address != 0) {
        FOR_EACH(j, C::COUNT) bias.lane[j] = load<T>(args.bias, (strip.channel + j) * args.bias_stride);
    }
    FOR_EACH(i, STRIP) totals[i] = bias;
    strip.take_all_taps(loading<C>(args.source), widening<C>(), [&](uint32_t, uint32_t offset, const Wide* pixels) {
        const Wide weight = C::widen(lanes_at<typename C::Stored>(args.weights, offset));
        FOR_EACH(i, STRIP) FOR_EACH(j, C::COUNT) totals[i].lane[j] += pixels[i].lane[j] * weight.lane[j];
    });
    strip.store(args.target, [&](uint32_t i) { return C::narrow(totals[i]); });
}

template <class C> DEVICE void sum_weight_gradients(const DepthwiseWgradArgs& args) {
    using Wide = typename C::Wide;
    // The sums of one tap across the strips, for each tap along them.
    struct Sums {
        Wide along[STRIP_TAPS];
    };
    const SlidingAxis* const axes = args.strips.axes;
    uint32_t block = blockIdx.x, part[3];
    FOR_EACH(axis, 3) part[axis] = block % args.parts[axis], block /= args.parts[axis];
    const uint32_t phases = minimum(axes[2].stride, axes[2].kernel_size);
    const uint32_t along = part[2] % phases + part[2] / phases * STRIP_TAPS * axes[2].stride;
    if (along >= axes[2].kernel_size) return;

    const uint32_t filter = block * args.width + threadIdx.x % args.width;
    const uint32_t lanes = THREADS / args.width, lane = threadIdx.x / args.width;
    const uint32_t count = filter < args.filter_count ? args.strips.count : 0;
    Sums sums[STRIP_TAPS] = {};
    NO_UNROLL
    for (uint32_t number = blockIdx.y * lanes + lane; number < count; number += gridDim.y * lanes) {
        const Strip strip(args.strips, filter, number);
        const Strip::Chunk chunk = strip.chunk_from(strip.first[2].after(axes[2], along));
        typename C::Stored gradients[STRIP] = {};
        FOR_EACH(i, STRIP) if (strip.has(i)) gradients[i] = loading<C>(args.target)(strip.target_of(i));
        FOR_EACH(column, STRIP_TAPS) {
            const Tap across = strip.first[1].after(axes[1], part[1] * STRIP_TAPS + column);
            if (!across.exists(axes[1])) break;
            const auto add = [&](uint32_t row, uint32_t, const Wide* pixels) {
                FOR_EACH(i, STRIP) {
                    if (!strip.has(i)) continue;
                    const Wide gradient = C::widen(gradients[i]);
                    FOR_EACH(j, C::COUNT) sums[column].along[row].lane[j] += pixels[i].lane[j] * gradient.lane[j];
                }
            };
            strip.take_taps(strip.first[0].after(axes[0], part[0]), across, chunk, loading<C>(args.source),
                            widening<C>(), add);
        }
    }

    const uint32_t corner = Strip(args.strips, filter, 0).weight + part[0] * axes[0].weight_stride;
    const uint64_t split = args.sums + blockIdx.y * args.split_stride * sizeof(typename C::Number);
    FOR_EACH(column, STRIP_TAPS) {
        const uint32_t across = part[1] * STRIP_TAPS + column;
        if (across >= axes[1].kernel_size) break;
        const Sums total = group_reduce(sums[column], lanes, args.width, [](Sums a, const Sums& b) {
            FOR_EACH(row, STRIP_TAPS) FOR_EACH(j, C::COUNT) a.along[row].lane[j] += b.along[row].lane[j];
            return a;
        });
        FOR_EACH(row, STRIP_TAPS) {
            const uint32_t tap = along + row * axes[2].stride;
            if (lane != 0 || count == 0 || tap >= axes[2].kernel_size) break;
            const uint32_t offset = corner + across * axes[1].weight_stride + tap * axes[2].weight_stride;
            lanes_at<Wide>(split, offset) = total.along[row];
        }
    }
}

}  // namespace

#define DEPTHWISE_KERNELS(suffix, ...)                                                  \
    KERNEL(depthwise_##suffix, DepthwiseArgs, THREADS) { convolve<__VA_ARGS__>(args); } \
    COOPERATIVE_KERNEL(depthwise_wgrad_##suffix, DepthwiseWgradArgs, THREADS, 2) {      \
        sum_weight_gradients<__VA_ARGS__>(args);                                        \
    }

FOR_FLOAT_CHANNELS(DEPTHWISE_KERNELS)
DEPTHWISE_KERNELS(f64, Channels<Type::F64, double, double, 1>)

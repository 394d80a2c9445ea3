// A convolution whose groups have too few channels to make a matrix product of.
#include "common/access.cuh"

#include "abi/conv.h"

template <class T> static DEVICE void convolve(const DepthwiseArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    const T *const image = pointer<T>(args.image, place.at[1]), *const filter = pointer<T>(args.weights, place.at[2]);

    // Calls `next` with the offsets of each pixel and tap along one axis. Padding is skipped.
    const auto along = [&](int axis, int32_t pixels, int32_t taps, auto next) {
        const WindowAxis& window = args.axes[axis];
        int32_t pixel = int32_t(place.at[4 + axis]) * window.stride - window.padding;
        NO_UNROLL
        for (int32_t tap = 0; tap < window.kernel_size; ++tap, pixel += window.dilation) {
            if (uint32_t(pixel) >= uint32_t(window.image_size)) continue;
            next(pixels + pixel * int32_t(window.image_stride), taps + tap * int32_t(window.tap_stride));
        }
    };

    T total = args.bias.address ? load<T>(args.bias, place.at[3]) : T(0);
    const auto add = [&](int32_t pixel, int32_t tap) { total += image[pixel] * filter[tap]; };
    const auto row = [&](int32_t pixels, int32_t taps) { along(2, pixels, taps, add); };
    const auto plane = [&](int32_t pixels, int32_t taps) { along(1, pixels, taps, row); };
    NO_UNROLL
    for (int32_t channel = 0; channel < int32_t(args.channels); ++channel) {
        along(0, channel * args.channel_strides[0], channel * args.channel_strides[1], plane);
    }
    store(args.output, place.at[0], total);
}

KERNEL(depthwise_f32, DepthwiseArgs, THREADS) { convolve<float>(args); }
KERNEL(depthwise_f64, DepthwiseArgs, THREADS) { convolve<double>(args); }

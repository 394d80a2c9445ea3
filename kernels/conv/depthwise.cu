// A convolution whose groups have too few channels to make a matrix product of.
#include "common/access.cuh"

#include "abi/depthwise.h"

template <class T> static DEVICE void convolve(const DepthwiseArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const DepthwiseArrays& arrays = args.arrays;
    const auto place = locate(args.offsets, thread_number());
    const T* const filter = pointer<T>(args.weights, place.at[2]);
    const T bias = args.bias.address ? load<T>(args.bias, place.at[3]) : T(0);

    // Calls `next` with the offsets of each pixel and tap along one axis. Padding is skipped.
    const auto along = [&](int axis, int32_t pixels, int32_t taps, auto next) {
        const WindowAxis& window = arrays.axes[axis];
        int32_t pixel = int32_t(place.at[4 + axis]) * window.stride - window.padding;
        NO_UNROLL
        for (int32_t tap = 0; tap < window.kernel_size; ++tap, pixel += window.dilation) {
            if (uint32_t(pixel) >= uint32_t(window.image_size)) continue;
            next(pixels + pixel * int32_t(window.image_stride), taps + tap * int32_t(window.tap_stride));
        }
    };

    const uint32_t examples_of_grid = gridDim.y * DEPTHWISE_EXAMPLES;
    NO_UNROLL
    for (uint32_t first = blockIdx.y * DEPTHWISE_EXAMPLES; first < arrays.batch; first += examples_of_grid) {
        // Past the end of the batch, the last example is repeated.
        const auto example = [&](uint32_t i) { return int64_t(minimum(first + i, arrays.batch - 1)); };
        const T* images[DEPTHWISE_EXAMPLES];
        T totals[DEPTHWISE_EXAMPLES];
        UNROLL
        for (uint32_t i = 0; i < DEPTHWISE_EXAMPLES; ++i) {
            images[i] = pointer<T>(arrays.image, place.at[1] + example(i) * arrays.batch_strides[0]);
            totals[i] = bias;
        }
        const auto add = [&](int32_t pixel, int32_t tap) {
            UNROLL
            for (uint32_t i = 0; i < DEPTHWISE_EXAMPLES; ++i) totals[i] += images[i][pixel] * filter[tap];
        };
        const auto row = [&](int32_t pixels, int32_t taps) { along(2, pixels, taps, add); };
        const auto plane = [&](int32_t pixels, int32_t taps) { along(1, pixels, taps, row); };
        NO_UNROLL
        for (int32_t channel = 0; channel < int32_t(arrays.channels); ++channel) {
            along(0, channel * arrays.channel_strides[0], channel * arrays.channel_strides[1], plane);
        }
        UNROLL
        for (uint32_t i = 0; i < DEPTHWISE_EXAMPLES; ++i) {
            *pointer<T>(arrays.output, place.at[0] + example(i) * arrays.batch_strides[1]) = totals[i];
        }
    }
}

// A place in a grid of a slow axis and some faster ones, which steps through it in c order.
template <uint32_t AXES> struct Odometer {
    uint32_t sizes[AXES], at[AXES], slow;

    DEVICE void start(uint32_t number) {
        UNROLL
        for (int axis = AXES - 1; axis >= 0; --axis) at[axis] = number % sizes[axis], number /= sizes[axis];
        slow = number;
    }

    DEVICE void step() {
        bool carries = true;
        UNROLL
        for (int axis = AXES - 1; axis >= 0; --axis) {
            at[axis] += carries;
            carries = at[axis] == sizes[axis];
            if (carries) at[axis] = 0;
        }
        slow += carries;
    }
};

template <class T> static DEVICE void sum_weight_gradients(const DepthwiseWgradArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const DepthwiseArrays& arrays = args.arrays;
    const WindowAxis &deep = arrays.axes[0], &down = arrays.axes[1], &across = arrays.axes[2];
    const auto place = locate(args.offsets, thread_number());

    // Where each weight's pixel is, from the start of a row's windows. Offsets wrap, and are right if it exists.
    struct {
        uint32_t depth, height, offset;
        bool is_weight, is_inside;
    } taps[DEPTHWISE_WEIGHTS];
    Odometer<3> weight = {{uint32_t(deep.kernel_size), uint32_t(down.kernel_size), uint32_t(across.kernel_size)}};
    weight.start(uint32_t(place.at[5]));
    UNROLL
    for (auto& tap : taps) {
        const uint32_t column = uint32_t(place.at[3]) * across.stride + weight.at[2] * across.dilation - across.padding;
        tap.depth = weight.at[0] * deep.dilation - deep.padding;
        tap.height = weight.at[1] * down.dilation - down.padding;
        tap.offset = weight.slow * arrays.channel_strides[0] + tap.depth * uint32_t(deep.image_stride) +
                     tap.height * uint32_t(down.image_stride) + column * uint32_t(across.image_stride);
        tap.is_weight = weight.slow < arrays.channels;
        tap.is_inside = tap.is_weight && column < uint32_t(across.image_size);
        weight.step();
    }

    const T* const image = pointer<T>(arrays.image, place.at[2]);
    const T* const output = pointer<T>(arrays.output, place.at[1]);
    T totals[DEPTHWISE_WEIGHTS] = {};
    Odometer<2> row = {{uint32_t(deep.output_size), uint32_t(down.output_size)}};
    row.start(uint32_t(place.at[4]) * args.rows_of_run);
    NO_UNROLL
    for (uint32_t done = 0; done < args.rows_of_run && row.slow < arrays.batch; ++done, row.step()) {
        const uint32_t in_example = row.at[0] * deep.position_stride + row.at[1] * down.position_stride;
        const T gradient = output[int32_t(row.slow * arrays.batch_strides[1] + in_example)];
        const uint32_t depth = row.at[0] * deep.stride, height = row.at[1] * down.stride;
        const uint32_t start = row.slow * arrays.batch_strides[0] + depth * uint32_t(deep.image_stride) +
                               height * uint32_t(down.image_stride);
        UNROLL
        for (uint32_t i = 0; i < DEPTHWISE_WEIGHTS; ++i) {
            const bool exists = taps[i].is_inside & (depth + taps[i].depth < uint32_t(deep.image_size)) &
                                (height + taps[i].height < uint32_t(down.image_size));
            totals[i] += gradient * (exists ? image[int32_t(start + taps[i].offset)] : T(0));
        }
    }
    UNROLL
    for (uint32_t i = 0; i < DEPTHWISE_WEIGHTS; ++i) {
        if (taps[i].is_weight) *pointer<T>(args.sums, place.at[0] + i * args.sum_stride) = totals[i];
    }
}

KERNEL(depthwise_f32, DepthwiseArgs, THREADS) { convolve<float>(args); }
KERNEL(depthwise_f64, DepthwiseArgs, THREADS) { convolve<double>(args); }
KERNEL(depthwise_wgrad_f32, DepthwiseWgradArgs, THREADS) { sum_weight_gradients<float>(args); }
KERNEL(depthwise_wgrad_f64, DepthwiseWgradArgs, THREADS) { sum_weight_gradients<double>(args); }

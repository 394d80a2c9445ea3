// Sliding windows: pooling, its gradient, and col2im.
//
// The backward kernels gather: a thread owns a pixel and visits the windows that cover it. So there are no atomics, and
// sums have a fixed order.
#include "window/walks.cuh"

template <class T> struct Pooled {
    T value;
    // The number of the greatest pixel: the first, if several are equal.
    int32_t argmax;
    int32_t count;
};

template <class T> static DEVICE Pooled<T> greatest(const WindowArgs& args, int64_t plane, Point position) {
    Pooled<T> pooled = {lowest<T>(), -1, 0};
    for_each_pixel(args.axes, position, [&](Pixel pixel) {
        const T x = load<T>(args.image, plane + pixel.offset);
        const bool wins = pooled.argmax < 0 || x > pooled.value || (isnan(x) && !isnan(pooled.value));
        if (wins) pooled = {x, pixel.number, 0};
    });
    return pooled;
}

template <class T>
static DEVICE Pooled<T> pool(const WindowArgs& args, int64_t plane, Point position, bool needs_values) {
    if (args.pooling == Pooling::Max || args.pooling == Pooling::ArgMax) return greatest<T>(args, plane, position);
    Pooled<T> pooled = {T(0), 0, 0};
    const bool is_norm = args.pooling == Pooling::Norm;
    for_each_pixel(args.axes, position, [&](Pixel pixel) {
        const T x = needs_values ? load<T>(args.image, plane + pixel.offset) : T(0);
        pooled.value += is_norm ? pow(fabs(x), T(args.exponent)) : x;
        ++pooled.count;
    });
    pooled.count = divisor(args, pooled.count);
    pooled.value = is_norm ? pow(pooled.value, T(1 / args.exponent)) : pooled.value / T(pooled.count);
    return pooled;
}

template <class T> static DEVICE void pool_forward(const WindowArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    const Pooled<T> pooled = pool<T>(args, place.at[1], coordinates(place), true);
    if (args.pooling != Pooling::ArgMax) store(args.output, place.at[0], pooled.value);
    else *pointer<int32_t>(args.output.address, place.at[0]) = pooled.argmax;
}

template <class T> static DEVICE void pool_backward(const WindowArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    const Pixel own = pixel_at(args.axes, coordinates(place));
    T total = 0;
    for_each_window(args.axes, coordinates(place), [&](Point position, int64_t offset) {
        const T gradient = load<T>(args.per_window, place.at[2] + offset);
        const Pooled<T> pooled = pool<T>(args, place.at[1], position, args.pooling == Pooling::Norm);
        if (args.pooling == Pooling::Max) {
            total += pooled.argmax == own.number ? gradient : T(0);
        } else if (args.pooling != Pooling::Norm) {
            total += gradient / T(pooled.count);
        } else if (pooled.value != T(0)) {
            const T x = load<T>(args.image, place.at[1] + own.offset);
            total += gradient * sign(x) * pow(fabs(x) / pooled.value, T(args.exponent - 1));
        }
    });
    store(args.output, place.at[0], total);
}

// The gradient of max pooling, given the argmax of each window. A thread takes a vector of pixels if they are
// neighbours in a row, since those share most of their windows.
template <class T> static DEVICE void max_pool_backward(const WindowArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), args.vec_size);
    int32_t first[SPATIAL_AXES], last[SPATIAL_AXES], number = 0;
    UNROLL
    for (uint32_t axis = 0; axis < SPATIAL_AXES; ++axis) {
        const WindowAxis& window = args.axes[axis];
        const int32_t pixel = int32_t(place.at[3 + axis]);
        const int32_t padded = pixel + window.padding;
        const int32_t lowest = padded - (window.kernel_size - 1) * window.dilation;
        const int32_t highest = padded + (axis == SPATIAL_AXES - 1 ? int32_t(place.valid) - 1 : 0);
        const auto strides = [&](uint32_t pixels) { return window.stride == 1 ? pixels : pixels / window.stride; };
        first[axis] = lowest <= 0 ? 0 : strides(lowest - 1) + 1;
        last[axis] = highest < 0 ? -1 : minimum<int32_t>(strides(highest), window.output_size - 1);
        number = number * window.image_size + pixel;
    }

    const auto along = [&](int axis, int64_t base, auto next) {
        NO_UNROLL
        for (int32_t at = last[axis]; at >= first[axis]; --at) next(base + at * args.axes[axis].position_stride);
    };
    Vec<T> totals = {};
    const auto accumulate = [&](int64_t window) {
        const uint32_t lane = uint32_t(*pointer<int32_t>(args.argmax.address, window)) - uint32_t(number);
        const T gradient = load<T>(args.per_window, window);
        FOR_EACH_LANE(j) totals.lane[j] += lane == j ? gradient : T(0);
    };
    along(0, place.at[2], [&](int64_t plane) { along(1, plane, [&](int64_t row) { along(2, row, accumulate); }); });
    store_vec(args.output, place.at[0], args.offsets.strides[0][0], place.valid, totals);
}

template <class T> static DEVICE void sum_columns(const WindowArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    T total = 0;
    const auto add = [&](Point, int64_t offset) { total += load<T>(args.per_window, place.at[2] + offset); };
    for_each_window(args.axes, coordinates(place), add);
    store(args.output, place.at[0], total);
}

KERNEL(pool_f32, WindowArgs, THREADS) { pool_forward<float>(args); }
KERNEL(pool_f64, WindowArgs, THREADS) { pool_forward<double>(args); }
KERNEL(pool_gradient_f32, WindowArgs, THREADS) { pool_backward<float>(args); }
KERNEL(pool_gradient_f64, WindowArgs, THREADS) { pool_backward<double>(args); }
KERNEL(max_pool_backward_f32, WindowArgs, THREADS) { max_pool_backward<float>(args); }
KERNEL(max_pool_backward_f64, WindowArgs, THREADS) { max_pool_backward<double>(args); }
KERNEL(col2im_f32, WindowArgs, THREADS) { sum_columns<float>(args); }
KERNEL(col2im_f64, WindowArgs, THREADS) { sum_columns<double>(args); }

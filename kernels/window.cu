// Sliding windows: pooling, its gradient, and col2im.
//
// The backward kernels gather: a thread owns a pixel and visits the windows that cover it. So there are no atomics, and
// sums have a fixed order.
#include "common/access.cuh"

#include "abi/window.h"

struct Point {
    int32_t along[SPATIAL_AXES];
};

static DEVICE Point coordinates(const Place<6>& place) { return {{int32_t(place.at[3]), int32_t(place.at[4]), int32_t(place.at[5])}}; }

// Calls `visit(offset)` for each pixel under the window at `position`, in c order. Padding is skipped.
template <class Visit> static DEVICE void for_each_pixel(const WindowAxis* axes, Point position, Visit visit) {
    const auto along = [&](int axis, int64_t base, auto next) {
        const WindowAxis& window = axes[axis];
        int32_t pixel = position.along[axis] * window.stride - window.padding;
        NO_UNROLL
        for (int32_t tap = 0; tap < window.taps; ++tap, pixel += window.dilation) {
            if (uint32_t(pixel) < uint32_t(window.image_size)) next(base + pixel * window.image_stride);
        }
    };
    along(0, 0, [&](int64_t plane) { along(1, plane, [&](int64_t row) { along(2, row, visit); }); });
}

// Calls `visit(position, offset)` for each window that covers `pixel`. The offset is that of its position and tap.
template <class Visit> static DEVICE void for_each_window(const WindowAxis* axes, Point pixel, Visit visit) {
    Point position;
    const auto along = [&](int axis, int64_t base, auto next) {
        const WindowAxis& window = axes[axis];
        const int32_t padded = pixel.along[axis] + window.padding;
        if (padded < 0) return;
        const int32_t reach = (window.taps - 1) * window.dilation;
        int32_t at = minimum(window.stride == 1 ? padded : int32_t(uint32_t(padded) / uint32_t(window.stride)), window.positions - 1);
        NO_UNROLL
        for (int32_t into = padded - at * window.stride; at >= 0 && into <= reach; --at, into += window.stride) {
            const int32_t tap = window.dilation == 1 ? into : into / window.dilation;
            position.along[axis] = at;
            if (tap * window.dilation == into) next(base + at * window.position_stride + tap * window.tap_stride);
        }
    };
    const auto last = [&](int64_t offset) { visit(position, offset); };
    along(0, 0, [&](int64_t plane) { along(1, plane, [&](int64_t row) { along(2, row, last); }); });
}

template <class T> struct Pooled {
    T value;
    // Of the maximum: the first, if several are equal.
    int64_t offset;
    int32_t count;
};

template <class T> static DEVICE Pooled<T> pool(const WindowArgs& args, int64_t plane, Point position, bool needs_values) {
    Pooled<T> pooled = {args.pooling == Pooling::Max ? lowest<T>() : T(0), 0, 0};
    if (args.pooling == Pooling::Max) {
        for_each_pixel(args.axes, position, [&](int64_t offset) {
            const T x = load<T>(args.image, plane + offset);
            if (pooled.count++ == 0 || x > pooled.value || (isnan(x) && !isnan(pooled.value))) pooled.value = x, pooled.offset = offset;
        });
        return pooled;
    }
    for_each_pixel(args.axes, position, [&](int64_t offset) {
        const T x = needs_values ? load<T>(args.image, plane + offset) : T(0);
        pooled.value += args.pooling == Pooling::Norm ? pow(fabs(x), T(args.exponent)) : x;
        ++pooled.count;
    });
    if (args.pooling == Pooling::AverageWithPadding) pooled.count = args.axes[0].taps * args.axes[1].taps * args.axes[2].taps;
    pooled.value = args.pooling == Pooling::Norm ? pow(pooled.value, T(1 / args.exponent)) : pooled.value / T(maximum(pooled.count, 1));
    return pooled;
}

template <class T> static DEVICE void pool_forward(const WindowArgs& args) {
    if (thread_number() >= args.walk.count) return;
    const auto place = locate(args.walk, thread_number());
    store(args.output, place.at[0], pool<T>(args, place.at[1], coordinates(place), true).value);
}

template <class T> static DEVICE void pool_backward(const WindowArgs& args) {
    if (thread_number() >= args.walk.count) return;
    const auto place = locate(args.walk, thread_number());
    int64_t own = 0;
    UNROLL
    for (uint32_t axis = 0; axis < SPATIAL_AXES; ++axis) own += place.at[3 + axis] * args.axes[axis].image_stride;

    T total = 0;
    for_each_window(args.axes, coordinates(place), [&](Point position, int64_t offset) {
        const T gradient = load<T>(args.windows, place.at[2] + offset);
        const Pooled<T> pooled = pool<T>(args, place.at[1], position, args.pooling == Pooling::Norm);
        if (args.pooling == Pooling::Max) {
            total += pooled.offset == own ? gradient : T(0);
        } else if (args.pooling != Pooling::Norm) {
            total += gradient / T(pooled.count);
        } else if (pooled.value != T(0)) {
            const T x = load<T>(args.image, place.at[1] + own);
            total += gradient * sign(x) * pow(fabs(x) / pooled.value, T(args.exponent - 1));
        }
    });
    store(args.output, place.at[0], total);
}

template <class T> static DEVICE void sum_columns(const WindowArgs& args) {
    if (thread_number() >= args.walk.count) return;
    const auto place = locate(args.walk, thread_number());
    T total = 0;
    for_each_window(args.axes, coordinates(place), [&](Point, int64_t offset) { total += load<T>(args.windows, place.at[2] + offset); });
    store(args.output, place.at[0], total);
}

KERNEL(pool_f32, WindowArgs, THREADS) { pool_forward<float>(args); }
KERNEL(pool_f64, WindowArgs, THREADS) { pool_forward<double>(args); }
KERNEL(pool_gradient_f32, WindowArgs, THREADS) { pool_backward<float>(args); }
KERNEL(pool_gradient_f64, WindowArgs, THREADS) { pool_backward<double>(args); }
KERNEL(col2im_f32, WindowArgs, THREADS) { sum_columns<float>(args); }
KERNEL(col2im_f64, WindowArgs, THREADS) { sum_columns<double>(args); }

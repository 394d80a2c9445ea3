// Sliding windows of any type and size: pooling, its gradient, greyscale dilation and col2im.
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

template <class T> static DEVICE T whole_power(T base, uint64_t exponent) {
    T power = exponent % 2 == 1 ? base : T(1);
    while ((exponent /= 2) != 0) {
        base *= base;
        if (exponent % 2 == 1) power *= base;
    }
    return power;
}

template <class T> static DEVICE T root(T x, uint64_t degree) {
    return degree == 1 ? x : degree == 2 ? sqrt(x) : pow(x, T(1) / T(degree));
}

template <class T>
static DEVICE Pooled<T> pool(const WindowArgs& args, int64_t plane, Point position, bool needs_values) {
    if (args.pooling == Pooling::Max || args.pooling == Pooling::ArgMax) return greatest<T>(args, plane, position);
    Pooled<T> pooled = {T(0), 0, 0};
    const bool is_norm = args.pooling == Pooling::Norm;
    for_each_pixel(args.axes, position, [&](Pixel pixel) {
        const T x = needs_values ? load<T>(args.image, plane + pixel.offset) : T(0);
        pooled.value += is_norm ? whole_power(fabs(x), args.exponent) : x;
        ++pooled.count;
    });
    pooled.count = divisor(args, pooled.count);
    pooled.value = is_norm ? root(pooled.value, args.exponent) : pooled.value / T(pooled.count);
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
    const T x = args.pooling == Pooling::Norm ? load<T>(args.image, place.at[1] + own.offset) : T(0);
    T total = 0;
    for_each_window(args.axes, coordinates(place), [&](Point position, int64_t offset) {
        const T gradient = load<T>(args.per_window, place.at[2] + offset);
        if (args.pooling == Pooling::Max) {
            total += *pointer<int32_t>(args.pooled.address, place.at[2] + offset) == own.number ? gradient : T(0);
        } else if (args.pooling == Pooling::Norm) {
            const T norm = *pointer<T>(args.pooled.address, place.at[2] + offset);
            if (norm != T(0)) total += gradient * sign(x) * whole_power(fabs(x) / norm, args.exponent - 1);
        } else {
            total += gradient / T(pool<T>(args, place.at[1], position, false).count);
        }
    });
    store(args.output, place.at[0], total);
}

template <class T> static DEVICE void dilate(const WindowArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    T top = lowest<T>();
    for_each_pixel(args.axes, coordinates(place), [&](Pixel pixel) {
        const T weight = load<T>(args.per_window, place.at[2] + pixel.tap_offset);
        top = maximum(top, load<T>(args.image, place.at[1] + pixel.offset) + weight);
    });
    store(args.output, place.at[0], top);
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
KERNEL(dilation_f32, WindowArgs, THREADS) { dilate<float>(args); }
KERNEL(dilation_f64, WindowArgs, THREADS) { dilate<double>(args); }
KERNEL(col2im_f32, WindowArgs, THREADS) { sum_columns<float>(args); }
KERNEL(col2im_f64, WindowArgs, THREADS) { sum_columns<double>(args); }

// Walks over the pixels of a window, and over the windows of a pixel.
#pragma once

#include "common/access.cuh"

#include "abi/window.h"

struct Point {
    int32_t along[SPATIAL_AXES];
};

static DEVICE Point coordinates(const Place<6>& place) {
    return {{int32_t(place.at[3]), int32_t(place.at[4]), int32_t(place.at[5])}};
}

struct Pixel {
    int64_t offset;
    // Counted in c order within the plane.
    int32_t number;
    // Of the tap that lies on it.
    int64_t tap_offset;
};

// Calls `visit(pixel)` for each pixel under the window at `position`, in c order. Padding is skipped.
template <class Visit> static DEVICE void for_each_pixel(const WindowAxis* axes, Point position, Visit visit) {
    const auto along = [&](int axis, Pixel base, auto next) {
        const WindowAxis& window = axes[axis];
        int32_t pixel = position.along[axis] * window.stride - window.padding;
        NO_UNROLL
        for (int32_t tap = 0; tap < window.kernel_size; ++tap, pixel += window.dilation) {
            if (uint32_t(pixel) >= uint32_t(window.image_size)) continue;
            next(Pixel{base.offset + pixel * window.image_stride, base.number * window.image_size + pixel,
                       base.tap_offset + tap * window.tap_stride});
        }
    };
    along(0, Pixel{}, [&](Pixel plane) { along(1, plane, [&](Pixel row) { along(2, row, visit); }); });
}

// Calls `visit(position, offset)` for each window that covers `pixel`. The offset is that of its position and tap.
template <class Visit> static DEVICE void for_each_window(const WindowAxis* axes, Point pixel, Visit visit) {
    Point position;
    const auto along = [&](int axis, int64_t base, auto next) {
        const WindowAxis& window = axes[axis];
        const int32_t padded = pixel.along[axis] + window.padding;
        if (padded < 0) return;
        const int32_t reach = (window.kernel_size - 1) * window.dilation;
        const int32_t latest = window.stride == 1 ? padded : int32_t(uint32_t(padded) / uint32_t(window.stride));
        int32_t at = minimum(latest, window.output_size - 1);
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

static DEVICE Pixel pixel_at(const WindowAxis* axes, Point point) {
    Pixel pixel = {};
    UNROLL
    for (uint32_t axis = 0; axis < SPATIAL_AXES; ++axis) {
        pixel.offset += point.along[axis] * axes[axis].image_stride;
        pixel.number = pixel.number * axes[axis].image_size + point.along[axis];
    }
    return pixel;
}

// What the sum over a window is divided by, if `pixels` of it lie inside the image.
static DEVICE int32_t divisor(const WindowArgs& args, int32_t pixels) {
    if (args.pooling == Pooling::Sum) return 1;
    if (args.pooling != Pooling::AverageWithPadding) return maximum(pixels, 1);
    return args.axes[0].kernel_size * args.axes[1].kernel_size * args.axes[2].kernel_size;
}

// Pooling of 16-bit images with their channels last, and its gradient. A thread takes eight channels of one pixel.
#include "common/octets.cuh"
#include "window/walks.cuh"

namespace {

struct Greatest {
    Octet values;
    // The number of each channel's greatest pixel: the first, if several are equal.
    int32_t argmax[OCTET];

    DEVICE Greatest(const WindowArgs& args, int64_t plane, Point position) {
        FOR_EACH_OF_OCTET(j) {
            values.lane[j] = lowest<float>();
            argmax[j] = -1;
        }
        for_each_pixel(args.axes, position, [&](Pixel pixel) {
            const Octet x = load_octet(args.image, plane + pixel.offset);
            FOR_EACH_OF_OCTET(j) {
                const bool wins = argmax[j] < 0 || (!(x.lane[j] <= values.lane[j]) && !isnan(values.lane[j]));
                values.lane[j] = wins ? x.lane[j] : values.lane[j];
                argmax[j] = wins ? pixel.number : argmax[j];
            }
        });
    }
};

// What the sum over a window is multiplied by.
DEVICE float share(const WindowArgs& args, Point position) {
    int32_t count = 0;
    if (args.pooling == Pooling::Average) for_each_pixel(args.axes, position, [&](Pixel) { ++count; });
    return 1.0f / float(divisor(args, count));
}

DEVICE void forward(const WindowArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), OCTET);
    const Point position = coordinates(place);
    if (args.pooling == Pooling::Max) {
        return store_octet(args.output, place.at[0], Greatest(args, place.at[1], position).values);
    }
    Octet sums = {};
    for_each_pixel(args.axes, position, [&](Pixel pixel) {
        const Octet x = load_octet(args.image, place.at[1] + pixel.offset);
        FOR_EACH_OF_OCTET(j) sums.lane[j] += x.lane[j];
    });
    const float factor = share(args, position);
    FOR_EACH_OF_OCTET(j) sums.lane[j] *= factor;
    store_octet(args.output, place.at[0], sums);
}

DEVICE void backward(const WindowArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), OCTET);
    const int32_t own = pixel_at(args.axes, coordinates(place)).number;
    Octet totals = {};
    for_each_window(args.axes, coordinates(place), [&](Point position, int64_t offset) {
        const Octet gradient = load_octet(args.per_window, place.at[2] + offset);
        if (args.pooling == Pooling::Max) {
            const Greatest greatest(args, place.at[1], position);
            FOR_EACH_OF_OCTET(j) totals.lane[j] += greatest.argmax[j] == own ? gradient.lane[j] : 0;
        } else {
            const float factor = share(args, position);
            FOR_EACH_OF_OCTET(j) totals.lane[j] += gradient.lane[j] * factor;
        }
    });
    store_octet(args.output, place.at[0], totals);
}

}  // namespace

KERNEL(pool_octets, WindowArgs, THREADS) FROM_SM_80(forward(args))
KERNEL(pool_gradient_octets, WindowArgs, THREADS) FROM_SM_80(backward(args))

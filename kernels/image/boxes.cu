// Cuts boxes out of images, and draws their outlines.
#include "common/access.cuh"

#include "abi/image.h"

// Where step i of `count` falls between two edges, in pixels. The ends are exact, so rounding cannot leave the image.
template <class T> static DEVICE T position(T first, T last, int64_t i, int64_t count, int64_t size) {
    const T share = count > 1 ? (first * T(count - 1 - i) + last * T(i)) / T(count - 1) : (first + last) / T(2);
    return share * T(size - 1);
}

template <class T> static DEVICE T sample(const CropArgs& args, int64_t plane, T y, T x) {
    const auto pixel = [&](T row, T column) {
        // A size above 2^24 can round up as a float.
        const int64_t down = minimum(int64_t(row), args.sizes[1] - 1) * args.strides[1];
        return load<T>(args.input, plane + down + minimum(int64_t(column), args.sizes[2] - 1) * args.strides[2]);
    };
    if (args.takes_nearest) return pixel(round(y), round(x));
    const auto across = [&](T row) {
        const T left = pixel(row, floor(x));
        return left + (pixel(row, ceil(x)) - left) * (x - floor(x));
    };
    const T top = across(floor(y));
    return top + (across(ceil(y)) - top) * (y - floor(y));
}

template <class T> static DEVICE void crop_element(const CropArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    const T* const edges = pointer<T>(args.boxes, 4 * place.at[2]);
    const int64_t image = load<int64_t>(args.sources, place.at[2]);
    const T y = position(edges[0], edges[2], place.at[3], args.crop_sizes[0], args.sizes[1]);
    const T x = position(edges[1], edges[3], place.at[4], args.crop_sizes[1], args.sizes[2]);
    const bool is_inside = check_index(image, args.sizes[0], args.assert_slot) && y >= T(0) &&
                           y <= T(args.sizes[1] - 1) && x >= T(0) && x <= T(args.sizes[2] - 1);
    const T value = is_inside ? sample(args, place.at[1] + image * args.strides[0], y, x) : T(args.outside);
    store(args.output, place.at[0], value);
}

KERNEL(crop_f32, CropArgs, THREADS) { crop_element<float>(args); }
KERNEL(crop_f64, CropArgs, THREADS) { crop_element<double>(args); }

// Each pixel looks for the last box whose outline it is on, so boxes that cross need no order of writes.
KERNEL(outline, OutlineArgs, THREADS) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    const int64_t row = place.at[2], column = place.at[3];
    for (int64_t box = args.box_count - 1; box >= 0; --box) {
        const float* const edges = pointer<float>(args.boxes, 4 * (place.at[1] * args.box_count + box));
        const auto edge = [&](int i) { return to_integer(edges[i] * float(args.sizes[i % 2] - 1)); };
        const int64_t top = edge(0), left = edge(1), bottom = edge(2), right = edge(3);
        if (row < top || row > bottom || column < left || column > right) continue;
        if (row != top && row != bottom && column != left && column != right) continue;
        const float* const colour = pointer<float>(args.colours, box % args.colour_count * args.channels);
        for (int64_t i = 0; i < args.channels; ++i) {
            store(args.canvas, place.at[0] + i * args.channel_stride, colour[i]);
        }
        return;
    }
}

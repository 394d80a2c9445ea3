// Cuts boxes out of images, and draws their outlines.
#include "common/access.cuh"

#include "abi/image.h"

// Where step i of `count` falls between two edges, in pixels. The ends are exact, so rounding cannot leave the image.
template <class T> static DEVICE T position(T first, T last, int64_t i, int64_t count, int64_t size) {
    const T share = count > 1 ? (first * T(count - 1 - i) + last * T(i)) / T(count - 1) : (first + last) / T(2);
    return share * T(size - 1);
}

// Of `valid` channels.
template <class T> static DEVICE Vec<T> sample(const CropArgs& args, int64_t plane, uint32_t valid, T y, T x) {
    const auto pixel = [&](T row, T column) {
        // A size above 2^24 can round up as a float.
        const int64_t down = minimum(int64_t(row), args.sizes[1] - 1) * args.strides[1];
        const int64_t offset = plane + down + minimum(int64_t(column), args.sizes[2] - 1) * args.strides[2];
        return load_vec<T>(args.input, offset, args.offsets.strides[0][1], valid);
    };
    if (args.takes_nearest) return pixel(round(y), round(x));
    const auto between = [](Vec<T> from, const Vec<T>& to, T at) {
        FOR_EACH_LANE(j) from.lane[j] += (to.lane[j] - from.lane[j]) * (at - floor(at));
        return from;
    };
    const auto across = [&](T row) { return between(pixel(row, floor(x)), pixel(row, ceil(x)), x); };
    return between(across(floor(y)), across(ceil(y)), y);
}

template <class T> static DEVICE void crop_vec(const CropArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), args.vec_size);
    const T* const edges = pointer<T>(args.boxes, 4 * place.at[2]);
    const int64_t image = load<int64_t>(args.sources, place.at[2]);
    const T y = position(edges[0], edges[2], place.at[3], args.crop_sizes[0], args.sizes[1]);
    const T x = position(edges[1], edges[3], place.at[4], args.crop_sizes[1], args.sizes[2]);
    const bool is_inside = check_index(image, args.sizes[0], args.assert_slot) && y >= T(0) &&
                           y <= T(args.sizes[1] - 1) && x >= T(0) && x <= T(args.sizes[2] - 1);
    Vec<T> values;
    FOR_EACH_LANE(j) values.lane[j] = T(args.outside);
    if (is_inside) values = sample(args, place.at[1] + image * args.strides[0], place.valid, y, x);
    store_vec(args.output, place.at[0], args.offsets.strides[0][0], place.valid, values);
}

KERNEL(crop_f32, CropArgs, THREADS) { crop_vec<float>(args); }
KERNEL(crop_f64, CropArgs, THREADS) { crop_vec<double>(args); }

// Some threads walk round one box, and leave its number on the pixels. The last box wins, in whatever order they run.
// It starts first, so that the boxes beneath it find their pixels taken.
KERNEL(claim_outlines, OutlineArgs, THREADS) {
    const int64_t thread = int64_t(blockIdx.x) * THREADS + threadIdx.x, lanes = int64_t(1) << args.lane_bits;
    const int64_t number = args.count - 1 - (thread >> args.lane_bits);
    if (number < 0) return;
    const float* const edges = pointer<float>(args.boxes, 4 * number);
    int64_t ends[2][2];
    UNROLL
    for (uint32_t i = 0; i < 4; ++i) ends[i % 2][i / 2] = to_integer(edges[i] * float(args.sizes[i % 2] - 1));
    if (ends[0][0] > ends[0][1] || ends[1][0] > ends[1][1]) return;

    int32_t* const owners = pointer<int32_t>(args.owners, number / args.boxes_of_image * args.strides[0]);
    const int32_t claim = int32_t(number % args.boxes_of_image + 1);
    UNROLL
    for (uint32_t side = 0; side < 4; ++side) {
        const uint32_t across = side % 2, along = 1 - across;
        const int64_t line = ends[across][side / 2], last = minimum(ends[along][1], args.sizes[along] - 1);
        if (line < 0 || line >= args.sizes[across]) continue;
        const int64_t first = clamp<int64_t>(ends[along][0], 0, args.sizes[along]);
        for (int64_t at = first + (thread & (lanes - 1)); at <= last; at += lanes) {
            const int64_t offset = line * args.strides[1 + across] + at * args.strides[1 + along];
            if (owners[offset] < claim) atomic_max(owners + offset, claim);
        }
    }
}

KERNEL(paint_outlines, PaintArgs, THREADS) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    const int32_t owner = *pointer<int32_t>(args.owners, place.at[1]);
    if (owner == 0) return;
    const float* const colour = pointer<float>(args.colours, (owner - 1) % args.colour_count * args.channels);
    for (int64_t i = 0; i < args.channels; ++i) store(args.canvas, place.at[0] + i * args.channel_stride, colour[i]);
}

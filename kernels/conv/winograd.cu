// The transforms of Winograd's F(2 x 2, 3 x 3), which trades 36 multiplications for 16.
//
// Each of a convolution's three arrays has a matrix M of four rows. A patch p becomes M p M' in the planes, and the
// planes' q become M' q M in the array. The planes of any one array are the products of those of the other two.
#include "common/access.cuh"

#include "abi/winograd.h"

namespace {

// `forth` multiplies a line by the matrix, and `back` by its transpose.
struct Image {
    static constexpr uint32_t SIDE = 4;
    static DEVICE Vec<float> forth(const float* x) { return {{x[0] - x[2], x[1] + x[2], x[2] - x[1], x[1] - x[3]}}; }
};

struct Weights {
    static constexpr uint32_t SIDE = 3;
    static DEVICE Vec<float> forth(const float* x) {
        return {{x[0], (x[0] + x[2] + x[1]) / 2, (x[0] + x[2] - x[1]) / 2, x[2]}};
    }
    static DEVICE Vec<float> back(const float* x) {
        return {{x[0] + (x[1] + x[2]) / 2, (x[1] - x[2]) / 2, (x[1] + x[2]) / 2 + x[3]}};
    }
};

struct Output {
    static constexpr uint32_t SIDE = 2;
    static DEVICE Vec<float> forth(const float* x) { return {{x[0], x[0] + x[1], x[0] - x[1], -x[1]}}; }
    static DEVICE Vec<float> back(const float* x) { return {{x[0] + x[1] + x[2], x[1] - x[2] - x[3]}}; }
};

// Transforms the rows of a square, and then its columns.
template <uint32_t FROM, uint32_t TO, class Line, class Read, class Write>
DEVICE void transform(Line line, Read read, Write write) {
    float columns[TO][FROM];
    UNROLL
    for (uint32_t i = 0; i < FROM; ++i) {
        float row[FROM];
        UNROLL
        for (uint32_t j = 0; j < FROM; ++j) row[j] = read(i, j);
        const Vec<float> transformed = line(row);
        UNROLL
        for (uint32_t j = 0; j < TO; ++j) columns[j][i] = transformed.lane[j];
    }
    UNROLL
    for (uint32_t j = 0; j < TO; ++j) {
        const Vec<float> transformed = line(columns[j]);
        UNROLL
        for (uint32_t i = 0; i < TO; ++i) write(i, j, transformed.lane[i]);
    }
}

struct Patch {
    const WinogradArgs& args;
    const Place<5> place;

    DEVICE float& in_plane(uint32_t i, uint32_t j) const {
        return *pointer<float>(args.planes, place.at[0] + (4 * i + j) * args.plane_stride);
    }

    DEVICE uint32_t row(uint32_t i) const { return 2 * uint32_t(place.at[3]) - args.padding[0] + i; }
    DEVICE uint32_t column(uint32_t j) const { return 2 * uint32_t(place.at[4]) - args.padding[1] + j; }
    DEVICE bool has(uint32_t i, uint32_t j) const { return row(i) < args.sizes[0] && column(j) < args.sizes[1]; }

    DEVICE float& in_array(uint32_t i, uint32_t j) const {
        return pointer<float>(args.array, place.at[1])[int32_t(row(i) * args.strides[0] + column(j) * args.strides[1])];
    }
};

template <class Kind> DEVICE void to_planes(const WinogradArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const Patch patch = {args, locate(args.offsets, thread_number())};
    transform<Kind::SIDE, 4>([](const float* x) { return Kind::forth(x); },
                             [&](uint32_t i, uint32_t j) { return patch.has(i, j) ? patch.in_array(i, j) : 0; },
                             [&](uint32_t i, uint32_t j, float x) { patch.in_plane(i, j) = x; });
}

template <class Kind> DEVICE void from_planes(const WinogradArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const Patch patch = {args, locate(args.offsets, thread_number())};
    const float bias = args.bias.address ? load<float>(args.bias, patch.place.at[2]) : 0;
    const auto write = [&](uint32_t i, uint32_t j, float x) {
        if (!patch.has(i, j)) return;
        patch.in_array(i, j) = x + bias;
        if (!isfinite(x)) *pointer<uint32_t>(args.failed) = 1;
    };
    transform<4, Kind::SIDE>([](const float* x) { return Kind::back(x); },
                             [&](uint32_t i, uint32_t j) { return patch.in_plane(i, j); }, write);
}

}  // namespace

KERNEL(image_to_planes, WinogradArgs, THREADS) { to_planes<Image>(args); }
KERNEL(weights_to_planes, WinogradArgs, THREADS) { to_planes<Weights>(args); }
KERNEL(output_to_planes, WinogradArgs, THREADS) { to_planes<Output>(args); }
KERNEL(weights_from_planes, WinogradArgs, THREADS) { from_planes<Weights>(args); }
KERNEL(output_from_planes, WinogradArgs, THREADS) { from_planes<Output>(args); }

// Resizes images by a separable filter whose weights are in tables.
#include "common/access.cuh"

#include "abi/image.h"

// COUNT is the number of taps along both axes, or 0 for any. A fixed number lets all the loads overlap.
template <class T, uint32_t COUNT> static DEVICE void resample_vec(const ResampleArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), args.vec_size);
    const int64_t* const strides = args.offsets.strides[0];
    const uint32_t rows = COUNT ? COUNT : args.rows.count, columns = COUNT ? COUNT : args.columns.count;
    const T* const row_weights = pointer<T>(args.rows.weights, place.at[2] * rows);
    const T* const column_weights = pointer<T>(args.columns.weights, place.at[3] * columns);
    const int64_t corner = place.at[1] + *pointer<int32_t>(args.rows.starts, place.at[2]) * args.rows.input_stride +
                           *pointer<int32_t>(args.columns.starts, place.at[3]) * args.columns.input_stride;

    const auto read = [&](uint32_t row, uint32_t column) {
        const int64_t offset = corner + row * args.rows.input_stride + column * args.columns.input_stride;
        return load_vec<T>(args.input, offset, strides[1], place.valid);
    };
    Vec<T> sum = {};
    // A pixel of no weight must not spread its NaN.
    const auto add = [&](uint32_t row, uint32_t column, const Vec<T>& pixel) {
        const T weight = row_weights[row] * column_weights[column];
        FOR_EACH_LANE(j) sum.lane[j] += weight != T(0) ? weight * pixel.lane[j] : T(0);
    };
    if constexpr (COUNT != 0) {
        Vec<T> pixels[COUNT * COUNT];
        UNROLL
        for (uint32_t tap = 0; tap < COUNT * COUNT; ++tap) pixels[tap] = read(tap / COUNT, tap % COUNT);
        UNROLL
        for (uint32_t tap = 0; tap < COUNT * COUNT; ++tap) add(tap / COUNT, tap % COUNT, pixels[tap]);
    } else {
        const auto first = [&](const Taps& taps) { return taps.pieces > 1 ? uint32_t(place.at[4]) : 0; };
        for (uint32_t row = first(args.rows); row < rows; row += args.rows.pieces) {
            for (uint32_t column = first(args.columns); column < columns; column += args.columns.pieces) {
                add(row, column, read(row, column));
            }
        }
    }
    store_vec(args.output, place.at[0], strides[0], place.valid, sum);
}

KERNEL(resample_f32, ResampleArgs, THREADS) { resample_vec<float, 0>(args); }
KERNEL(resample_f64, ResampleArgs, THREADS) { resample_vec<double, 0>(args); }
KERNEL(resample_two_taps_f32, ResampleArgs, THREADS) { resample_vec<float, 2>(args); }
KERNEL(resample_two_taps_f64, ResampleArgs, THREADS) { resample_vec<double, 2>(args); }

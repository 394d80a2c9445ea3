// Softmax and its logarithm. A row of up to 8,192 elements stays in registers, so it is read once.
#include "common/access.cuh"
#include "common/group.cuh"

#include "abi/softmax.h"

constexpr uint32_t HELD_VECS = 8;

template <class T> static DEVICE void softmax_rows(const SoftmaxArgs& args) {
    const uint32_t row = blockIdx.x * (THREADS / args.lanes) + threadIdx.x / args.lanes;
    const bool is_live = row < args.rows.count;
    const auto place = locate(args.rows, is_live ? row : 0);
    const int64_t length = is_live ? args.length : 0;
    const int64_t first = threadIdx.x % args.lanes * VEC_SIZE;
    const int64_t step = args.lanes * VEC_SIZE;

    const auto valid = [&](int64_t at) { return uint32_t(minimum<int64_t>(length - at, VEC_SIZE)); };
    const auto read = [&](int64_t at) {
        Vec<T> vec = load_vec<T>(args.input, place.at[1] + at * args.input_stride, args.input_stride, valid(at));
        FOR_EACH_LANE(j) if (j >= valid(at)) vec.lane[j] = lowest<T>();
        return vec;
    };
    Vec<T> held[HELD_VECS];
    UNROLL
    for (uint32_t i = 0; i < HELD_VECS; ++i) {
        if (first + i * step < length) held[i] = read(first + i * step);
    }
    const auto for_each_vec = [&](auto visit) {
        UNROLL
        for (uint32_t i = 0; i < HELD_VECS; ++i) {
            if (first + i * step < length) visit(first + i * step, held[i]);
        }
        for (int64_t at = first + HELD_VECS * step; at < length; at += step) visit(at, read(at));
    };

    T peak = lowest<T>(), total = 0;
    for_each_vec([&](int64_t, const Vec<T>& vec) { FOR_EACH_LANE(j) peak = fmax(peak, vec.lane[j]); });
    peak = group_reduce(peak, args.lanes, 1, [](T one, T other) { return fmax(one, other); });
    for_each_vec([&](int64_t, const Vec<T>& vec) { FOR_EACH_LANE(j) total += exp(vec.lane[j] - peak); });
    total = group_reduce(total, args.lanes, 1, [](T one, T other) { return one + other; });

    const T norm = args.logarithm ? log(total) : T(1) / total;
    for_each_vec([&](int64_t at, const Vec<T>& vec) {
        const auto result =
            convert_vec<T>(vec, [&](T x) { return args.logarithm ? x - peak - norm : exp(x - peak) * norm; });
        store_vec(args.output, place.at[0] + at * args.output_stride, args.output_stride, valid(at), result);
    });
}

COOPERATIVE_KERNEL(softmax_f32, SoftmaxArgs, THREADS, 4) { softmax_rows<float>(args); }
COOPERATIVE_KERNEL(softmax_f64, SoftmaxArgs, THREADS, 1) { softmax_rows<double>(args); }

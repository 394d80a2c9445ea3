// Products of tiny or very thin matrices. A thread sums a vector of results straight from memory, and only the L1 cache
// shares its loads with others.
#include "common/access.cuh"

#include "abi/gemm.h"

template <class T> static DEVICE void multiply(const GemmDirectArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), VEC_SIZE);
    const auto& lane_strides = args.offsets.strides[0];
    const T *const a = pointer<T>(args.factors[0], place.at[1]), *const b = pointer<T>(args.factors[1], place.at[2]);

    Vec<T> totals = {};
    // With no branch in the loop, the loads of several depths are in flight together.
    const auto accumulate = [&](auto read_a, auto read_b) {
        for (int64_t depth = 0; depth < args.depth; ++depth) {
            const Vec<T> left = read_a(a + depth * args.depth_strides[0], lane_strides[1]);
            const Vec<T> right = read_b(b + depth * args.depth_strides[1], lane_strides[2]);
            FOR_EACH_LANE(j) totals.lane[j] += left.lane[j] * right.lane[j];
        }
    };
    const auto repeated = [](const T* first, int64_t) { return Vec<T>{{*first, *first, *first, *first}}; };
    const auto adjacent = [](const T* first, int64_t) { return *reinterpret_cast<const Vec<T>*>(first); };
    const auto strided = [&](const T* first, int64_t stride) {
        Vec<T> vec;
        FOR_EACH_LANE(j) vec.lane[j] = first[minimum(j, place.valid - 1) * stride];
        return vec;
    };
    const bool has_vectors = args.depth_strides[1] % VEC_SIZE == 0 && is_vector(b, lane_strides[2], place.valid);
    if (lane_strides[1] != 0) accumulate(strided, strided);
    else if (has_vectors) accumulate(repeated, adjacent);
    else accumulate(repeated, strided);

    const auto read = [&](uint64_t address, int operand) {
        if (address == 0) return Vec<T>{};
        return read_vec(pointer<T>(address, place.at[operand]), lane_strides[operand], place.valid);
    };
    const Vec<T> addend = read(args.addend, 3), residual = read(args.residual, 4);
    const T alpha = from_bits<T>(args.alpha), beta = from_bits<T>(args.beta);
    FOR_EACH_LANE(j) {
        const T sum = alpha * totals.lane[j] + beta * addend.lane[j];
        totals.lane[j] = (args.has_relu ? maximum(sum, T(0)) : sum) + residual.lane[j];
    }
    write_vec(pointer<T>(args.c, place.at[0]), lane_strides[0], place.valid, totals);
}

KERNEL(gemm_direct_f32, GemmDirectArgs, THREADS) { multiply<float>(args); }
KERNEL(gemm_direct_f64, GemmDirectArgs, THREADS) { multiply<double>(args); }

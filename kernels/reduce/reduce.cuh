// The reduction kernels, for any accumulator.
//
// An accumulator has `empty(fold)`, `add(term, index, fold)`, a commutative `merge(other, fold)` and `finish(args, offset)`.
// Threads, and then blocks, are combined in a fixed order, so a result repeats bit for bit.
#pragma once

#include "common/access.cuh"
#include "common/group.cuh"

#include "abi/reduce.h"

// Loads in flight per thread.
constexpr uint32_t READ_AHEAD = 4;

template <class T> DEVICE Pack<T> terms(const ReduceArgs& args, Pack<T> x, int64_t y_offset, int64_t y_stride, uint32_t valid) {
    if (args.term == Term::Value) return x;
    if (args.term == Term::Abs) return convert_pack<T>(x, [](T value) { return magnitude(value); });
    if (args.term == Term::Square) return convert_pack<T>(x, [](T value) { return value * value; });
    if (args.term == Term::NonZero) return convert_pack<T>(x, [](T value) { return value != T(0); });
    if (args.term == Term::Zero) return convert_pack<T>(x, [](T value) { return value == T(0); });
    const Pack<T> y = load_pack<T>(args.inputs[1], y_offset, y_stride, valid);
    FOR_EACH_LANE(j) {
        const T gap = distance(x.lane[j], y.lane[j]);
        x.lane[j] = args.term == Term::Product ? x.lane[j] * y.lane[j] : args.term == Term::AbsDifference ? gap : gap * gap;
    }
    return x;
}

template <class T> DEVICE T scaled(const ReduceArgs& args, T total) {
    if constexpr (IS_REAL<T>) return args.take_root ? sqrt(total / T(args.divisor)) : total / T(args.divisor);
    else return total;
}

// With OUTPUTS of 1, packs and neighbouring threads lie along the reduced axes. With PACK, they lie along the kept ones.
// The host picks whichever is contiguous in the input.
template <class T, class Accumulator, uint32_t OUTPUTS> DEVICE void reduce_block(const ReduceArgs& args) {
    constexpr bool ALONG_KEPT = OUTPUTS > 1;
    const uint32_t slots = THREADS / args.lanes;
    const uint32_t lane = ALONG_KEPT ? threadIdx.x / slots : threadIdx.x % args.lanes;
    const uint32_t slot = blockIdx.x * slots + (ALONG_KEPT ? threadIdx.x % slots : threadIdx.x / args.lanes);
    const bool is_live = slot < args.kept.count;
    const auto kept = locate(args.kept, is_live ? slot : 0, OUTPUTS);
    const int64_t* const strides = ALONG_KEPT ? args.kept.strides[0] : args.reduced.strides[0];

    Accumulator totals[OUTPUTS];
    UNROLL
    for (uint32_t j = 0; j < OUTPUTS; ++j) totals[j] = Accumulator::empty(args.fold);

    const uint32_t step = args.lanes * args.splits, count = is_live ? args.reduced.count : 0;
    for (uint32_t first = blockIdx.y * args.lanes + lane; first < count; first += READ_AHEAD * step) {
        Place<3> places[READ_AHEAD];
        Pack<T> packs[READ_AHEAD];
        UNROLL
        for (uint32_t i = 0; i < READ_AHEAD; ++i) {
            if (first + i * step >= count) break;
            places[i] = locate(args.reduced, first + i * step, PACK / OUTPUTS);
            if (ALONG_KEPT) places[i].valid = kept.valid;
            packs[i] = load_pack<T>(args.inputs[0], kept.at[0] + places[i].at[0], strides[0], places[i].valid);
        }
        UNROLL
        for (uint32_t i = 0; i < READ_AHEAD; ++i) {
            if (first + i * step >= count) break;
            const Pack<T> pack = terms(args, packs[i], kept.at[1] + places[i].at[1], strides[1], places[i].valid);
            FOR_EACH_LANE(j) {
                const int64_t index = places[i].at[2] + (ALONG_KEPT ? 0 : j * strides[2]);
                if (j < places[i].valid) totals[j % OUTPUTS].add(pack.lane[j], index, args.fold);
            }
        }
    }

    const auto merge = [&](Accumulator one, Accumulator other) { return one.merge(other, args.fold); };
    UNROLL
    for (uint32_t j = 0; j < OUTPUTS; ++j) {
        const Accumulator total = group_reduce(totals[j], args.lanes, ALONG_KEPT ? slots : 1, merge);
        if (!is_live || lane != 0) continue;
        if (args.splits > 1) *pointer<Accumulator>(args.partials, (int64_t(slot) * OUTPUTS + j) * args.splits + blockIdx.y) = total;
        else if (j < kept.valid) total.finish(args, kept.at[2] + j * args.kept.strides[0][2]);
    }
}

// A warp combines the splits of one output.
template <class Accumulator> DEVICE void finish_splits(const ReduceArgs& args) {
    const uint32_t output = thread_number() / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    const uint32_t slot = output / args.kept_pack, j = output % args.kept_pack;
    const bool is_live = slot < args.kept.count;

    Accumulator total = Accumulator::empty(args.fold);
    for (uint32_t split = lane; is_live && split < args.splits; split += WARP_SIZE) {
        total = total.merge(*pointer<Accumulator>(args.partials, int64_t(output) * args.splits + split), args.fold);
    }
    total = group_reduce(total, WARP_SIZE, 1, [&](Accumulator one, Accumulator other) { return one.merge(other, args.fold); });
    if (!is_live || lane != 0) return;
    const auto kept = locate(args.kept, slot, args.kept_pack);
    if (j < kept.valid) total.finish(args, kept.at[2] + j * args.kept.strides[0][2]);
}

#define REDUCE_KERNELS(name, T, Accumulator)                                                                      \
    static_assert(sizeof(Accumulator<T>) <= 24, "the host sets aside 24 bytes for each partial result");          \
    COOPERATIVE_KERNEL(name##_rows, ReduceArgs, THREADS, 1) { reduce_block<T, Accumulator<T>, 1>(args); }         \
    COOPERATIVE_KERNEL(name##_columns, ReduceArgs, THREADS, 1) { reduce_block<T, Accumulator<T>, PACK>(args); }   \
    COOPERATIVE_KERNEL(name##_finish, ReduceArgs, THREADS, 1) { finish_splits<Accumulator<T>>(args); }

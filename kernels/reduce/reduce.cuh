// The reduction kernels, for any accumulator.
//
// An accumulator has `empty(fold)`, `add(term, index, fold)`, a commutative `merge(other, fold)` and
// `finish(args, offset)`. Threads, and then blocks, are combined in a fixed order, so a result repeats bit for bit.
#pragma once

#include "common/access.cuh"
#include "common/group.cuh"

#include "abi/reduce.h"

// Vector loads in flight per thread.
constexpr uint32_t READ_AHEAD = 4;

template <class T> DEVICE Vec<T> single_terms(Term term, Vec<T> x) {
    if (term == Term::Value) return x;
    if (term == Term::Abs) return convert_vec<T>(x, [](T value) { return magnitude(value); });
    if (term == Term::Square) return convert_vec<T>(x, [](T value) { return value * value; });
    return convert_vec<T>(x, [=](T value) { return (value == T(0)) == (term == Term::Zero); });
}

template <class T> DEVICE Vec<T> pair_terms(Term term, Vec<T> x, Vec<T> y) {
    FOR_EACH_LANE(j) {
        const T gap = distance(x.lane[j], y.lane[j]);
        x.lane[j] = term == Term::Product ? x.lane[j] * y.lane[j] : term == Term::AbsDifference ? gap : gap * gap;
    }
    return x;
}

template <class T> DEVICE T scaled(const ReduceArgs& args, T total) {
    if constexpr (IS_REAL<T>) return args.take_root ? sqrt(total / T(args.divisor)) : total / T(args.divisor);
    else return total;
}

// Where a reduction's first input comes from, unless it is computed in the same launch.
template <class T> struct FromMemory {
    static constexpr bool IS_MEMORY = true;
    const Array& array;

    DEVICE Vec<T> read(int64_t offset, int64_t stride, uint32_t valid) const {
        return load_vec<T>(array, offset, stride, valid);
    }
};

// With OUTPUTS of 1, vectors and neighbouring threads lie along the reduced axes. With VEC_SIZE, they lie along the
// kept ones. The host picks whichever is contiguous in the input.
template <class T, class Accumulator, uint32_t OUTPUTS, class Source>
DEVICE void reduce_block(const ReduceArgs& args, const Source& source) {
    constexpr bool ALONG_KEPT = OUTPUTS > 1;
    const uint32_t slots = THREADS / args.lanes;
    const uint32_t lane = ALONG_KEPT ? threadIdx.x / slots : threadIdx.x % args.lanes;
    const uint32_t slot = blockIdx.x * slots + (ALONG_KEPT ? threadIdx.x % slots : threadIdx.x / args.lanes);
    const bool is_live = slot < args.kept.count;
    const auto kept = locate(args.kept, is_live ? slot : 0, OUTPUTS);
    const int64_t* const strides = ALONG_KEPT ? args.kept.strides[0] : args.reduced.strides[0];

    struct Totals {
        Accumulator of[OUTPUTS];
    } totals;
    UNROLL
    for (uint32_t j = 0; j < OUTPUTS; ++j) totals.of[j] = Accumulator::empty(args.fold);
    const auto add = [&](const Vec<T>& terms, int64_t index, uint32_t valid) {
        FOR_EACH_LANE(j) {
            const int64_t own_index = index + (ALONG_KEPT ? 0 : j * strides[2]);
            if (j < valid) totals.of[j % OUTPUTS].add(terms.lane[j], own_index, args.fold);
        }
    };

    const uint32_t step = args.lanes * args.splits, count = is_live ? args.reduced.count : 0;
    uint32_t next = blockIdx.y * args.lanes + lane;
    const bool reads_ahead = Source::IS_MEMORY && args.is_vectors;
    // No branch on a type or an edge may come between these loads, or each would wait for the one before it.
    NO_UNROLL
    for (; reads_ahead && next + (READ_AHEAD - 1) * step < count; next += READ_AHEAD * step) {
        Vec<T> vecs[READ_AHEAD];
        int64_t offsets[READ_AHEAD], indices[READ_AHEAD];
        UNROLL
        for (uint32_t i = 0; i < READ_AHEAD; ++i) {
            const auto place = locate(args.reduced, next + i * step, VEC_SIZE / OUTPUTS);
            offsets[i] = kept.at[0] + place.at[0];
            indices[i] = place.at[2];
        }
        if (!IS_REAL<T> && args.inputs[0].dtype == Type::Bool) {
            UNROLL
            for (uint32_t i = 0; i < READ_AHEAD; ++i) {
                const auto mask = *pointer<Vec<uint8_t>>(args.inputs[0].address + offsets[i]);
                vecs[i] = convert_vec<T>(mask, [](uint8_t x) { return x != 0; });
            }
        } else {
            UNROLL
            for (uint32_t i = 0; i < READ_AHEAD; ++i) {
                vecs[i] = *reinterpret_cast<const Vec<T>*>(pointer<T>(args.inputs[0].address, offsets[i]));
            }
        }
        UNROLL
        for (uint32_t i = 0; i < READ_AHEAD; ++i) add(single_terms(args.term, vecs[i]), indices[i], VEC_SIZE);
    }
    NO_UNROLL
    for (; next < count; next += step) {
        const auto place = locate(args.reduced, next, VEC_SIZE / OUTPUTS);
        const uint32_t valid = ALONG_KEPT ? kept.valid : place.valid;
        const Vec<T> x = source.read(kept.at[0] + place.at[0], strides[0], valid);
        const auto y = [&] { return load_vec<T>(args.inputs[1], kept.at[1] + place.at[1], strides[1], valid); };
        const bool is_pair = Source::IS_MEMORY && args.term >= Term::Product;
        add(is_pair ? pair_terms(args.term, x, y()) : single_terms(args.term, x), place.at[2], valid);
    }

    totals = group_reduce(totals, args.lanes, ALONG_KEPT ? slots : 1, [&](Totals one, const Totals& other) {
        UNROLL
        for (uint32_t j = 0; j < OUTPUTS; ++j) one.of[j] = one.of[j].merge(other.of[j], args.fold);
        return one;
    });
    if (!is_live || lane != 0) return;
    UNROLL
    for (uint32_t j = 0; j < OUTPUTS; ++j) {
        const Accumulator& total = totals.of[j];
        const int64_t partial = (int64_t(slot) * OUTPUTS + j) * args.splits + blockIdx.y;
        if (args.splits > 1) *pointer<Accumulator>(args.partials, partial) = total;
        else if (j < kept.valid) total.finish(args, kept.at[2] + j * args.kept.strides[0][2]);
    }
}

// A warp combines the splits of one output.
template <class Accumulator> DEVICE void finish_splits(const ReduceArgs& args) {
    // Its time is its waits for memory, and it has registers to spare.
    constexpr uint32_t AHEAD = sizeof(Accumulator) > 8 ? READ_AHEAD : 4 * READ_AHEAD;
    const uint32_t output = thread_number() / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    const uint32_t slot = output / args.kept_vec_size, j = output % args.kept_vec_size;
    const bool is_live = slot < args.kept.count;
    const auto merge = [&](Accumulator one, Accumulator other) { return one.merge(other, args.fold); };

    Accumulator total = Accumulator::empty(args.fold);
    const Accumulator* const partials = pointer<Accumulator>(args.partials, int64_t(output) * args.splits);
    NO_UNROLL
    for (uint32_t first = lane; is_live && first < args.splits; first += AHEAD * WARP_SIZE) {
        Accumulator ahead[AHEAD];
        UNROLL
        for (uint32_t i = 0; i < AHEAD; ++i) ahead[i] = partials[minimum(first + i * WARP_SIZE, args.splits - 1)];
        UNROLL
        for (uint32_t i = 0; i < AHEAD; ++i) {
            if (first + i * WARP_SIZE < args.splits) total = merge(total, ahead[i]);
        }
    }
    total = group_reduce(total, WARP_SIZE, 1, merge);
    if (!is_live || lane != 0) return;
    const auto kept = locate(args.kept, slot, args.kept_vec_size);
    if (j < kept.valid) total.finish(args, kept.at[2] + j * args.kept.strides[0][2]);
}

// Four blocks on a multiprocessor keep enough loads in flight. Wide types need the registers more.
#define REDUCE_KERNEL(name, T) COOPERATIVE_KERNEL(name, ReduceArgs, THREADS, 16 / sizeof(T))

#define REDUCE_KERNELS(name, T, Accumulator)                                                                   \
    static_assert(sizeof(Accumulator<T>) <= 24, "the host sets aside 24 bytes for each partial result");       \
    REDUCE_KERNEL(name##_rows, T) { reduce_block<T, Accumulator<T>, 1>(args, FromMemory<T>{args.inputs[0]}); } \
    REDUCE_KERNEL(name##_columns, T) {                                                                         \
        reduce_block<T, Accumulator<T>, VEC_SIZE>(args, FromMemory<T>{args.inputs[0]});                        \
    }                                                                                                          \
    REDUCE_KERNEL(name##_finish, T) { finish_splits<Accumulator<T>>(args); }

// A thread's few vectors of a matrix. They are all asked for before the first is used, so they share one wait.
#pragma once

#include "common/access.cuh"
#include "common/group.cuh"

#include "abi/rows.h"

using Floats = Vec<float>;
using Vecs = Floats[ROW_VECS];

#define FOR_EACH_VEC(i) \
    UNROLL              \
    for (uint32_t i = 0; i < ROW_VECS; ++i)

DEVICE Floats operator+(Floats one, const Floats& other) {
    FOR_EACH_LANE(j) one.lane[j] += other.lane[j];
    return one;
}

template <class T> DEVICE T group_sum(T value, uint32_t lanes, uint32_t step) {
    return group_reduce(value, lanes, step, [](const T& one, const T& other) { return one + other; });
}

// Where the vectors are: the first, the way to the next, and how many exist.
struct Span {
    uint32_t row, column, down, across, count;

    template <class S> DEVICE Vec<S>& at(const Rows& rows, uint32_t i) const {
        const int64_t offset = (row + i * down) * rows.pitch + (column + i * across);
        return *reinterpret_cast<Vec<S>*>(pointer<S>(rows.array.address, offset));
    }

    template <class S> DEVICE void read(Vec<S> (&vecs)[ROW_VECS], const Rows& rows) const {
        FOR_EACH_VEC(i) {
            vecs[i] = {};
            if (i < count) vecs[i] = at<S>(rows, i);
        }
    }

    // Vectors that do not exist are zero, unless the whole matrix is absent.
    DEVICE void load(Vecs& vecs, const Rows& rows, float if_absent = 0) const {
        if (rows.array.address == 0) {
            FOR_EACH_VEC(i) vecs[i] = {{if_absent, if_absent, if_absent, if_absent}};
        } else if (rows.array.dtype == Type::F32) {
            read(vecs, rows);
        } else {
            Vec<uint16_t> halves[ROW_VECS];
            read(halves, rows);
            if (rows.array.dtype == Type::BF16) {
                FOR_EACH_VEC(i) vecs[i] = convert_vec<float>(halves[i], [](auto x) { return bfloat16_to_float(x); });
            } else {
                FOR_EACH_VEC(i) vecs[i] = convert_vec<float>(halves[i], [](auto x) { return half_to_float(x); });
            }
        }
    }

    template <class S, class Narrow> DEVICE void write(const Rows& rows, const Vecs& vecs, Narrow narrow) const {
        FOR_EACH_VEC(i) if (i < count) at<S>(rows, i) = convert_vec<S>(vecs[i], narrow);
    }

    // Does nothing if the matrix is absent.
    DEVICE void store(const Rows& rows, const Vecs& vecs) const {
        if (rows.array.address == 0) return;
        if (rows.array.dtype == Type::F32) write<float>(rows, vecs, [](float x) { return x; });
        else if (rows.array.dtype == Type::F16) write<uint16_t>(rows, vecs, [](float x) { return float_to_half(x); });
        else write<uint16_t>(rows, vecs, [](float x) { return float_to_bfloat16(x); });
    }
};

// How many of `first`, `first + step` and so on are below `end`, up to a thread's share.
DEVICE uint32_t count_below(uint32_t end, uint32_t first, uint32_t step) {
    uint32_t count = 0;
    FOR_EACH_VEC(i) count += first + i * step < end;
    return count;
}

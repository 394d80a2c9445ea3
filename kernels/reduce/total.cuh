// The accumulator of sums, products, maxima and minima.
#pragma once

#include "reduce/reduce.cuh"

template <class T> struct Total {
    T value;

    static DEVICE Total empty(Fold fold) {
        return {fold == Fold::Sum       ? T(0)
                : fold == Fold::Product ? T(1)
                : fold == Fold::Max     ? lowest<T>()
                                        : highest<T>()};
    }

    DEVICE Total merge(Total other, Fold fold) const {
        if (fold == Fold::Sum) return {value + other.value};
        if (fold == Fold::Product) return {value * other.value};
        return {fold == Fold::Max ? maximum(value, other.value) : minimum(value, other.value)};
    }

    DEVICE void add(T term, int64_t, Fold fold) { *this = merge({term}, fold); }

    DEVICE void finish(const ReduceArgs& args, int64_t offset) const {
        store(args.output, offset, scaled(args, value));
    }
};

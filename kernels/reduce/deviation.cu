// The sum of squared distances from the mean, in one pass: Welford's update, and Chan's rule to merge.
#include "reduce/reduce.cuh"

template <class T> struct Deviation {
    T count, mean, squares;

    static DEVICE Deviation empty(Fold) { return {0, 0, 0}; }

    DEVICE Deviation merge(Deviation other, Fold) const {
        if (count == 0 || other.count == 0) return count == 0 ? other : *this;
        const T total = count + other.count, gap = other.mean - mean, share = other.count / total;
        return {total, mean + gap * share, squares + other.squares + gap * gap * count * share};
    }

    DEVICE void add(T term, int64_t, Fold) {
        const T gap = term - mean;
        count += 1;
        mean += gap * (T(1) / count);
        squares += gap * (term - mean);
    }

    DEVICE void finish(const ReduceArgs& args, int64_t offset) const {
        store(args.output, offset, scaled(args, squares));
    }
};

REDUCE_KERNELS(deviation_f32, float, Deviation)
REDUCE_KERNELS(deviation_f64, double, Deviation)

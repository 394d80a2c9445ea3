// The index of a maximum, of a minimum, or of the first or last term that is not zero.
#include "reduce/reduce.cuh"

template <class T> struct Position {
    // -1 until there is a candidate.
    int64_t index;
    T value;

    static DEVICE Position empty(Fold) { return {-1, T(0)}; }

    DEVICE bool is_beaten_by(Position other, Fold fold) const {
        if (index < 0 || other.index < 0) return index < 0;
        if (fold == Fold::Last) return other.index > index;
        if (fold == Fold::First || other.value == value || (is_nan(value) && is_nan(other.value))) return other.index < index;
        return is_nan(other.value) || (fold == Fold::ArgMax ? other.value > value : other.value < value);
    }

    DEVICE Position merge(Position other, Fold fold) const { return is_beaten_by(other, fold) ? other : *this; }

    DEVICE void add(T term, int64_t at, Fold fold) {
        // Nearly every term loses outright, which one comparison shows.
        const bool loses = fold == Fold::ArgMax ? term < value : fold == Fold::ArgMin ? term > value : term == T(0);
        if (loses && (index >= 0 || fold == Fold::First || fold == Fold::Last)) return;
        *this = merge({at, term}, fold);
    }

    DEVICE void finish(const ReduceArgs& args, int64_t offset) const { store(args.output, offset, index); }
};

REDUCE_KERNELS(position_f32, float, Position)
REDUCE_KERNELS(position_f64, double, Position)
REDUCE_KERNELS(position_i64, int64_t, Position)
REDUCE_KERNELS(position_u64, uint64_t, Position)

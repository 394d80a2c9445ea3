// The index of a maximum, of a minimum, or of the first or last term that is not zero.
//
// Each is the term of the highest rank, and among those the lowest index. One rule needs no branch in the inner loop.
#include "reduce/reduce.cuh"

template <class T, class Rank> struct Ranked {
    static constexpr Rank TOP_BIT = Rank(1) << (8 * sizeof(Rank) - 1);

    // Negated for Fold::Last.
    int64_t index;
    Rank rank;

    static DEVICE Rank rank_of(T term, Fold fold) {
        if (fold == Fold::First || fold == Fold::Last) return term != T(0);
        // Adding zero makes -0 equal to 0.
        Rank bits = bit_cast<Rank>(T(term + T(0)));
        if constexpr (IS_REAL<T>) bits ^= bits & TOP_BIT ? ~Rank(0) : TOP_BIT;
        else if constexpr (!IS_SAME<T, Rank>) bits ^= TOP_BIT;
        return is_nan(term) ? ~Rank(0) : fold == Fold::ArgMin ? ~bits : bits;
    }

    static DEVICE Ranked empty(Fold) { return {highest<int64_t>(), 0}; }

    DEVICE Ranked merge(Ranked other, Fold) const {
        const bool is_beaten = (other.rank > rank) | ((other.rank == rank) & (other.index < index));
        return {is_beaten ? other.index : index, is_beaten ? other.rank : rank};
    }

    DEVICE void add(T term, int64_t at, Fold fold) {
        *this = merge({fold == Fold::Last ? -at : at, rank_of(term, fold)}, fold);
    }

    DEVICE void finish(const ReduceArgs& args, int64_t offset) const {
        const bool found_none = (args.fold == Fold::First || args.fold == Fold::Last) && rank == 0;
        store(args.output, offset, found_none ? int64_t(-1) : magnitude(index));
    }
};

template <class T> using NarrowPosition = Ranked<T, uint32_t>;
template <class T> using Position = Ranked<T, uint64_t>;

REDUCE_KERNELS(position_f32, float, NarrowPosition)
REDUCE_KERNELS(position_f64, double, Position)
REDUCE_KERNELS(position_i64, int64_t, Position)
REDUCE_KERNELS(position_u64, uint64_t, Position)

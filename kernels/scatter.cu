// Applies updates that are sorted by the row they go to. One thread takes all the updates of a vector of the target, in
// order, so there are no atomics. It crosses a long run in a few steps, by way of summaries of aligned blocks.
// Assignments may stay unsorted, since only the last to each row counts.
#include "common/access.cuh"

#include "abi/scatter.h"

template <class T> static DEVICE void apply(Scatter operation, Vec<T>& values, const Vec<T>& updates) {
    const auto each = [&](auto combine) { FOR_EACH_LANE(j) values.lane[j] = combine(values.lane[j], updates.lane[j]); };
    switch (operation) {
        case Scatter::Add: return each([](T x, T u) { return x + u; });
        case Scatter::Subtract: return each([](T x, T u) { return x - u; });
        case Scatter::Multiply: return each([](T x, T u) { return x * u; });
        case Scatter::Divide: return each([](T x, T u) { return quotient(x, u); });
        case Scatter::ReverseSubtract: return each([](T x, T u) { return u - x; });
        case Scatter::ReverseDivide: return each([](T x, T u) { return quotient(u, x); });
        case Scatter::Minimum: return each([](T x, T u) { return minimum(x, u); });
        case Scatter::Maximum: return each([](T x, T u) { return maximum(x, u); });
        default: values = updates;
    }
}

static DEVICE uint32_t key_of(const ScatterArgs& args, uint64_t entry) { return pointer<uint32_t>(args.keys)[entry]; }

static DEVICE uint64_t block_length(uint32_t level) { return 1ull << SUMMARY_BITS * level; }

static DEVICE bool has_key(const ScatterArgs& args, uint64_t entry, uint32_t key) {
    return entry < args.entries && key_of(args, entry) == key;
}

// Where the run of an entry's key ends. The steps double and then halve, so a short run takes few.
static DEVICE uint64_t end_of_run(const ScatterArgs& args, uint64_t entry, uint32_t key) {
    uint64_t step = 1;
    for (; has_key(args, entry + step, key); step *= 2) entry += step;
    for (step /= 2; step > 0; step /= 2) entry += has_key(args, entry + step, key) ? step : 0;
    return entry + 1;
}

template <class T>
static DEVICE T* summary_at(const ScatterArgs& args, const Place<4>& place, uint64_t entry, uint32_t level) {
    return pointer<T>(args.summaries[level - 1], (entry >> SUMMARY_BITS * level) * args.row_length + place.at[2]);
}

// The thread's vector of the block that starts at `entry`. A block of level 0 is one update.
template <class T>
static DEVICE Vec<T> read_block(const ScatterArgs& args, const Place<4>& place, uint64_t entry, uint32_t level) {
    const int64_t* const strides = args.offsets.strides[0];
    if (level > 0) return read_vec(summary_at<T>(args, place, entry, level), strides[2], place.valid);
    const int64_t row = args.positions == 0 ? entry : pointer<uint32_t>(args.positions)[entry];
    return load_vec<T>(args.updates, place.at[1] + row * args.update_stride, strides[1], place.valid);
}

// Divisors are merged only for a narrower target, to which 1e300 is as good as infinite. Their product stops there and
// at 1e-300, since zero may be divided by any number of small divisors, but not by zero.
static DEVICE double merged_divisors(double one, double other) {
    const bool is_ordinary = one != 0 && other != 0 && is_finite(one) && is_finite(other);
    return is_ordinary ? copysign(clamp(fabs(one * other), 1e-300, 1e300), one * other) : one * other;
}

template <class T> static DEVICE void summarise(const ScatterArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), VEC_SIZE);
    const uint32_t level = args.levels + 1;
    const uint64_t first = place.at[3] * block_length(level);
    const uint64_t step = block_length(args.levels);
    if (!has_key(args, first + block_length(level) - 1, key_of(args, first))) return;

    const Scatter operation = args.operation == Scatter::Subtract ? Scatter::Add : args.operation;
    Vec<T> summary = read_block<T>(args, place, first, args.levels);
    NO_UNROLL
    for (uint32_t part = 1; part < block_length(1); ++part) {
        const Vec<T> next = read_block<T>(args, place, first + part * step, args.levels);
        if (IS_SAME<T, double> && operation == Scatter::Divide) {
            FOR_EACH_LANE(j) summary.lane[j] = merged_divisors(summary.lane[j], next.lane[j]);
        } else {
            apply(operation, summary, next);
        }
    }
    write_vec(summary_at<T>(args, place, first, level), args.offsets.strides[0][2], place.valid, summary);
}

template <class T> static DEVICE T over_root(T x, uint64_t count) {
    if constexpr (IS_REAL<T>) return x / sqrt(T(count));
    else return T(to_unsigned(double(x) / sqrt(double(count))));
}

template <class T> static DEVICE void scatter(const ScatterArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), VEC_SIZE);
    uint64_t entry = place.at[3];
    const uint32_t key = key_of(args, entry);
    if (key >= args.target_rows) return;
    const bool assigns = args.operation == Scatter::Assign;
    // The thread at the start of a run does its work, but of assignments only the last counts.
    const bool is_idle = args.winners != 0 ? pointer<uint32_t>(args.winners)[key] != entry + 1
                         : assigns         ? has_key(args, entry + 1, key)
                                           : entry > 0 && key_of(args, entry - 1) == key;
    if (is_idle) return;

    const int64_t offset = place.at[0] + key * args.target_stride;
    const int64_t stride = args.offsets.strides[0][0];
    Scatter operation = args.outcome == Outcome::Updated ? args.operation : Scatter::Assign;
    Vec<T> values = operation == Scatter::Assign ? Vec<T>{} : load_vec<T>(args.target, offset, stride, place.valid);
    const uint64_t end = assigns ? entry + 1 : end_of_run(args, entry, key), count = end - entry;
    const auto fits = [&](uint32_t level) {
        return level <= args.levels && (entry & (block_length(level) - 1)) == 0 && entry + block_length(level) <= end;
    };
    NO_UNROLL
    for (uint32_t level = 0; entry < end; entry += block_length(level)) {
        while (fits(level + 1)) ++level;
        while (!fits(level)) --level;
        apply(operation, values, read_block<T>(args, place, entry, level));
        operation = args.operation;
    }
    if (args.outcome == Outcome::Mean) {
        FOR_EACH_LANE(j) values.lane[j] /= T(count);
    } else if (args.outcome == Outcome::OverRoot) {
        FOR_EACH_LANE(j) values.lane[j] = over_root(values.lane[j], count);
    }
    store_vec(args.target, offset, stride, place.valid, values);
}

// A maximum is the same in any order. The last entries go first, so that the others can mostly do without the atomic.
KERNEL(scatter_claim, ClaimArgs, THREADS) {
    if (thread_number() >= args.entries) return;
    const uint32_t* const keys = pointer<uint32_t>(args.keys);
    const uint32_t claim = args.entries - thread_number(), key = keys[claim - 1];
    if (key >= args.rows || (claim < args.entries && keys[claim] == key)) return;
    uint32_t* const winner = pointer<uint32_t>(args.winners, key);
    if (*winner < claim) atomic_max(winner, claim);
}

#define SCATTER_KERNELS(suffix, T)                                                  \
    KERNEL(scatter_summary_##suffix, ScatterArgs, THREADS) { summarise<T>(args); }  \
    KERNEL(scatter_##suffix, ScatterArgs, THREADS) { scatter<T>(args); }

SCATTER_KERNELS(f32, float)
SCATTER_KERNELS(f64, double)
SCATTER_KERNELS(i64, int64_t)
SCATTER_KERNELS(u64, uint64_t)

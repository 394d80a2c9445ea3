// Word2Vec. A block takes a run of examples, one after another, as a thread of the CPU backend does.
//
// An example's hidden vector is the mean of its context words. Each of its tree nodes and samples is a logistic
// regression on that vector. Blocks share rows without locks, but add atomically, so that no update is lost.
#include "common/access.cuh"

#include "abi/words.h"

constexpr int32_t NO_ROW = -1;
// The table of sigmoids spans this far on each side of zero.
constexpr int SATURATION = 6;

template <class T> struct Example {
    int32_t context[MAX_ROWS];
    bool is_locked[MAX_ROWS];
    // The tree nodes, then the samples.
    int32_t rows[MAX_ROWS];
    // First each row's label, then the step for its error.
    T steps[MAX_ROWS];
};

static DEVICE int64_t offset(const Table& table, int64_t row, int64_t column) {
    return row * table.row_stride + column * table.column_stride;
}

template <class T> static DEVICE T entry(const Table& table, int64_t row, int64_t column = 0) {
    if (table.array.address == 0) return from_bits<T>(table.array.value);
    return load<T>(table.array, offset(table, row, column));
}

// Weights of the kernel's own type are read with no branch, so that the loads of a loop overlap.
template <class T, bool IS_NATIVE> struct Weights {
    static DEVICE T get(const Table& table, int64_t row, int64_t column) {
        if constexpr (IS_NATIVE) return *pointer<T>(table.array.address, offset(table, row, column));
        else return load<T>(table.array, offset(table, row, column));
    }

    static DEVICE void add(const Table& table, int64_t row, int64_t column, T change) {
        if constexpr (IS_NATIVE) atomic_add(pointer<T>(table.array.address, offset(table, row, column)), change);
        else store(table.array, offset(table, row, column), get(table, row, column) + change);
    }
};

// A negative index is padding.
static DEVICE int32_t checked_row(const WordArgs& args, int64_t index, const Table& table) {
    return index >= 0 && check_index(index, table.rows, args.assert_slot) ? int32_t(index) : NO_ROW;
}

// Sample 0 is the word itself. The others come from word2vec's linear congruential generator.
static DEVICE int32_t sample(const WordArgs& args, int64_t example, uint32_t number) {
    const int64_t word = entry<int64_t>(args.words, example);
    const int64_t words = args.sample_weights.rows;
    if (number == 0) return checked_row(args, word, args.sample_weights);
    uint64_t state = entry<int64_t>(args.seeds, example);
    for (uint32_t i = 0; i < number; ++i) state = state * 25214903917ull + 11;
    const uint64_t bits = args.signed_seeds ? magnitude(int64_t(state) >> 16) : state >> 16;
    int64_t drawn = to_integer(entry<double>(args.noise, 0, bits % args.noise.columns));
    if (drawn < 0 || drawn >= words) drawn = words > 1 ? int64_t(state % (words - 1)) + 1 : NO_ROW;
    return drawn == word ? NO_ROW : int32_t(drawn);
}

template <class T> static DEVICE void look_up(const WordArgs& args, int64_t example, Example<T>& shared) {
    for (uint32_t i = threadIdx.x; i < args.context.columns; i += THREADS) {
        shared.context[i] = checked_row(args, entry<int64_t>(args.context, example, i), args.vectors);
        shared.is_locked[i] = i < args.locks.columns && entry<int64_t>(args.locks, example, i) == 1;
    }
    // Counting from the last thread lets these loads overlap those above.
    const uint32_t depth = args.nodes.columns;
    for (uint32_t i = THREADS - 1 - threadIdx.x; i < depth + args.samples; i += THREADS) {
        shared.rows[i] = i < depth ? checked_row(args, entry<int64_t>(args.nodes, example, i), args.node_weights)
                                   : sample(args, example, i - depth);
        shared.steps[i] = i < depth ? T(1 - entry<int64_t>(args.codes, example, i)) : T(i == depth);
    }
}

// A saturated tree node learns nothing, but a saturated sample does if it is on the wrong side.
template <class T> static DEVICE T error_of(const WordArgs& args, T score, T label, bool is_node) {
    if (fabs(score) > T(SATURATION)) return is_node ? T(0) : label - T(score > T(0));
    const T position = (score + T(SATURATION)) * (T(args.sigmoids.columns) / T(2 * SATURATION));
    return position < T(args.sigmoids.columns) ? label - entry<T>(args.sigmoids, 0, int64_t(position)) : T(0);
}

template <class T, class Weights> static DEVICE void learn(const WordArgs& args, int64_t example, Example<T>& shared) {
    const uint32_t width = args.context.columns;
    const uint32_t depth = args.nodes.columns;
    const uint32_t rows = depth + args.samples;
    const int64_t size = args.vectors.columns;
    const bool is_inferring = args.inferred.columns != 0;
    const auto table_of = [&](uint32_t i) -> const Table& {
        return i < depth ? args.node_weights : args.sample_weights;
    };
    T* const hidden = pointer<T>(args.scratch, blockIdx.x * size);
    const T rate = entry<T>(args.rates, example);
    look_up(args, example, shared);
    sync_block();

    int64_t present = 0;
    for (uint32_t i = 0; i < width; ++i) present += shared.context[i] != NO_ROW;
    for (int64_t d = threadIdx.x; d < size; d += THREADS) {
        T sum = 0;
        for (uint32_t i = 0; i < width; ++i) {
            if (shared.context[i] != NO_ROW) sum += Weights::get(args.vectors, shared.context[i], d);
        }
        if (is_inferring) sum += Weights::get(args.inferred, 0, d);
        hidden[d] = sum / T(maximum<int64_t>(present + is_inferring, 1));
    }
    sync_block();

    const uint32_t lane = threadIdx.x % WARP_SIZE;
    for (uint32_t i = threadIdx.x / WARP_SIZE; i < rows; i += THREADS / WARP_SIZE) {
        if (shared.rows[i] == NO_ROW) continue;
        T score = 0;
        for (int64_t d = lane; d < size; d += WARP_SIZE) {
            score += hidden[d] * Weights::get(table_of(i), shared.rows[i], d);
        }
        score = warp_reduce(score, [](T one, T other) { return one + other; });
        if (lane == 0) shared.steps[i] = rate * error_of(args, score, shared.steps[i], i < depth);
    }
    sync_block();

    const int64_t labels = args.label_counts.columns != 0 ? entry<int64_t>(args.label_counts, example) : 0;
    for (int64_t d = threadIdx.x; d < size; d += THREADS) {
        T change = 0;
        for (uint32_t i = 0; i < rows; ++i) {
            if (shared.rows[i] != NO_ROW) change += shared.steps[i] * Weights::get(table_of(i), shared.rows[i], d);
        }
        if (is_inferring) {
            Weights::add(args.inferred, 0, d, change);
            continue;
        }
        const T activation = hidden[d];
        for (uint32_t i = 0; i < rows; ++i) {
            if (shared.rows[i] != NO_ROW) Weights::add(table_of(i), shared.rows[i], d, shared.steps[i] * activation);
        }
        // The labels are the last of the context.
        int64_t left = present;
        for (uint32_t i = 0; i < width; ++i) {
            if (shared.context[i] == NO_ROW) continue;
            const bool is_trained = left-- <= labels || args.trains_words;
            if (is_trained && !shared.is_locked[i]) Weights::add(args.vectors, shared.context[i], d, change);
        }
    }
    sync_block();
}

template <class T> static DEVICE void learn_run(const WordArgs& args) {
    SHARED Example<T> shared;
    const int64_t first = blockIdx.x * args.examples_per_block;
    for (int64_t example = first; example < minimum(first + args.examples_per_block, args.rates.rows); ++example) {
        if (args.vectors.array.dtype == TYPE_OF<T>) learn<T, Weights<T, true>>(args, example, shared);
        else learn<T, Weights<T, false>>(args, example, shared);
    }
}

COOPERATIVE_KERNEL(words_f32, WordArgs, THREADS, 1) { learn_run<float>(args); }
COOPERATIVE_KERNEL(words_f64, WordArgs, THREADS, 1) { learn_run<double>(args); }

// Attention that never stores its scores, after FlashAttention-2 (Dao, 2023).
//
// A block keeps some queries in shared memory while the keys and values stream past, or the other way round. The
// backward pass is one kernel of each kind. That computes the weights twice, but each result has one writer and a fixed
// order of sums, where the usual single kernel needs atomics.
//
// If few rows are kept and many stream past, those are split over blocks too, and a later launch joins the results.
#pragma once

#include "attention/statistics.cuh"
#include "attention/tiles.cuh"
#include "platform/async_copy.cuh"

namespace {

// The block's head, and the first of its kept rows.
struct Block {
    const AttentionArgs& args;
    uint32_t batch, head, top;
    // Of the head's first query, among all.
    int64_t first_query;

    DEVICE Block(const AttentionArgs& args, const Heads& kept) : args(args) {
        const uint32_t per_head = (kept.rows + ATTENTION_ROWS - 1) / ATTENTION_ROWS, number = blockIdx.x / per_head;
        batch = number / args.heads;
        head = number % args.heads;
        top = blockIdx.x % per_head * ATTENTION_ROWS;
        first_query = int64_t(number) * args.queries.rows;
    }

    DEVICE Matrix of(const Heads& heads) const { return {heads, batch * heads.strides[0] + head * heads.strides[1]}; }

    DEVICE Matrix result(uint32_t which) const {
        const Heads& heads = args.results[which];
        return {heads, of(heads).origin + int64_t(blockIdx.y) * args.batches * heads.strides[0]};
    }

    // A query's place among all. One past the end repeats the last.
    DEVICE int64_t query(uint32_t row) const { return first_query + minimum(row, args.queries.rows - 1); }

    // Of the lane's two kept rows.
    DEVICE uint32_t row(uint32_t half) const { return top + warp_top() + lane_row() + 8 * half; }
};

// What the backward pass needs of a query.
struct alignas(sizeof(Words)) Query {
    Statistics statistics;
    float mean;
};

// Of the four lanes that share a row.
template <class Combine> DEVICE float across_row(float x, Combine combine) {
    x = combine(x, shuffle_xor(x, 1));
    return combine(x, shuffle_xor(x, 2));
}

// The streamed row of element `i` of a lane's scores, counted from the tile's first.
DEVICE uint32_t streamed_row(uint32_t i) { return i / 4 * 8 + 2 * lane_pair() + i % 2; }

// `left` rows are still to stream past, from `start` on.
template <class T, bool KEEPS_QUERIES>
DEVICE void add_mask(typename T::Scores& scores, const Block& block, uint32_t start, uint32_t left) {
    const Heads& heads = block.args.mask;
    const uint32_t kept_rows = KEEPS_QUERIES ? block.args.queries.rows : block.args.keys.rows;
    const int64_t own_stride = heads.strides[KEEPS_QUERIES ? 2 : 3], stride = heads.strides[KEEPS_QUERIES ? 3 : 2];
    const float* const mask = pointer<float>(heads.array.address, block.of(heads).origin + start * stride);
    const float* const rows[2] = {mask + minimum(block.row(0), kept_rows - 1) * own_stride,
                                  mask + minimum(block.row(1), kept_rows - 1) * own_stride};
    const auto add = [&](auto term) {
        UNROLL
        for (uint32_t i = 0; i < T::STEP / 2; ++i) scores[i / 4][i % 4] += term(i / 2 % 2, streamed_row(i));
    };
    // A mask of padding is the same for every query, so few loads at fixed offsets serve.
    if (KEEPS_QUERIES && own_stride == 0 && stride == 1 && left >= T::STEP) {
        add([&](uint32_t, uint32_t streamed) { return mask[streamed]; });
    } else if (!KEEPS_QUERIES && stride == 0) {
        add([&](uint32_t half, uint32_t) { return *rows[half]; });
    } else {
        add([&](uint32_t half, uint32_t streamed) { return streamed < left ? rows[half][streamed * stride] : 0; });
    }
}

// The scaled and masked scores of the tile at `start`. Those past its end are minus infinity.
template <class T, bool KEEPS_QUERIES>
DEVICE void score(typename T::Scores& scores, const Block& block, const typename T::Kept& kept,
                  const typename T::Streamed& streamed, uint32_t start) {
    const AttentionArgs& args = block.args;
    const uint32_t left = (KEEPS_QUERIES ? args.keys.rows : args.queries.rows) - start;
    T::dots(scores, kept, streamed);
    UNROLL
    for (uint32_t i = 0; i < T::STEP / 2; ++i) scores[i / 4][i % 4] *= args.scale;
    if (args.mask.array.address != 0) add_mask<T, KEEPS_QUERIES>(scores, block, start, left);
    if (left < T::STEP) {
        UNROLL
        for (uint32_t i = 0; i < T::STEP / 2; ++i) {
            if (streamed_row(i) >= left) scores[i / 4][i % 4] = lowest<float>();
        }
    }
}

template <class T> struct Stage : T::Pair {
    // If the rows are queries, what is known of each lies in its spare chunk.
    DEVICE Query& query(uint32_t row) { return reinterpret_cast<Query&>(this->spare(row)); }

    DEVICE void fetch_queries(const Block& block, uint32_t start) {
        if (threadIdx.x >= T::STEP) return;
        const int64_t index = block.query(start + threadIdx.x);
        copy_async(query(threadIdx.x).statistics, pointer<Statistics>(block.args.statistics, index));
        copy_async(query(threadIdx.x).mean, pointer<float>(block.args.means, index));
    }
};

template <class T, uint32_t KEPT> struct Shared {
    typename T::Kept kept[KEPT];
    Stage<T> stages[2];

    // Calls `visit(start, stage)` for each step through the split of two arrays, while the next stage is on its way.
    template <bool OF_QUERIES, class Visit>
    DEVICE void stream(const Block& block, const Heads& one, const Heads& other, Visit visit) {
        const uint32_t begin = blockIdx.y * block.args.split_rows;
        const uint32_t end = minimum(begin + block.args.split_rows, one.rows);
        typename T::Reader first(block.of(one), begin), second(block.of(other), begin);
        const auto fetch = [&](Stage<T>& stage, uint32_t start) {
            stage.fetch(0, first, start);
            stage.fetch(1, second, start);
            if constexpr (OF_QUERIES) stage.fetch_queries(block, start);
            cp_async_commit_group();
        };
        fetch(stages[0], begin);
        NO_UNROLL
        for (uint32_t start = begin, stage = 0; start < end; start += T::STEP, stage ^= 1) {
            cp_async_wait_group<0>();
            Stage<T>::fence();
            sync_block();
            if (start + T::STEP < end) fetch(stages[stage ^ 1], start + T::STEP);
            visit(start, stages[stage]);
        }
    }
};

// The softmax is taken as the keys come: when a higher score turns up, all that has been summed is scaled down.
template <class T> DEVICE void forward(const AttentionArgs& args) {
    using Memory = Shared<T, 1>;
    SHARED_BY_LAUNCH(Memory, shared);
    const Block block(args, args.queries);
    T::fetch(shared.kept[0], block.of(args.queries), block.top);

    typename T::Totals output = {};
    float highest[2] = {lowest<float>(), lowest<float>()}, sums[2] = {};
    shared.template stream<false>(block, args.keys, args.values, [&](uint32_t start, Stage<T>& stage) {
        typename T::Scores scores;
        score<T, true>(scores, block, shared.kept[0], stage.tiles[0], start);
        UNROLL
        for (uint32_t half = 0; half < 2; ++half) {
            float peak = highest[half];
            UNROLL
            for (uint32_t i = 0; i < T::STEP / 4; ++i) peak = fmax(peak, scores[i / 2][2 * half + i % 2]);
            peak = across_row(peak, [](float x, float y) { return fmax(x, y); });
            // A mask may rule out every key so far.
            const float shift = peak == lowest<float>() ? 0 : peak, decay = exponential(highest[half] - shift);
            highest[half] = peak;
            float sum = 0;
            UNROLL
            for (uint32_t i = 0; i < T::STEP / 4; ++i) {
                float& weight = scores[i / 2][2 * half + i % 2];
                weight = exponential(weight - shift);
                sum += weight;
            }
            sums[half] = sums[half] * decay + sum;
            UNROLL
            for (uint32_t i = 0; i < T::WIDTH / 4; ++i) output[i / 2][2 * half + i % 2] *= decay;
        }
        T::accumulate(output, scores, stage.tiles[1]);
    });

    const int64_t first = block.first_query + int64_t(blockIdx.y) * args.batches * args.heads * args.queries.rows;
    float inverses[2];
    UNROLL
    for (uint32_t half = 0; half < 2; ++half) {
        inverses[half] = 1 / across_row(sums[half], [](float x, float y) { return x + y; });
        if (lane_pair() == 0 && block.row(half) < args.queries.rows) {
            *pointer<Statistics>(args.statistics, first + block.row(half)) = {highest[half], inverses[half]};
        }
    }
    T::write(block.result(0), block.top, output, inverses, shared.kept[0]);
}

// Turns a score into its weight, and the weight's gradient into the score's.
DEVICE void differentiate(const Query query, float& score, float& gradient) {
    score = exponential(score - query.statistics.highest) * query.statistics.highest_weight;
    gradient = score * (gradient - query.mean);
}

template <class T> DEVICE void query_gradients(const AttentionArgs& args) {
    using Memory = Shared<T, 2>;
    SHARED_BY_LAUNCH(Memory, shared);
    const Block block(args, args.queries);
    T::fetch(shared.kept[0], block.of(args.queries), block.top);
    T::fetch(shared.kept[1], block.of(args.gradient), block.top);
    const auto query = [&](uint32_t half) {
        const int64_t index = block.query(block.row(half));
        return Query{*pointer<Statistics>(args.statistics, index), *pointer<float>(args.means, index)};
    };
    const Query queries[2] = {query(0), query(1)};

    typename T::Totals of_queries = {};
    shared.template stream<false>(block, args.keys, args.values, [&](uint32_t start, Stage<T>& stage) {
        typename T::Scores scores, gradients;
        score<T, true>(scores, block, shared.kept[0], stage.tiles[0], start);
        T::dots(gradients, shared.kept[1], stage.tiles[1]);
        UNROLL
        for (uint32_t i = 0; i < T::STEP / 2; ++i) {
            differentiate(queries[i / 2 % 2], scores[i / 4][i % 4], gradients[i / 4][i % 4]);
        }
        T::accumulate(of_queries, gradients, stage.tiles[0]);
    });
    T::write(block.result(0), block.top, of_queries, {args.scale, args.scale}, shared.kept[0]);
}

template <class T> DEVICE void key_gradients(const AttentionArgs& args) {
    using Memory = Shared<T, 2>;
    SHARED_BY_LAUNCH(Memory, shared);
    const Block block(args, args.keys);
    T::fetch(shared.kept[0], block.of(args.keys), block.top);
    T::fetch(shared.kept[1], block.of(args.values), block.top);

    typename T::Totals of_keys = {}, of_values = {};
    shared.template stream<true>(block, args.queries, args.gradient, [&](uint32_t start, Stage<T>& stage) {
        typename T::Scores scores, gradients;
        score<T, false>(scores, block, shared.kept[0], stage.tiles[0], start);
        T::dots(gradients, shared.kept[1], stage.tiles[1]);
        UNROLL
        for (uint32_t i = 0; i < T::STEP / 2; ++i) {
            differentiate(stage.query(streamed_row(i)), scores[i / 4][i % 4], gradients[i / 4][i % 4]);
        }
        T::accumulate(of_values, scores, stage.tiles[1]);
        T::accumulate(of_keys, gradients, stage.tiles[0]);
    });
    T::write(block.result(0), block.top, of_keys, {args.scale, args.scale}, shared.kept[0]);
    T::write(block.result(1), block.top, of_values, {1, 1}, shared.kept[0]);
}

}  // namespace

#define ATTENTION_KERNEL(pass, BLOCKS, suffix, ...)                                             \
    COOPERATIVE_KERNEL(attention_##pass##_##suffix, AttentionArgs, ATTENTION_THREADS, BLOCKS) { \
        require_tensor_cores();                                                                 \
        if (HAS_TENSOR_CORES) pass<__VA_ARGS__>(args);                                          \
    }

// The blocks of each pass that share a multiprocessor, and so cover each other's waits: as many as registers allow.
#define ATTENTION_KERNELS(FORWARD, OF_QUERIES, OF_KEYS, ...)   \
    ATTENTION_KERNEL(forward, FORWARD, __VA_ARGS__)            \
    ATTENTION_KERNEL(query_gradients, OF_QUERIES, __VA_ARGS__) \
    ATTENTION_KERNEL(key_gradients, OF_KEYS, __VA_ARGS__)

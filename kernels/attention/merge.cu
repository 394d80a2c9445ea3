// Joins attention over parts of the keys. Each part's output counts by its share of the softmax's sum.
#include "attention/statistics.cuh"
#include "common/access.cuh"

#include "abi/attention.h"

KERNEL(attention_merge, AttentionMergeArgs, THREADS) {
    const Heads& output = args.output;
    const uint32_t query = thread_number() / output.columns, column = thread_number() % output.columns;
    if (query >= args.queries) return;
    const auto index = [&](uint32_t split) { return int64_t(split) * args.queries + query; };
    const auto statistics = [&](uint32_t split) { return *pointer<Statistics>(args.partial_statistics, index(split)); };

    float highest = lowest<float>();
    for (uint32_t split = 0; split < args.splits; ++split) highest = fmax(highest, statistics(split).highest);
    float sum = 0, total = 0;
    for (uint32_t split = 0; split < args.splits; ++split) {
        const Statistics part = statistics(split);
        const float value = *pointer<float>(args.outputs, index(split) * output.columns + column);
        // If a mask rules out a whole part, its sum is zero and its output is NaN.
        const bool is_empty = is_infinite(part.highest_weight);
        const float share = is_empty ? 0 : exponential(part.highest - highest) / part.highest_weight;
        sum += share;
        total += is_empty ? 0 : share * value;
    }

    const uint32_t head = query / output.rows;
    const int64_t origin = head / args.heads * output.strides[0] + head % args.heads * output.strides[1];
    store(output.array, origin + query % output.rows * output.strides[2] + column * output.strides[3], total / sum);
    if (column == 0) *pointer<Statistics>(args.statistics, query) = {highest, 1 / sum};
}

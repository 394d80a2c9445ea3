// Non-maximum suppression by one block, with a candidate in each thread.
//
// A round has the next candidates by score. All of them meet the boxes of earlier rounds at once. Then the first that
// is still standing is taken and the others meet it, until none stands.
#include "common/access.cuh"

#include "abi/suppression.h"

namespace {

struct Box {
    // Along both axes.
    double low[2], high[2];
    int32_t index;
};

DEVICE Box read_box(const SuppressionArgs& args, int32_t index) {
    Box box = {{}, {}, index};
    UNROLL
    for (uint32_t axis = 0; axis < 2; ++axis) {
        if (args.is_table) break;
        const int64_t at = index * args.strides[0] + axis * args.strides[1];
        const double one = load<double>(args.geometry, at);
        const double other = load<double>(args.geometry, at + 2 * args.strides[1]);
        box.low[axis] = fmin(one, other);
        box.high[axis] = fmax(one, other);
    }
    return box;
}

DEVICE double shared_area(const Box& one, const Box& other) {
    const auto side = [&](uint32_t axis) {
        return fmax(fmin(one.high[axis], other.high[axis]) - fmax(one.low[axis], other.low[axis]), 0.0);
    };
    return side(0) * side(1);
}

// Compares in FLOAT, which is what thresholds written as decimals are meant for.
DEVICE bool allows(const SuppressionArgs& args, float low, float high) {
    return args.passes_ties ? low <= high : low < high;
}

DEVICE bool is_clear(const SuppressionArgs& args, const Box& candidate, const Box& earlier) {
    double overlap = 0;
    if (args.is_table) {
        overlap = load<double>(args.geometry, candidate.index * args.strides[0] + earlier.index * args.strides[1]);
    } else if (const double both = shared_area(candidate, earlier); both > 0) {
        overlap = both / (shared_area(candidate, candidate) + shared_area(earlier, earlier) - both);
    }
    return allows(args, float(overlap), args.max_overlap);
}

DEVICE uint32_t first_thread_with(bool predicate) {
    const auto smaller = [](uint32_t x, uint32_t y) { return minimum(x, y); };
    return block_reduce<uint32_t>(predicate ? threadIdx.x : blockDim.x, smaller);
}

}  // namespace

COOPERATIVE_KERNEL(suppress, SuppressionArgs, SUPPRESSION_THREADS, 1) {
    const uint32_t thread = threadIdx.x, threads = blockDim.x;
    int32_t* const taken = pointer<int32_t>(args.taken, 1);
    SHARED Box earlier[SUPPRESSION_THREADS];
    int64_t total = 0;
    for (int64_t first = 0; first < args.count && total < args.max_taken; first += threads) {
        const float best = float(load<double>(args.scores, first));
        if (!isnan(best) && !allows(args, args.min_score, best)) break;
        const int64_t rank = minimum(first + thread, args.count - 1);
        const Box own = read_box(args, int32_t(*pointer<int64_t>(args.order, rank)));
        bool stands = rank == first + thread && allows(args, args.min_score, float(load<double>(args.scores, rank)));

        for (int64_t start = 0; start < total; start += threads) {
            const uint32_t count = uint32_t(minimum<int64_t>(total - start, threads));
            if (thread < count) earlier[thread] = read_box(args, taken[start + thread]);
            sync_block();
            for (uint32_t i = 0; stands && i < count; ++i) stands = is_clear(args, own, earlier[i]);
            sync_block();
        }

        while (total < args.max_taken) {
            const uint32_t next = first_thread_with(stands);
            if (next == threads) break;
            if (thread == next) {
                earlier[0] = own;
                taken[total] = own.index;
            }
            ++total;
            sync_block();
            stands = stands && thread != next && is_clear(args, own, earlier[0]);
        }
    }
    if (thread == 0) taken[-1] = int32_t(total);
}

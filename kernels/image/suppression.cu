// A round of non-maximum suppression, on the next candidates by score. One launch compares them with each other and
// with the boxes of earlier rounds, and a second takes those that stand.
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

DEVICE int32_t box_of(const SuppressionArgs& args, uint32_t candidate) {
    return int32_t(*pointer<int64_t>(args.order, args.first + candidate));
}

DEVICE float score_of(const SuppressionArgs& args, uint32_t candidate) {
    return float(load<double>(args.scores, args.first + candidate));
}

DEVICE bool is_eligible(const SuppressionArgs& args, uint32_t candidate) {
    return candidate < args.count && allows(args, args.min_score, score_of(args, candidate));
}

}  // namespace

// A thread has a candidate, and its block has 32 other boxes: first the round's own, and then those already taken.
COOPERATIVE_KERNEL(find_conflicts, SuppressionArgs, THREADS, 1) {
    const int32_t* const progress = pointer<int32_t>(args.progress);
    const uint32_t words = (args.count + WARP_SIZE - 1) / WARP_SIZE, candidate = blockIdx.y * THREADS + threadIdx.x;
    const bool is_own = blockIdx.x < words;
    const uint32_t start = (is_own ? blockIdx.x : blockIdx.x - words) * WARP_SIZE;
    const uint32_t end = minimum(start + WARP_SIZE, is_own ? args.count : uint32_t(progress[0]));
    if (progress[1] != 0 || start >= end) return;

    SHARED Box others[WARP_SIZE];
    if (const uint32_t other = start + threadIdx.x; other < end) {
        others[threadIdx.x] = read_box(args, is_own ? box_of(args, other) : *pointer<int32_t>(args.taken, other));
    }
    sync_block();
    if (!is_eligible(args, candidate)) return;
    const Box own = read_box(args, box_of(args, candidate));
    uint32_t conflicts = 0;
    for (uint32_t other = start; other < (is_own ? minimum(end, candidate) : end); ++other) {
        conflicts |= uint32_t(!is_clear(args, own, others[other - start])) << (other - start);
    }
    if (is_own) *pointer<uint32_t>(args.conflicts, blockIdx.x * args.count + candidate) = conflicts;
    else if (conflicts != 0) *pointer<int32_t>(args.fallen, args.first + candidate) = 1;
}

// One block, with a candidate in each thread. The warps decide in turn, and later ones then look up their conflicts.
COOPERATIVE_KERNEL(take_boxes, SuppressionArgs, SUPPRESSION_ROUND, 1) {
    int32_t* const progress = pointer<int32_t>(args.progress);
    if (progress[1] != 0) return;
    const uint32_t candidate = threadIdx.x, warp = candidate / WARP_SIZE, lane = candidate % WARP_SIZE;
    bool stands = is_eligible(args, candidate) && *pointer<int32_t>(args.fallen, args.first + candidate) == 0;
    const auto conflicts_with = [&](uint32_t word) {
        return stands && word <= warp ? *pointer<uint32_t>(args.conflicts, word * args.count + candidate) : 0;
    };

    SHARED uint32_t taken_by_warps[SUPPRESSION_ROUND / WARP_SIZE];
    uint32_t total = progress[0], next = conflicts_with(0);
    for (uint32_t word = 0; word < blockDim.x / WARP_SIZE && total < args.max_taken; ++word) {
        const uint32_t conflicts = next;
        next = conflicts_with(word + 1);
        if (word == warp) {
            uint32_t standing = ballot(stands);
            UNROLL
            for (uint32_t k = 0; k < WARP_SIZE; ++k) {
                const uint32_t overlapping = ballot(conflicts >> k & 1);
                if (standing >> k & 1) standing &= ~overlapping;
            }
            if (lane == 0) taken_by_warps[word] = standing;
            const uint32_t place = total + count_ones(standing & ((1u << lane) - 1));
            if (standing >> lane & 1 && place < args.max_taken) {
                *pointer<int32_t>(args.taken, place) = box_of(args, candidate);
            }
        }
        sync_block();
        total += count_ones(taken_by_warps[word]);
        stands = stands && (conflicts & taken_by_warps[word]) == 0;
    }

    if (candidate > 0) return;
    const float last = score_of(args, args.count - 1);
    progress[0] = int32_t(minimum(total, args.max_taken));
    progress[1] = total >= args.max_taken || (!isnan(last) && !allows(args, args.min_score, last));
}

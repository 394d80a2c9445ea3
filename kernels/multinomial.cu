// Samples a softmax. With Gumbel noise added to each logit, the highest is such a sample.
#include "common/access.cuh"
#include "common/generator.cuh"
#include "common/group.cuh"

#include "abi/multinomial.h"

namespace {

template <class T> struct Best {
    T score;
    uint32_t place;

    // NaN wins, and then the lowest place, as in an argmax.
    DEVICE Best merge(Best other) const {
        const bool is_tie = other.score == score || (is_nan(other.score) && is_nan(score));
        return (is_tie ? other.place < place : other.score > score || is_nan(other.score)) ? other : *this;
    }
};

template <class T> DEVICE void multinomial(const MultinomialArgs& args) {
    const uint64_t group = uint64_t(blockIdx.x) * (THREADS / args.lanes) + threadIdx.x / args.lanes;
    const uint32_t lane = threadIdx.x % args.lanes;
    const uint64_t draw = group / args.parts, row = draw / args.samples, first = group % args.parts * args.part_length;
    const uint32_t count = row < args.rows ? uint32_t(minimum<uint64_t>(args.classes - first, args.part_length)) : 0;
    const T* const logits = pointer<T>(args.logits, row * args.classes + first);
    const Generator random = {args.root, args.node};

    Best<T> best = {lowest<T>(), lane};
    for (uint32_t place = lane; place < count; place += args.lanes) {
        // ND4J's draws include zero, which has no logarithm.
        const T unit = maximum(random.unit<T>(draw * args.classes + first + place), T(0x1p-24));
        const T score = logits[place] - log(-log(unit));
        if (!(score <= best.score) && !is_nan(best.score)) best = {score, place};
    }
    best = group_reduce(best, args.lanes, 1, [](Best<T> one, Best<T> other) { return one.merge(other); });
    if (lane != 0 || count == 0) return;
    *pointer<T>(args.scores, group) = best.score;
    *pointer<int64_t>(args.picks, group) = first + best.place;
}

}  // namespace

COOPERATIVE_KERNEL(multinomial_f32, MultinomialArgs, THREADS, 1) { multinomial<float>(args); }
COOPERATIVE_KERNEL(multinomial_f64, MultinomialArgs, THREADS, 1) { multinomial<double>(args); }

// Fills a contiguous array with normal values. A thread makes both halves of a Box-Muller pair, at half the cost.
#include "common/access.cuh"
#include "common/generator.cuh"

#include "abi/gaussian.h"

KERNEL(gaussian, GaussianArgs, THREADS) {
    const uint64_t first = (uint64_t(blockIdx.x) * THREADS + threadIdx.x) * VEC_SIZE;
    const uint64_t half = (args.length + 1) / 2;
    if (first >= half) return;
    const Generator random = {args.root, args.node};
    Vec<float> cosines, sines;
    FOR_EACH_LANE(j) {
        const auto pair = random.polar<float>(first + j, half);
        cosines.lane[j] = pair.radius * cospi(pair.half_turns) * args.deviation + args.mean;
        sines.lane[j] = pair.radius * sinpi(pair.half_turns) * args.deviation + args.mean;
    }
    store_vec(args.output, first, 1, uint32_t(minimum<uint64_t>(half - first, VEC_SIZE)), cosines);
    store_vec(args.output, half + first, 1, uint32_t(minimum<uint64_t>(args.length - half - first, VEC_SIZE)), sines);
}

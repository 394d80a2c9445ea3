// Counts how often each position of a grid occurs. Sums of integers are the same in any order, so atomics do no harm.
#include "coordinates.cuh"

COOPERATIVE_KERNEL(count_indices, FlattenArgs, THREADS, 1) {
    SHARED uint32_t own[SHARED_COUNTS];
    const uint32_t owned = args.outside <= int64_t(SHARED_COUNTS) ? uint32_t(args.outside) : 0;
    for (uint32_t index = threadIdx.x; index < owned; index += THREADS) own[index] = 0;
    sync_block();

    const auto add = [&](int64_t index, uint32_t count) {
        if (index == args.outside || count == 0) return;
        if (index < owned) atomic_add(&own[index], count);
        else atomic_add(pointer<int64_t>(args.target.address, index), int64_t(count));
    };
    // A thread adds a run of equal indices at once, so that one which most elements have is not fought over.
    const uint32_t start = blockIdx.x * COUNTED_VECS;
    const uint32_t end = minimum<uint32_t>(start + COUNTED_VECS, args.offsets.count);
    int64_t last = 0;
    uint32_t run = 0;
    NO_UNROLL
    for (uint32_t number = start + threadIdx.x; number < end; number += THREADS) {
        const auto place = locate(args.offsets, number, VEC_SIZE);
        const Vec<int64_t> indices = flat_indices(args, place);
        FOR_EACH_LANE(j) {
            if (j >= place.valid) continue;
            if (indices.lane[j] != last) add(last, run);
            run = indices.lane[j] == last ? run + 1 : 1;
            last = indices.lane[j];
        }
    }
    add(last, run);
    sync_block();

    for (uint32_t index = threadIdx.x; index < owned; index += THREADS) {
        if (own[index] > 0) atomic_add(pointer<int64_t>(args.target.address, index), int64_t(own[index]));
    }
}

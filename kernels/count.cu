// Counts how often each key occurs. Sums of integers are the same in any order, so atomics do no harm here.
#include "common/access.cuh"

#include "abi/count.h"

COOPERATIVE_KERNEL(count_keys, CountArgs, THREADS, 1) {
    SHARED uint32_t own[SHARED_COUNTS];
    const uint32_t owned = args.length <= SHARED_COUNTS ? args.length : 0;
    for (uint32_t key = threadIdx.x; key < owned; key += THREADS) own[key] = 0;
    sync_block();

    const auto add = [&](uint32_t key, uint32_t count) {
        if (key >= args.length || count == 0) return;
        if (key < owned) atomic_add(&own[key], count);
        else atomic_add(pointer<int64_t>(args.counts, key), int64_t(count));
    };
    // A thread adds a run of equal keys at once, so that a key which most elements have is not fought over.
    const int64_t start = int64_t(blockIdx.x) * args.keys_per_block;
    const int64_t end = minimum<int64_t>(start + args.keys_per_block, args.key_count);
    uint32_t last = 0, run = 0;
    for (int64_t at = start + threadIdx.x; at < end; at += THREADS) {
        const uint32_t key = *pointer<uint32_t>(args.keys, at);
        if (key != last) add(last, run);
        run = key == last ? run + 1 : 1;
        last = key;
    }
    add(last, run);
    sync_block();

    for (uint32_t key = threadIdx.x; key < owned; key += THREADS) {
        if (own[key] > 0) atomic_add(pointer<int64_t>(args.counts, key), int64_t(own[key]));
    }
}

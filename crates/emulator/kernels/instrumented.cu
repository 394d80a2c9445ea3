// Kernels for the tests of memcheck.rs. This module is instrumented in every build on Linux.
#include "platform.cuh"
#include "platform/async_copy.cuh"

struct Args {
    uint64_t data;
    uint64_t count;
};

// Puts word `count` in word 0.
KERNEL(check_load, Args, 1) {
    uint32_t* const words = reinterpret_cast<uint32_t*>(args.data);
    words[0] = words[args.count];
}

// The same, by way of shared memory.
KERNEL(check_copy, Args, 1) {
    SHARED uint32_t copy;
    uint32_t* const words = reinterpret_cast<uint32_t*>(args.data);
    copy_async(copy, words + args.count);
    wait_for_copies();
    words[0] = copy;
}

// Each block reports a word of shared memory, which only the first `count` write.
COOPERATIVE_KERNEL(check_shared, Args, 1, 1) {
    SHARED uint32_t word;
    if (blockIdx.x < args.count) word = 7;
    sync_block();
    reinterpret_cast<uint32_t*>(args.data)[blockIdx.x] = word;
}

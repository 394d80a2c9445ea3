// Copies a small result to pinned host memory. The GPU takes several microseconds longer to start its copy engine.
#include "platform.cuh"

#include "abi/to_host.h"

KERNEL(to_host, ToHostArgs, TO_HOST_THREADS) {
    const uint32_t word = blockIdx.x * TO_HOST_THREADS + threadIdx.x;
    if (word >= args.words) return;
    reinterpret_cast<uint32_t*>(args.target)[word] = reinterpret_cast<const uint32_t*>(args.source)[word];
}

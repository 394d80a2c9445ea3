// A hint, which the emulator has no use for.
#pragma once

#include "platform.cuh"

// Starts to bring the memory at an address into the L2 cache.
DEVICE void prefetch([[maybe_unused]] uint64_t address) {
#ifdef __CUDACC__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

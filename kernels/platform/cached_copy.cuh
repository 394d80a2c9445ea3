// An asynchronous copy for data that the block will soon copy again. The emulator has no caches to tell it by.
#pragma once

#include "platform/matrix.cuh"

// Like `cp_async`, but through the L1 cache.
DEVICE void cp_async_cached(Words* target, const void* source, uint32_t bytes) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(target)), "l"(source),
                 "r"(bytes));
#else
    cp_async(target, source, bytes);
#endif
}

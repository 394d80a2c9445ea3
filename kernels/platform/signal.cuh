// A counter by which one block tells another of the same launch that its writes are done.
#pragma once

#include "platform.cuh"

// Writes that came before it, those of threads that this one has met at a barrier too, are visible first.
DEVICE void increment_release(uint32_t* counter) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 700
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
#else
    memory_fence();
    atomic_add(counter, 1u);
#endif
}

// Later reads see the writes that came before the increments which it sees.
DEVICE uint32_t load_acquire(const uint32_t* counter) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 700
    uint32_t value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
#else
    const uint32_t value = *static_cast<const volatile uint32_t*>(counter);
    memory_fence();
#endif
    return value;
}

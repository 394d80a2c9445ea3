// Copies from global to shared memory that a thread does not wait for. GPUs before sm_80 copy at once.
#pragma once

#include "platform.cuh"
#ifndef __CUDACC__
#include "platform/host/copies.cuh"
#endif

// The value has 4 or 8 bytes, or is aligned to 16 and a multiple of that.
//
// It comes through the L1 cache. Without that, the threads that copy a short broadcast row all queue for one line of
// the L2 cache, and a map takes ten times as long.
template <class Value> DEVICE void copy_async(Value& target, const Value* source) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    const uint32_t address = uint32_t(__cvta_generic_to_shared(&target));
    if constexpr (sizeof(Value) < 16) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(source), "n"(sizeof(Value))
                     : "memory");
    } else {
        UNROLL
        for (uint32_t done = 0; done < sizeof(Value); done += 16) {
            const char* const part = reinterpret_cast<const char*>(source) + done;
            asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(address + done), "l"(part) : "memory");
        }
    }
#elif defined(__CUDACC__)
    target = *source;
#else
    // A reference, so that its alignment is checked.
    const Value& value = *source;
    platform::start_copy(&target, sizeof value, &value, sizeof value);
#endif
}

// Waits for all of this thread's copies.
DEVICE void wait_for_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#elif !defined(__CUDACC__)
    platform::finish_copies(0);
#endif
}

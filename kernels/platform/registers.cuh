// Hints that keep a value in registers. The emulator has no use for them.
#pragma once

#include "platform.cuh"

// Loads eight aligned bytes at once. Otherwise each field is a load of its own.
template <class T> DEVICE T load_whole(const T& source) {
    uint64_t word = *reinterpret_cast<const uint64_t*>(&source);
#ifdef __CUDACC__
    asm("" : "+l"(word));
#endif
    return bit_cast<T>(word);
}

// The same pointer to shared memory. From sm_90 on, each use would otherwise read a special register to work it out.
template <class T> DEVICE T* held(T* pointer) {
#if __CUDA_ARCH__ >= 900
    const uint32_t address = __shfl_xor_sync(__activemask(), uint32_t(__cvta_generic_to_shared(pointer)), 0);
    return static_cast<T*>(__cvta_shared_to_generic(address));
#else
    return pointer;
#endif
}

// Relaxed atomics on global and shared memory. Each returns the old value.
#pragma once

// For operations that ignore the sign, CUDA has only the unsigned 64-bit form.
#define PLATFORM_ATOMICS(T, Unsigned)                                                                    \
    DEVICE T atomic_add(T* at, T value) { return T(atomicAdd((Unsigned*)at, Unsigned(value))); }         \
    DEVICE T atomic_or(T* at, T value) { return T(atomicOr((Unsigned*)at, Unsigned(value))); }           \
    DEVICE T atomic_exchange(T* at, T value) { return T(atomicExch((Unsigned*)at, Unsigned(value))); }   \
    DEVICE T atomic_min(T* at, T value) { return atomicMin(at, value); }                                 \
    DEVICE T atomic_max(T* at, T value) { return atomicMax(at, value); }                                 \
    DEVICE T atomic_cas(T* at, T expected, T value) {                                                    \
        return T(atomicCAS((Unsigned*)at, Unsigned(expected), Unsigned(value)));                         \
    }

PLATFORM_ATOMICS(int32_t, uint32_t)
PLATFORM_ATOMICS(uint32_t, uint32_t)
PLATFORM_ATOMICS(int64_t, uint64_t)
PLATFORM_ATOMICS(uint64_t, uint64_t)
#undef PLATFORM_ATOMICS

DEVICE float atomic_add(float* at, float value) { return atomicAdd(at, value); }

DEVICE double atomic_add(double* at, double value) {
#if __CUDA_ARCH__ >= 600
    return atomicAdd(at, value);
#else
    // Bits are compared, not values, or a NaN would loop for ever.
    uint64_t seen = bit_cast<uint64_t>(*at), expected;
    do {
        expected = seen;
        seen = atomic_cas((uint64_t*)at, expected, bit_cast<uint64_t>(bit_cast<double>(expected) + value));
    } while (seen != expected);
    return bit_cast<double>(seen);
#endif
}

// Other blocks see this thread's earlier writes before its later ones.
DEVICE void memory_fence() { __threadfence(); }

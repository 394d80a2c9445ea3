// Bit counts and conversions. NVRTC itself declares the float and double overloads of the maths functions.
#pragma once

DEVICE uint32_t mul_high(uint32_t a, uint32_t b) { return __umulhi(a, b); }
DEVICE uint64_t mul_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

template <class T> DEVICE uint32_t count_ones(T bits) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8);
    return sizeof(T) == 4 ? __popc(uint32_t(bits)) : __popcll(uint64_t(bits));
}

// The width of the type, for zero.
template <class T> DEVICE uint32_t leading_zeros(T bits) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8);
    return sizeof(T) == 4 ? __clz(int32_t(bits)) : __clzll(int64_t(bits));
}

DEVICE float half_to_float(uint16_t bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

// Rounds to nearest, ties to even.
DEVICE uint16_t float_to_half(float x) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

// Bit counts, conversions and maths, from the compiler's built-ins and the C library.
#pragma once

DEVICE uint32_t mul_high(uint32_t a, uint32_t b) { return uint32_t(uint64_t(a) * b >> 32); }
DEVICE uint64_t mul_high(uint64_t a, uint64_t b) { return uint64_t(static_cast<unsigned __int128>(a) * b >> 64); }

template <class T> DEVICE uint32_t count_ones(T bits) {
    return sizeof(T) == 4 ? __builtin_popcount(uint32_t(bits)) : __builtin_popcountll(uint64_t(bits));
}

template <class T> DEVICE uint32_t leading_zeros(T bits) {
    if (bits == 0) return 8 * sizeof(T);
    return sizeof(T) == 4 ? __builtin_clz(uint32_t(bits)) : __builtin_clzll(uint64_t(bits));
}

#define PLATFORM_UNARY(name)                                     \
    DEVICE float name(float x) { return __builtin_##name##f(x); } \
    DEVICE double name(double x) { return __builtin_##name(x); }
#define PLATFORM_BINARY(name)                                                \
    DEVICE float name(float x, float y) { return __builtin_##name##f(x, y); } \
    DEVICE double name(double x, double y) { return __builtin_##name(x, y); }
#define PLATFORM_TEST(name)                                  \
    DEVICE bool name(float x) { return __builtin_##name(x); } \
    DEVICE bool name(double x) { return __builtin_##name(x); }

PLATFORM_UNARY(exp) PLATFORM_UNARY(exp2) PLATFORM_UNARY(expm1)
PLATFORM_UNARY(log) PLATFORM_UNARY(log2) PLATFORM_UNARY(log10) PLATFORM_UNARY(log1p)
PLATFORM_UNARY(sqrt) PLATFORM_UNARY(cbrt) PLATFORM_BINARY(pow) PLATFORM_BINARY(hypot)
PLATFORM_UNARY(sin) PLATFORM_UNARY(cos) PLATFORM_UNARY(tan)
PLATFORM_UNARY(asin) PLATFORM_UNARY(acos) PLATFORM_UNARY(atan) PLATFORM_BINARY(atan2)
PLATFORM_UNARY(sinh) PLATFORM_UNARY(cosh) PLATFORM_UNARY(tanh)
PLATFORM_UNARY(asinh) PLATFORM_UNARY(acosh) PLATFORM_UNARY(atanh)
PLATFORM_UNARY(erf) PLATFORM_UNARY(erfc) PLATFORM_UNARY(lgamma) PLATFORM_UNARY(tgamma)
PLATFORM_UNARY(floor) PLATFORM_UNARY(ceil) PLATFORM_UNARY(trunc) PLATFORM_UNARY(round) PLATFORM_UNARY(rint)
PLATFORM_BINARY(fmod) PLATFORM_BINARY(remainder)
PLATFORM_UNARY(fabs) PLATFORM_BINARY(fmin) PLATFORM_BINARY(fmax) PLATFORM_BINARY(copysign)
PLATFORM_TEST(isnan) PLATFORM_TEST(isinf) PLATFORM_TEST(isfinite)
#undef PLATFORM_UNARY
#undef PLATFORM_BINARY
#undef PLATFORM_TEST

DEVICE float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
DEVICE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
DEVICE float rsqrt(float x) { return 1 / sqrt(x); }
DEVICE double rsqrt(double x) { return 1 / sqrt(x); }

// The argument is reduced before it meets pi, so that whole and half turns give exact zeros.
inline double sinpi(double x) {
    const double turn = remainder(x, 2.0), nearest = fmin(fabs(turn), 1 - fabs(turn));
    return copysign(sin(3.141592653589793 * nearest), nearest == 0 ? x : turn);
}

inline double cospi(double x) { return sinpi(0.5 - fabs(remainder(x, 2.0))); }
DEVICE float sinpi(float x) { return float(sinpi(double(x))); }
DEVICE float cospi(float x) { return float(cospi(double(x))); }

inline float half_to_float(uint16_t bits) {
    const uint32_t sign = uint32_t(bits & 0x8000) << 16, magnitude = uint32_t(bits & 0x7fff) << 13;
    if ((bits & 0x7c00) == 0x7c00) return bit_cast<float>(sign | 0x7f800000 | magnitude);
    // Scaling moves the exponent to float's bias, and normalises a subnormal.
    return bit_cast<float>(sign | bit_cast<uint32_t>(bit_cast<float>(magnitude) * 0x1p112f));
}

inline uint16_t float_to_half(float x) {
    if (isnan(x)) return 0x7fff;
    const uint32_t sign = bit_cast<uint32_t>(x) >> 16 & 0x8000, magnitude = bit_cast<uint32_t>(fabs(x));
    if (fabs(x) >= 0x1p16f) return uint16_t(sign | 0x7c00);
    if (fabs(x) < 0x1p-14f) return uint16_t(sign | uint32_t(rint(fabs(x) * 0x1p24f)));
    // A carry out of the mantissa raises the exponent, at most to infinity's.
    const uint32_t rebiased = magnitude - (112u << 23);
    return uint16_t(sign | (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13);
}

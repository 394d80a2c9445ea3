// Arithmetic that means the same in each of the four compute types: float, double, int64_t and uint64_t.
#pragma once

#include "platform.cuh"

template <class A, class B> constexpr bool IS_SAME = false;
template <class A> constexpr bool IS_SAME<A, A> = true;
template <class T> constexpr bool IS_REAL = IS_SAME<T, float> || IS_SAME<T, double>;

constexpr double PI = 3.14159265358979323846;

template <class T> DEVICE bool is_nan(T x) {
    if constexpr (IS_REAL<T>) return isnan(x);
    else return false;
}

template <class T> DEVICE bool is_infinite(T x) {
    if constexpr (IS_REAL<T>) return isinf(x);
    else return false;
}

template <class T> DEVICE bool is_finite(T x) { return !is_nan(x) && !is_infinite(x); }

template <class T> DEVICE bool is_negative(T x) {
    if constexpr (IS_SAME<T, uint64_t>) return false;
    else return x < T(0);
}

template <class T> DEVICE T highest() {
    if constexpr (IS_REAL<T>) return T(bit_cast<float>(0x7f800000u));
    else return T(IS_SAME<T, uint64_t> ? ~0ull : ~0ull >> 1);
}

template <class T> DEVICE T lowest() {
    if constexpr (IS_REAL<T>) return -highest<T>();
    else return ~highest<T>();
}

template <class T> DEVICE T not_a_number() { return T(bit_cast<float>(0x7fc00000u)); }

// NaN wins, as in NumPy.
template <class T> DEVICE T maximum(T x, T y) { return x > y || is_nan(x) ? x : y; }
template <class T> DEVICE T minimum(T x, T y) { return x < y || is_nan(x) ? x : y; }
template <class T> DEVICE T clamp(T x, T low, T high) { return minimum(maximum(x, low), high); }

template <class T> DEVICE T magnitude(T x) {
    if constexpr (IS_REAL<T>) return fabs(x);
    else return is_negative(x) ? T(0 - uint64_t(x)) : x;
}

template <class T> DEVICE T distance(T x, T y) {
    if constexpr (IS_REAL<T>) return fabs(x - y);
    else return x > y ? x - y : y - x;
}

template <class T> DEVICE T sign(T x) { return T(x > T(0)) - T(is_negative(x)); }
template <class T> DEVICE T square(T x) { return x * x; }

// Integer division truncates. By zero it gives zero, where the host would trap.
template <class T> DEVICE T quotient(T x, T y) {
    if constexpr (IS_REAL<T>) return x / y;
    else if (y == 0) return 0;
    else return is_negative(y) && y == T(-1) ? T(0 - uint64_t(x)) : x / y;
}

// Has the sign of x.
template <class T> DEVICE T truncated_remainder(T x, T y) {
    if constexpr (IS_REAL<T>) return fmod(x, y);
    else return y == 0 ? T(0) : x - quotient(x, y) * y;
}

// Has the sign of y.
template <class T> DEVICE T floored_remainder(T x, T y) {
    const T rest = truncated_remainder(x, y);
    return rest != T(0) && is_negative(rest) != is_negative(y) ? rest + y : rest;
}

template <class T> DEVICE T floored_quotient(T x, T y) {
    if constexpr (IS_REAL<T>) return floor(x / y);
    else return quotient(x - floored_remainder(x, y), y);
}

// An argument that the host passed as the bits of a T.
template <class T> DEVICE T from_bits(uint64_t bits) {
    if constexpr (sizeof(T) == 4) return bit_cast<T>(uint32_t(bits));
    else return bit_cast<T>(bits);
}

// Only negative values are exponentiated, so neither overflows.
template <class T> DEVICE T softplus(T x) { return maximum(x, T(0)) + log1p(exp(-fabs(x))); }
template <class T> DEVICE T sigmoid(T x) {
    const T decay = exp(-fabs(x));
    return (x >= T(0) ? T(1) : decay) / (T(1) + decay);
}

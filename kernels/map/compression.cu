// ND4J's encodings of gradients, with p0 as the threshold.
//
// A word of a bitmap describes 16 elements. Bit i says that element i moves by the threshold, and bit 16 + i that it
// moves down. The second bit alone moves it down by half.
#include "map/formula.cuh"

template <class T> static DEVICE int half_steps(T x, T threshold) {
    return fabs(x) >= threshold ? (x < T(0) ? -2 : 2) : x < T(0) && -x >= threshold / T(2) ? -1 : 0;
}

FORMULA(ThresholdSign, REAL) { return x >= p[0] ? T(1) : x <= -p[0] ? T(-1) : T(0); }
// This element's part of its word. The two bits are close enough for a float to hold both.
FORMULA(BitmapBits, REAL) {
    const int steps = half_steps(x, p[0]);
    return T((uint32_t(steps == 2 || steps == -2) | uint32_t(steps < 0) << 16) << site.index % 16);
}
// What is left to send.
FORMULA(BitmapResidual, REAL) { return x - T(half_steps(x, p[0])) * (p[0] / T(2)); }
// The multiple of the threshold that the word x holds for this element.
FORMULA(BitmapStep, REAL) {
    const uint32_t bits = uint32_t(to_integer(x)) >> site.index % 16;
    return bits & 1 ? (bits & 1 << 16 ? T(-1) : T(1)) : bits & 1 << 16 ? T(-0.5) : T(0);
}

REAL_MAP_KERNELS(compression)

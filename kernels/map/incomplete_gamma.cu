// The regularised incomplete gamma functions. Their common factor cancels badly, so it is always found in double.
#include "map/formula.cuh"

template <class T> constexpr T PRECISION = T(IS_SAME<T, float> ? 3e-8 : 1e-16);
// Up to this shape an expansion has so few terms that a FLOAT result can have them in float.
constexpr double MAX_FLOAT_SHAPE = 64;
// Both expansions need a few times sqrt(shape) terms. Beyond this shape a normal approximation is good to 1e-8.
constexpr double MAX_EXPANDED_SHAPE = 1e6;
constexpr int MAX_TERMS = 20000;

// DLMF 8.7.1, which converges quickly below the mean.
template <class T> static DEVICE T lower_series(T shape, T at) {
    T term = 1, total = term;
    for (int n = 1; n < MAX_TERMS && term > total * PRECISION<T>; ++n) {
        term *= at / (shape + n);
        total += term;
    }
    return total;
}

// Legendre's continued fraction, which converges quickly above the mean, by Lentz's method.
template <class T> static DEVICE T upper_fraction(T shape, T at) {
    T below = at - shape + 1, forward = highest<T>(), backward = 1 / below, value = backward;
    for (int n = 1; n < MAX_TERMS; ++n) {
        const T above = n * (shape - n);
        below += 2;
        forward = below + above / forward;
        backward = 1 / (below + above * backward);
        value *= forward * backward;
        if (!(fabs(forward * backward - 1) >= 5 * PRECISION<T>)) break;
    }
    return value;
}

template <class T> static DEVICE double expansion(T shape, T at, bool is_above_mean) {
    return is_above_mean ? double(upper_fraction(shape, at)) : lower_series(shape, at) / double(shape);
}

// The mass of a gamma distribution on one side of `at`. The smaller side is computed directly, so it keeps its digits.
template <class T> static DEVICE_NOINLINE double gamma_mass(double shape, double at, bool upper) {
    if (is_nan(shape) || !(at >= 0)) return not_a_number<double>();
    if (shape <= 0 || at == 0) return upper;
    if (is_infinite(at)) return !upper;
    if (shape > MAX_EXPANDED_SHAPE) {
        // Wilson and Hilferty: the cube root is nearly normal.
        const double score = (cbrt(at / shape) - 1 + 1 / (9 * shape)) * sqrt(4.5 * shape);
        return erfc(upper ? score : -score) / 2;
    }
    const bool is_above_mean = at >= shape + 1;
    const double factor = exp(shape * log(at) - at - lgamma(shape));
    // A tiny shape has nearly all its mass below `at`, and what is left above would lose its digits.
    const bool suits_float = shape <= MAX_FLOAT_SHAPE && (shape >= 1 || upper == is_above_mean);
    const double mass = factor * (suits_float ? expansion<T>(shape, at, is_above_mean)
                                              : expansion<double>(shape, at, is_above_mean));
    return upper == is_above_mean ? mass : 1 - mass;
}

// P(x, y): the mass below y of a gamma distribution of shape x.
FORMULA(IGamma, REAL) { return T(gamma_mass<T>(x, y, false)); }
// Q(x, y): the mass above y.
FORMULA(IGammac, REAL) { return T(gamma_mass<T>(x, y, true)); }

REAL_MAP_KERNELS(incomplete_gamma)

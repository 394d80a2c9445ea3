// The regularised incomplete gamma functions. They work in double, since their common factor cancels badly.
#include "map/formula.cuh"

constexpr double PRECISION = 1e-16, TINY = 1e-300;
// Both expansions need a few times sqrt(shape) terms. Beyond this shape a normal approximation is good to 1e-8.
constexpr double MAX_EXPANDED_SHAPE = 1e6;
constexpr int MAX_TERMS = 20000;

// DLMF 8.7.1, which converges quickly below the mean.
static DEVICE double lower_series(double shape, double at) {
    double term = 1 / shape, total = term;
    for (int n = 1; n < MAX_TERMS && term > total * PRECISION; ++n) {
        term *= at / (shape + n);
        total += term;
    }
    return total;
}

// Legendre's continued fraction, which converges quickly above the mean, by Lentz's method.
static DEVICE double upper_fraction(double shape, double at) {
    double below = at + 1 - shape, forward = 1 / TINY, backward = 1 / below, value = backward;
    for (int n = 1; n < MAX_TERMS; ++n) {
        const double above = n * (shape - n);
        below += 2;
        forward = below + above / forward;
        backward = 1 / (below + above * backward);
        value *= forward * backward;
        if (fabs(forward * backward - 1) < 4 * PRECISION) break;
    }
    return value;
}

// The mass of a gamma distribution on one side of `at`. The smaller side is computed directly, so it keeps its digits.
static DEVICE_NOINLINE double gamma_mass(double shape, double at, bool upper) {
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
    const double mass = factor * (is_above_mean ? upper_fraction(shape, at) : lower_series(shape, at));
    return upper == is_above_mean ? mass : 1 - mass;
}

// P(x, y): the mass below y of a gamma distribution of shape x.
FORMULA(IGamma, REAL) { return T(gamma_mass(x, y, false)); }
// Q(x, y): the mass above y.
FORMULA(IGammac, REAL) { return T(gamma_mass(x, y, true)); }

REAL_MAP_KERNELS(incomplete_gamma)

// The gamma function's relatives. What would cancel or overflow in float is found in double.
#include "map/formula.cuh"

// B(2k) / 2k for k = 1 to 7, where B are the Bernoulli numbers.
#define BERNOULLI_TERMS {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12}

// From here on, seven terms of an asymptotic series reach double's precision.
constexpr double ASYMPTOTIC_FROM = 12;

static DEVICE_NOINLINE double digamma(double x) {
    double sum = 0;
    if (x <= 0) {
        if (x == floor(x)) return highest<double>();
        sum = -PI * cospi(x) / sinpi(x);
        x = 1 - x;
    }
    for (; x < ASYMPTOTIC_FROM; x += 1) sum -= 1 / x;
    const double terms[] = BERNOULLI_TERMS;
    double series = 0;
    UNROLL
    for (int k = 6; k >= 0; --k) series = (series + terms[k]) / (x * x);
    return sum + log(x) - 0.5 / x - series;
}

// q^s times the sum of (q + k)^-s over k from 0, by the Euler-Maclaurin formula. Scaled, so that it cannot overflow.
template <class T> static DEVICE_NOINLINE double scaled_zeta(T s, T q) {
    constexpr bool IS_FLOAT = IS_SAME<T, float>;
    T sum = 0, x = q, power = 1;
    // The series needs x to be large beside s. If s is large, the terms vanish long before that.
    for (int count = 1; x < (IS_FLOAT ? 4 + s / 2 : T(ASYMPTOTIC_FROM) + 2 * s); ++count) {
        sum += power;
        x = q + count;
        power = exp(-s * log1p(count / q));
        if (!(power * (1 + x / (s - 1)) > T(IS_FLOAT ? 1e-8 : 1e-17) * sum)) return sum;
    }
    const double terms[] = BERNOULLI_TERMS;
    const T inverse = 1 / x;
    T tail = 0.5, factor = s * inverse;
    UNROLL
    for (int k = 0; k < 7; ++k) {
        tail += T(terms[k]) * factor;
        factor *= (s + 2 * k + 1) * inverse * ((s + 2 * k + 2) * inverse) * T(1.0 / ((2 * k + 2) * (2 * k + 3)));
    }
    return sum + power * (x / (s - 1.0) + tail);
}

template <class T> static DEVICE_NOINLINE double polygamma(double order, double x) {
    if (order != floor(order) || order < 0 || !(x > 0)) return not_a_number<double>();
    if (order == 0) return digamma(x);
    const double size = exp(lgamma(order + 1) - (order + 1) * log(x)) * scaled_zeta<T>(order + 1, x);
    return order / 2 != floor(order / 2) ? size : -size;
}

// The continued fraction of the incomplete beta function, by Wallis's recurrences, two terms a step. It takes about
// sqrt(max(a, b)) steps. The gap between two convergents is kept as a product, since their difference would be noise.
template <class T> static DEVICE T beta_fraction(T a, T b, T x, T precision) {
    const T first = (a + b) * x / (a + 1);
    // The latest convergent is scaled to a denominator of 1, and the one before it alike.
    T fraction = 1 / (1 - first), numerator = fraction, denominator = fraction, gap = first * fraction * fraction;
    for (T m = 1; m < 100000 && fabs(gap) > precision * fabs(fraction * denominator); ++m) {
        // Both terms are over `common`, which the scaling cancels.
        const T middle = a + 2 * m, common = (middle - 1) * middle * (middle + 1);
        const T even = m * (b - m) * ((middle + 1) * x), odd = -(a + m) * (a + b + m) * ((middle - 1) * x);
        numerator = common * fraction + even * numerator;
        denominator = common + even * denominator;
        const T scale = 1 / (denominator + odd);
        fraction = (numerator + odd * fraction) * scale;
        numerator *= scale;
        denominator *= scale;
        gap *= even * scale * (odd * scale);
    }
    return fraction;
}

// What Stirling's formula lacks of the logarithm of the gamma function, at the reciprocal of `inverse`.
static DEVICE double stirling_remainder(double inverse) {
    const double terms[] = BERNOULLI_TERMS;
    double series = 0;
    UNROLL
    for (int k = 6; k >= 0; --k) series = series * (inverse * inverse) + terms[k] / (2 * k + 1);
    return series * inverse;
}

// x^a y^b / (a B(a, b)), by Stirling's formula for both parameters raised by `shift`. Unlike lgamma it has no branches,
// on which a warp would diverge, and no large logarithms that cancel.
static DEVICE double beta_front(double a, double b, double x, double y, double shift) {
    const double sum = a + b, raised_sum = sum + 2 * shift;
    const double over_a = 1 / (a + shift), over_b = 1 / (b + shift), over_sum = 1 / raised_sum;
    // The factors that undo the raising, each over its raised parameter so that the products cannot overflow.
    double above = b * over_a * over_b, below = sum * over_sum * ((sum + 1) * over_sum);
    NO_UNROLL
    for (double k = 1; k < shift; ++k) {
        above *= (a + k) * over_a * ((b + k) * over_b);
        below *= (sum + 2 * k) * over_sum * ((sum + (2 * k + 1)) * over_sum);
    }
    const double remainder = stirling_remainder(over_sum) - stirling_remainder(over_a) - stirling_remainder(over_b);
    const double power = exp(a * log(x * (raised_sum * over_a)) + b * log(y * (raised_sum * over_b)) + remainder);
    return power * (above / (below * sqrt(2 * PI * (over_a + over_b))));
}

template <class T> static DEVICE_NOINLINE double incomplete_beta(double a, double b, double x) {
    if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return not_a_number<double>();
    if (x == 0 || x == 1) return x;
    // The fraction converges quickly only left of the mean. The other side follows by symmetry.
    const bool is_left = x * (a + b + 2) < a + 1;
    const double one = is_left ? a : b, other = is_left ? b : a, at = is_left ? x : 1 - x;
    // A result that is 1 less nearly 1 needs all of double's digits. In float, a long fraction would lose some too.
    const bool needs_all = !IS_SAME<T, float> || (!is_left && b < 0.25);
    const double fraction = needs_all || a + b > 16 ? beta_fraction(one, other, at, needs_all ? 2e-16 : 1e-9)
                                                    : beta_fraction<T>(one, other, at, T(5e-8));
    const double front = beta_front(one, other, at, is_left ? 1 - x : x, needs_all ? ASYMPTOTIC_FROM : 4);
    return is_left ? front * fraction : 1 - front * fraction;
}

template <class T> static DEVICE_NOINLINE double hurwitz_zeta(T s, T q) {
    if (!(s > 1 && q > 0)) return not_a_number<double>();
    return pow(double(q), -double(s)) * scaled_zeta(s, q);
}

FORMULA(LogGamma, REAL) { return lgamma(x); }
FORMULA(Digamma, REAL) { return T(digamma(x)); }
// The next three are NaN outside their domains.
// The derivative of order x of the digamma function, at y.
FORMULA(Polygamma, REAL) { return T(polygamma<T>(x, y)); }
// The sum of (y + k)^-x over k from 0.
FORMULA(HurwitzZeta, REAL) { return T(hurwitz_zeta(x, y)); }
// The regularised function of the parameters x and y, at z.
FORMULA(IncompleteBeta, REAL) { return T(incomplete_beta<T>(x, y, z)); }

REAL_MAP_KERNELS(special)

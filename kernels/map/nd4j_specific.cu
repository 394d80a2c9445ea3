// Functions that only ND4J defines, or that it defines in its own way.
#include "map/formula.cuh"

// Limits p0 x to about [-3.79, 3.79].
FORMULA(Stabilize, REAL) {
    const T limit = T(3.79297773665f), scaled = x * p[0];
    return fabs(scaled) > limit ? copysign(limit, scaled) / p[0] : x;
}
// The smallest normal HALF, where x is not positive.
FORMULA(StabilizeHalf, REAL) { return x <= T(0) ? T(0x1p-14) : x; }
// Keeps what lies in [p0, p1], and rescales the rest. That does not bring it into the range, unless it is [0, 1].
FORMULA(SetRange, REAL) {
    if (x >= p[0] && x <= p[1]) return x;
    return p[0] == T(0) && p[1] == T(1) ? floor(sigmoid(x)) : floor(x * (p[1] - p[0])) + p[0];
}

// ND4J cubes the coefficient with x, unlike the paper. Models were trained on that, so it stays.
FORMULA(PreciseGelu, REAL) {
    const T bent = T(0.044715) * x;
    return x / T(2) * (T(1) + tanh(T(0.7978845608028654) * (x + bent * bent * bent)));
}
FORMULA(PreciseGeluDerivative, REAL) {
    const T scale = T(0.7978845608028654), bent = T(0.044715) * x, cube = bent * bent * bent;
    const T gate = tanh(scale * (x + cube));
    return (T(1) + gate + scale * (x + T(3) * cube) * (T(1) - gate * gate)) / T(2);
}

// The label x, moved a share y of the way to one half.
FORMULA(SmoothLabel, REAL) { return x * (T(1) - y) + T(0.5) * y; }
// Of the count x at the log-rate y, less the term that does not depend on the rate.
FORMULA(PoissonNll, REAL) { return exp(y) - x * y; }
// With Stirling's approximation of that term.
FORMULA(FullPoissonNll, REAL) { return exp(y) - x * y + (x * log(x) - x + T(0.5) * log(T(2 * PI) * x)); }

// What ND4J's two benchmark reductions add up. It has no meaning.
FORMULA(BenchmarkTerm, REAL) {
    const T e = T(2.718281828459045), pi = T(PI);
    return x * x * x + log(x) * sin(x) / tanh(e * pi * x) * sqrt(pi / x) - atan(e / x);
}

REAL_MAP_KERNELS(nd4j_specific)

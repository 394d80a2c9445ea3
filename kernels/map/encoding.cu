// Formulas that put values into classes.
#include "map/formula.cuh"

// Which of p0 equal bins between y and z holds x. The outer two also take what lies beyond them.
FORMULA(Bin, REAL) { return clamp(floor((x - y) / ((z - y) / p[0])), T(0), p[0] - T(1)); }

// The nearest of the levels p0 to p1, which spread over [y, z] once that is shifted to put a level on zero.
FORMULA(Quantise, REAL) {
    const T step = (z - y) / (p[1] - p[0]);
    const T zero_level = round(clamp(p[0] - y / step, p[0], p[1]));
    const T low = (p[0] - zero_level) * step, high = (p[1] - zero_level) * step;
    return floor((clamp(x, low, high) - low) / step + T(0.5)) * step + low;
}

REAL_MAP_KERNELS(encoding)

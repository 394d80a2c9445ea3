// Gradients of arithmetic and of reductions.
#include "map/formula.cuh"

// In these, x is the operand whose gradient is wanted, y is the other operand, and z is the gradient of the result.
FORMULA(SquaredDifferenceGradient, REAL) { return T(2) * (x - y) * z; }
FORMULA(DivisorGradient, REAL) { return -z * (y / x) / x; }
FORMULA(ModulusGradient, REAL) { return -z * floor(y / x); }
FORMULA(BaseGradient, REAL) { return y == T(0) ? T(0) : z * y * pow(x, y - T(1)); }
FORMULA(ExponentGradient, REAL) { return y > T(0) ? z * pow(y, x) * log(y) : T(0); }
// At a tie both operands get all of it, as in ND4J.
FORMULA(MaximumGradient, REAL) { return x >= y ? z : T(0); }
FORMULA(MinimumGradient, REAL) { return x <= y ? z : T(0); }

// In these two, x is the reduction's input and y is a factor for each of its results.
FORMULA(TimesSign, REAL) { return sign(x) * y; }
// z is the centre.
FORMULA(TimesDeviation, REAL) { return (x - z) * y; }

REAL_MAP_KERNELS(gradients)

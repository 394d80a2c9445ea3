// Copies and the four operations. They are most of a training step, so this family stays small and light on registers.
#include "map/formula.cuh"

FORMULA(Identity, ANY) { return x; }
FORMULA(Second, ANY) { return y; }
// y where x is not zero, else z.
FORMULA(Select, ANY) { return x != T(0) ? y : z; }
FORMULA(Ones, ANY) { return T(1); }

FORMULA(Add, ANY) { return x + y; }
FORMULA(Subtract, ANY) { return x - y; }
FORMULA(ReverseSubtract, ANY) { return y - x; }
FORMULA(Multiply, ANY) { return x * y; }
FORMULA(Divide, ANY) { return quotient(x, y); }
FORMULA(ReverseDivide, ANY) { return quotient(y, x); }
// Zero where y is zero.
FORMULA(SafeDivide, ANY) { return y == T(0) ? T(0) : quotient(x, y); }
FORMULA(MultiplyAdd, ANY) { return x * y + z; }
FORMULA(Axpy, ANY) { return p[0] * x + y; }
FORMULA(Affine, ANY) { return p[0] * x + p[1]; }
FORMULA(SquaredDifference, ANY) { return square(x - y); }

FORMULA(Negate, ANY) { return T(0) - x; }
FORMULA(Abs, ANY) { return magnitude(x); }
FORMULA(Sign, ANY) { return sign(x); }
FORMULA(Square, ANY) { return x * x; }
FORMULA(Cube, ANY) { return x * x * x; }
FORMULA(Reciprocal, ANY) { return quotient(T(1), x); }
FORMULA(OneMinus, ANY) { return T(1) - x; }
FORMULA(TimesOneMinus, ANY) { return x * (T(1) - x); }
FORMULA(Sqrt, REAL) { return sqrt(x); }
FORMULA(ReciprocalSqrt, REAL) { return T(1) / sqrt(x); }

FORMULA(Maximum, ANY) { return maximum(x, y); }
FORMULA(Minimum, ANY) { return minimum(x, y); }
// Whichever is larger in magnitude, with its sign.
FORMULA(AbsMaximum, ANY) { return magnitude(x) > magnitude(y) || is_nan(x) ? x : y; }
FORMULA(AbsMinimum, ANY) { return magnitude(x) < magnitude(y) || is_nan(x) ? x : y; }
// To [p0, p1].
FORMULA(Clamp, ANY) { return clamp(x, p[0], p[1]); }
// To [-y, y].
FORMULA(ClampMagnitude, ANY) { return clamp(x, T(0) - y, y); }
// The gradient y, where the input x is above p0.
FORMULA(ReluGradient, ANY) { return x > p[0] ? y : T(0); }

MAP_KERNELS(arithmetic)

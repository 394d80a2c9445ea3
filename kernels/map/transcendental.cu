// Exponentials, logarithms and trigonometry.
#include "map/formula.cuh"

FORMULA(Exp, REAL) { return exp(x); }
FORMULA(Expm1, REAL) { return expm1(x); }
FORMULA(Log, REAL) { return log(x); }
FORMULA(Log1p, REAL) { return log1p(x); }
FORMULA(LogToBase, REAL) { return log(x) / log(y); }
// Zero at zero, which is the limit.
FORMULA(XLogX, REAL) { return x == T(0) ? T(0) : x * log(x); }

FORMULA(Sin, REAL) { return sin(x); }
FORMULA(Cos, REAL) { return cos(x); }
FORMULA(Tan, REAL) { return tan(x); }
FORMULA(TanDerivative, REAL) { return T(1) / square(cos(x)); }
FORMULA(Asin, REAL) { return asin(x); }
FORMULA(Acos, REAL) { return acos(x); }
FORMULA(Atan, REAL) { return atan(x); }
// The angle of the point (x, y).
FORMULA(Angle, REAL) { return atan2(y, x); }

FORMULA(Sinh, REAL) { return sinh(x); }
FORMULA(Cosh, REAL) { return cosh(x); }
FORMULA(Asinh, REAL) { return asinh(x); }
FORMULA(AsinhDerivative, REAL) { return T(1) / sqrt(x * x + T(1)); }
FORMULA(Acosh, REAL) { return acosh(x); }
FORMULA(AcoshDerivative, REAL) { return T(1) / (sqrt(x - T(1)) * sqrt(x + T(1))); }
FORMULA(Atanh, REAL) { return atanh(x); }

FORMULA(Erf, REAL) { return erf(x); }
FORMULA(Erfc, REAL) { return erfc(x); }

REAL_MAP_KERNELS(transcendental)

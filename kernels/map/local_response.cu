// Local response normalisation. In all of these, p0 + p1 times a window's mean square is raised to the power -p2.
#include "map/formula.cuh"

// x is a value, and y the mean square around it.
FORMULA(LocalResponse, REAL) { return x * pow(p[0] + p[1] * y, -p[2]); }
// What a value x with gradient z passes to the squares in its window, whose mean is y.
FORMULA(LocalResponseSlope, REAL) { return T(-2) * p[1] * p[2] * x * z * pow(p[0] + p[1] * y, -p[2] - T(1)); }
FORMULA(LocalResponseSum, REAL) { return x + y * z; }

REAL_MAP_KERNELS(local_response)

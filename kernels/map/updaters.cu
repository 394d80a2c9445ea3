// The steps that the updaters are made of.
#include "map/formula.cuh"

// Moves a running mean towards `value`.
template <class T> static DEVICE T blend(T mean, T value, T decay) { return decay * mean + (T(1) - decay) * value; }

// In these three, x is a state and p0 its decay.
FORMULA(RunningMean, REAL) { return blend(x, y, p[0]); }
// Of the square of y's distance from z, with p1 added.
FORMULA(RunningSquare, REAL) { return blend(x, square(y - z), p[0]) + p[1]; }
FORMULA(RunningPeak, REAL) { return maximum(p[0] * x, fabs(y)) + T(1e-32); }

// A state that later steps divide by must survive being stored. Squares leave the range of HALF easily, and a mean
// divided by epsilon alone would wreck the weights.
FORMULA(WithinHalf, REAL) { return x > T(0) ? clamp(x, T(0x1p-24), T(65504)) : x; }

FORMULA(WeightedDifference, REAL) { return p[0] * x - p[1] * y; }

// In these, x is the direction, y a scale that divides it, p0 the rate and p1 epsilon.
FORMULA(AdamStep, REAL) { return p[0] * x / (sqrt(y) + p[1]); }
// z is the gradient, and p2 the decay of x.
FORMULA(NadamStep, REAL) { return p[0] * blend(x, z, p[2]) / (sqrt(y) + p[1]); }
FORMULA(AdaMaxStep, REAL) { return p[0] * x / y; }
// z is the mean square of the updates, which stands in for a rate.
FORMULA(AdaDeltaStep, REAL) { return x * (sqrt(z + p[1]) / sqrt(y + p[1])); }

REAL_MAP_KERNELS(updaters)

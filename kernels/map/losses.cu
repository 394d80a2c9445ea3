// Losses of a prediction x and a label y, with p0 as their one setting. In a gradient, z is the term's weight.
#include "map/formula.cuh"

template <class T> static DEVICE T margin(T logit, T label) { return T(1) - (T(2) * label - T(1)) * logit; }
template <class T> static DEVICE T smoothed(T label, T smoothing) { return label + smoothing * (T(0.5) - label); }

FORMULA(AbsoluteLoss, REAL) { return fabs(x - y); }
FORMULA(AbsoluteLossByPrediction, REAL) { return z * sign(x - y); }
FORMULA(SquaredLossByPrediction, REAL) { return z * T(2) * (x - y); }

// Quadratic up to a distance of p0, and linear beyond.
FORMULA(HuberLoss, REAL) {
    const T error = fabs(x - y), quadratic = minimum(error, p[0]);
    return T(0.5) * quadratic * quadratic + (error - quadratic) * p[0];
}
FORMULA(HuberLossByPrediction, REAL) { return z * clamp(x - y, -p[0], p[0]); }

FORMULA(HingeLoss, REAL) { return maximum(margin(x, y), T(0)); }
FORMULA(HingeLossByPrediction, REAL) { return margin(x, y) > T(0) ? z * (T(1) - T(2) * y) : T(0); }
FORMULA(HingeLossByLabel, REAL) { return margin(x, y) > T(0) ? z * T(-2) * x : T(0); }

// p0 keeps the logarithms finite. It is added last, or 1 would absorb it.
FORMULA(LogLoss, REAL) { return -y * log(x + p[0]) - (T(1) - y) * log(T(1) - x + p[0]); }
FORMULA(LogLossByPrediction, REAL) { return z * ((T(1) - y) / (T(1) - x + p[0]) - y / (x + p[0])); }
FORMULA(LogLossByLabel, REAL) { return z * log((T(1) - x + p[0]) / (x + p[0])); }

// x is the logarithm of the rate. If p0 is set, Stirling's form of log(y!) is added; that of 0! is 0.
FORMULA(PoissonLoss, REAL) {
    const T stirling = p[0] != T(0) && y != T(0) ? y * log(y) - y + T(0.5) * log(T(2 * PI) * y) : T(0);
    return exp(x) - y * x + stirling;
}
FORMULA(PoissonLossByPrediction, REAL) { return z * (exp(x) - y); }
FORMULA(PoissonLossByLabel, REAL) { return z * ((p[0] != T(0) && y != T(0) ? log(y) + T(0.5) / y : T(0)) - x); }

// p0 moves the label towards a half.
FORMULA(SigmoidLoss, REAL) { return maximum(x, T(0)) - x * smoothed(y, p[0]) + softplus(-fabs(x)); }
FORMULA(SigmoidLossByPrediction, REAL) { return z * (sigmoid(x) - smoothed(y, p[0])); }
FORMULA(SigmoidLossByLabel, REAL) { return z * x * (p[0] - T(1)); }
// The sigmoid loss, with a positive label counting z times.
FORMULA(WeightedSigmoidLoss, REAL) { return (T(1) - y) * x + (T(1) + (z - T(1)) * y) * softplus(-x); }

// x is the logarithm of the softmax, and z is the sum of the labels along its axis.
FORMULA(CrossEntropyByLogit, REAL) { return exp(x) * z - y; }
// x is the softmax, y the class that is labelled, and z the class of this element.
FORMULA(SparseCrossEntropyByLogit, REAL) { return x - T(y == z); }

REAL_MAP_KERNELS(losses)

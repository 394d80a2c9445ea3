// Activation functions and their derivatives. Where there is a y, it is the function's one setting.
#include "map/formula.cuh"

constexpr double SELU_SCALE = 1.0507009873554805, SELU_ALPHA = 1.6732632423543772;
constexpr double GELU_SLOPE = 1.702;

template <class T> static DEVICE T sigmoid_slope(T x) {
    const T tail = sigmoid(-fabs(x));
    return tail * (T(1) - tail);
}

FORMULA(Relu6, ANY) { return minimum(maximum(x, y), T(6)); }
FORMULA(LeakyRelu, ANY) { return is_negative(x) ? y * x : x; }
FORMULA(LeakyReluDerivative, ANY) { return is_negative(x) ? y : T(1); }
FORMULA(Elu, REAL) { return x >= T(0) ? x : y * expm1(x); }
FORMULA(EluDerivative, REAL) { return x >= T(0) ? T(1) : y * exp(x); }
FORMULA(Selu, REAL) { return T(SELU_SCALE) * (x > T(0) ? x : T(SELU_ALPHA) * expm1(x)); }
FORMULA(SeluDerivative, REAL) { return T(SELU_SCALE) * (x > T(0) ? T(1) : T(SELU_ALPHA) * exp(x)); }

FORMULA(Sigmoid, REAL) { return sigmoid(x); }
FORMULA(SigmoidDerivative, REAL) { return sigmoid_slope(x); }
FORMULA(LogSigmoid, REAL) { return -softplus(-x); }
FORMULA(LogSigmoidDerivative, REAL) { return sigmoid(-x); }
FORMULA(HardSigmoid, REAL) { return clamp(T(0.2f) * x + T(0.5), T(0), T(1)); }
FORMULA(HardSigmoidDerivative, REAL) { return fabs(x) > T(2.5) ? T(0) : T(0.2f); }

FORMULA(Tanh, REAL) { return tanh(x); }
FORMULA(TanhDerivative, REAL) { return T(1) - square(tanh(x)); }
FORMULA(ScaledTanh, REAL) { return p[0] * tanh(p[1] * x); }
FORMULA(HardTanh, REAL) { return clamp(x, T(-1), T(1)); }
FORMULA(HardTanhDerivative, REAL) { return fabs(x) <= T(1); }
FORMULA(RectifiedTanh, REAL) { return maximum(tanh(x), T(0)); }
FORMULA(RectifiedTanhDerivative, REAL) { return x > T(0) ? T(1) - square(tanh(x)) : T(0); }
// LeCun's 1.7159 tanh(2x/3), with a rational function for the tanh.
FORMULA(RationalTanh, REAL) {
    const T u = fabs(x) * T(2) / T(3);
    return T(1.7159f) * sign(x) * (T(1) - T(1) / (T(1) + u + u * u + T(1.41645f) * square(u * u)));
}
FORMULA(RationalTanhDerivative, REAL) {
    const T u = fabs(x) * T(2) / T(3), below = T(1) + u + u * u + T(1.41645f) * square(u * u);
    return T(1.7159f) * T(2) / T(3) * (T(1) + T(2) * u + T(4) * T(1.41645f) * u * u * u) / square(below);
}

FORMULA(Softplus, REAL) { return softplus(x); }
FORMULA(Softsign, REAL) { return x / (T(1) + fabs(x)); }
FORMULA(SoftsignDerivative, REAL) { return T(1) / square(T(1) + fabs(x)); }
FORMULA(CubeDerivative, REAL) { return T(3) * x * x; }
FORMULA(Swish, REAL) { return x * sigmoid(x); }
FORMULA(SwishDerivative, REAL) { return sigmoid(x) + x * sigmoid_slope(x); }
FORMULA(Mish, REAL) { return x * tanh(softplus(x)); }
FORMULA(MishDerivative, REAL) {
    const T gate = tanh(softplus(x));
    return gate + x * (T(1) - gate * gate) * sigmoid(x);
}
// The sigmoid approximation. ND4J holds the slope as a float in every type.
FORMULA(Gelu, REAL) { return x * sigmoid(T(float(GELU_SLOPE)) * x); }
FORMULA(GeluDerivative, REAL) { return SwishDerivative::apply(T(float(GELU_SLOPE)) * x, y, z, p, site); }
FORMULA(ThresholdedRelu, ANY) { return x > y ? x : T(0); }

// In a backward pass, y is the gradient of the output and z is the function's setting.
#define BACKWARD(Derivative) y * Derivative::apply(x, z, z, p, site)
FORMULA(Relu6Gradient, REAL) { return x > z && x < T(6) ? y : T(0); }
// The slope applies where the output is negative, which it is not if a tiny product has underflowed.
FORMULA(LeakyReluGradient, REAL) { return x < T(0) && !(z > T(0) && z * x == T(0)) ? y * z : y; }
FORMULA(EluGradient, REAL) { return BACKWARD(EluDerivative); }
FORMULA(SeluGradient, REAL) { return BACKWARD(SeluDerivative); }
FORMULA(HardSigmoidGradient, REAL) { return BACKWARD(HardSigmoidDerivative); }
FORMULA(HardTanhGradient, REAL) { return BACKWARD(HardTanhDerivative); }
FORMULA(RectifiedTanhGradient, REAL) { return BACKWARD(RectifiedTanhDerivative); }
FORMULA(RationalTanhGradient, REAL) { return BACKWARD(RationalTanhDerivative); }
FORMULA(SoftplusGradient, REAL) { return BACKWARD(Sigmoid); }
FORMULA(SoftsignGradient, REAL) { return BACKWARD(SoftsignDerivative); }
FORMULA(CubeGradient, REAL) { return BACKWARD(CubeDerivative); }
// In these three, x is the function's output. Each has the very bits of the gradient that takes the input.
FORMULA(LeakyReluGradientFromOutput, REAL) { return x < T(0) ? y * z : y; }
FORMULA(SigmoidGradientFromOutput, REAL) { return y * (x * (T(1) - x)); }
FORMULA(TanhGradientFromOutput, REAL) { return y * fma(-x, x, T(1)); }
FORMULA(SigmoidGradient, REAL) { return SigmoidGradientFromOutput::apply(sigmoid(x), y, z, p, site); }
FORMULA(TanhGradient, REAL) { return TanhGradientFromOutput::apply(tanh(x), y, z, p, site); }
// With respect to the slope, before that is summed.
FORMULA(LeakyReluSlopeGradient, REAL) { return x < T(0) ? x * y : T(0); }
// y and z are the gradients of relu(x) and of relu(-x).
FORMULA(ConcatenatedReluGradient, REAL) { return x > T(0) ? y : x < T(0) ? -z : T(0); }
// x is the softmax, and z is the sum of x y along its axis.
FORMULA(SoftmaxGradient, REAL) { return x * (y - z); }
// x is the softmax, and z is the sum of y along its axis.
FORMULA(LogSoftmaxGradient, REAL) { return y - x * z; }

MAP_KERNELS(activations)

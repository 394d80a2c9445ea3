// The activations that an LSTM's gates can have.
#pragma once

#include "common/numbers.cuh"

#include "abi/lstm.h"

template <class T> struct Activated {
    T value, slope;
};

// Not inlined: a step is so short that fetching five copies of this would show.
template <class T> DEVICE_NOINLINE Activated<T> activate(Activation activation, T x) {
    const T alpha = activation.alpha, beta = activation.beta;
    switch (activation.curve) {
        case Curve::Tanh: {
            const T y = tanh(x);
            return {y, T(1) - y * y};
        }
        case Curve::Sigmoid: {
            const T y = sigmoid(x);
            return {y, y * (T(1) - y)};
        }
        case Curve::ScaledTanh: {
            const T y = tanh(beta * x);
            return {alpha * y, alpha * beta * (T(1) - y * y)};
        }
        case Curve::Relu: return {maximum(x, T(0)), T(x > T(0))};
        case Curve::Affine: return {alpha * x + beta, alpha};
        case Curve::LeakyRelu: return {x < T(0) ? alpha * x : x, x < T(0) ? alpha : T(1)};
        case Curve::ThresholdedRelu: return {x > alpha ? x : T(0), T(x > alpha)};
        case Curve::HardSigmoid: return {clamp(T(0.2f) * x + T(0.5), T(0), T(1)), fabs(x) > T(2.5) ? T(0) : T(0.2f)};
        case Curve::Elu: return {x < T(0) ? alpha * expm1(x) : x, x < T(0) ? alpha * exp(x) : T(1)};
        case Curve::Softsign: return {x / (T(1) + fabs(x)), T(1) / square(T(1) + fabs(x))};
        default: return {softplus(x), sigmoid(x)};
    }
}

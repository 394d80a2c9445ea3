// What batch normalisation knows of each channel.
#pragma once

#include "common/access.cuh"

#include "abi/batch_norm.h"

template <class T> DEVICE T read(const PerChannel& values, int64_t channel) {
    return values.array.address ? load<T>(values.array, channel * values.stride) : from_bits<T>(values.array.value);
}

template <class T> DEVICE void write(const PerChannel& values, int64_t channel, T value) {
    if (values.array.address) store(values.array, channel * values.stride, value);
}

template <class T> DEVICE T inverse_deviation(const BatchNormArgs& args, int64_t channel) {
    return T(1) / sqrt(read<T>(args.variance, channel) + T(args.epsilon));
}

// Both directions are linear: (x - mean) slope + level, and in the backward pass the gradient times `scale` as well.
template <class T> struct Linear {
    T mean, slope, level, scale;

    static DEVICE Linear forward(const BatchNormArgs& args, int64_t channel) {
        const T scale = read<T>(args.gain, channel) * inverse_deviation<T>(args, channel);
        return {read<T>(args.mean, channel), scale, read<T>(args.offset, channel), 0};
    }

    static DEVICE Linear backward(const BatchNormArgs& args, int64_t channel) {
        const T* const sums = pointer<T>(args.sums, channel * SUMMARY_SIZE);
        const T gradient = sums[0], centred = sums[1], product = sums[2];
        const T inverse = inverse_deviation<T>(args, channel), scale = read<T>(args.gain, channel) * inverse;
        const T slope = -scale * inverse * inverse * product / T(args.count);
        return {read<T>(args.mean, channel), slope, -(scale * gradient + slope * centred) / T(args.count), scale};
    }
};

// The forward pass as x slope + level. `sums` gets each channel's slope, and then each one's level.
template <class T> DEVICE void write_coefficients(const BatchNormArgs& args, int64_t channel) {
    const auto own = Linear<T>::forward(args, channel);
    *pointer<T>(args.sums, channel) = own.slope;
    *pointer<T>(args.sums, args.channels.count + channel) = own.level - own.mean * own.slope;
}

// ND4J's random generator. It is counter-based: a draw depends on the state and its index alone.
// src/compute/random.rs is the host's side of it.
#pragma once

#include "platform.cuh"

struct Generator {
    uint64_t root, node;

    DEVICE uint32_t bits(uint64_t index) const {
        const uint64_t counter = index + 2;
        const uint64_t first = root | counter * (node + 24243287);
        const uint64_t second = node ^ counter * (first + 723829);
        const uint32_t mixed = uint32_t(first ^ second) * 0x9E3779BBu;
        return (mixed << 5 | mixed >> 27) * 5;
    }

    // In [0, 1). A double has no more bits than a float, as in ND4J.
    template <class T> DEVICE T unit(uint64_t index) const {
        return T(bit_cast<float>(0x3f800000u | bits(index) >> 9) - 1.0f);
    }

    template <class T> DEVICE T between(uint64_t index, T low, T high) const {
        return low + unit<T>(index) * (high - low);
    }

    template <class T> struct Polar {
        T radius, half_turns;
    };

    // The Box-Muller pair whose cosine is element `index`, and whose sine is element `index + half`.
    template <class T> DEVICE Polar<T> polar(uint64_t index, uint64_t half) const {
        return {sqrt(T(-2) * log(between(index, T(1e-5), T(1)))), T(2) * between(index + half, T(1e-5), T(1))};
    }

    // One of `length` standard normal values.
    template <class T> DEVICE T normal(uint64_t index, uint64_t length) const {
        const uint64_t half = (length + 1) / 2;
        const Polar<T> pair = polar<T>(index < half ? index : index - half, half);
        return pair.radius * (index < half ? cospi(pair.half_turns) : sinpi(pair.half_turns));
    }
};

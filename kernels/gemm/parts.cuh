// Split products: FLOAT factors on tensor cores, as accurate as float32.
//
// A float is the exact sum of three BFLOAT16 parts, each 256 times smaller than the last. Of the nine products of
// parts, the three smallest lie below a float's rounding, which leaves six. Tensor cores round their sums towards zero,
// so they add only one step's products, smallest first, and ordinary additions total the steps.
//
// The parts of a tiny float would underflow, and tiny floats are common: weights decay, and softmax saturates. So both
// factors are scaled up until the last bit of any float is a normal number. Infinity, NaN and what the scale makes
// overflow all show in the totals. A tile that meets one is computed again with plain multiplications.
#pragma once

#include "platform/matrix.cuh"

constexpr uint32_t PARTS = 3;
constexpr float PART_SCALE = 0x1p23f;

// Each word holds one part of both values.
DEVICE void split_pair(float low, float high, uint32_t (&pairs)[PARTS]) {
    low *= PART_SCALE, high *= PART_SCALE;
    UNROLL
    for (uint32_t part = 0; part < PARTS; ++part) {
        const uint32_t pair = pairs[part] = pack_pair<Format::BFLOAT16>(low, high);
        low -= bit_cast<float>(pair << 16), high -= bit_cast<float>(pair & 0xffff0000);
    }
}

// Returns whether all are finite.
template <uint32_t COUNT> DEVICE bool unscale(float (&totals)[COUNT]) {
    bool are_finite = true;
    UNROLL
    for (float& total : totals) {
        are_finite &= isfinite(total);
        total *= 1 / (PART_SCALE * PART_SCALE);
    }
    return are_finite;
}

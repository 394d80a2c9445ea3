// Every difference between a GPU and the emulator. A kernel that includes this builds for both.
// docs/emulator.md lists what it provides.
#pragma once

#include "platform/types.cuh"

#ifdef __CUDACC__
#include "platform/gpu/language.cuh"
#include "platform/gpu/atomics.cuh"
#include "platform/gpu/collectives.cuh"
#include "platform/gpu/numbers.cuh"
#else
#include "platform/host/language.cuh"
#include "platform/host/atomics.cuh"
#include "platform/host/collectives.cuh"
#include "platform/host/numbers.cuh"
#endif

DEVICE float bfloat16_to_float(uint16_t bits) { return bit_cast<float>(uint32_t(bits) << 16); }

// Rounds to nearest, ties to even.
DEVICE uint16_t float_to_bfloat16(float x) {
    const uint32_t bits = bit_cast<uint32_t>(x);
    // Rounding could carry a NaN into the sign, or leave it no mantissa and so make it infinite.
    if (isnan(x)) return uint16_t(bits >> 16 | 0x40);
    return uint16_t((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// Eight 16-bit numbers, which are one access of 16 bytes. The rounding needs sm_80.
#pragma once

#include "common/access.cuh"
#include "platform/matrix.cuh"

constexpr uint32_t OCTET = 8;

#define FOR_EACH_OF_OCTET(j) \
    UNROLL                   \
    for (uint32_t j = 0; j < OCTET; ++j)

struct alignas(16) Octet {
    float lane[OCTET];
};

DEVICE Words& words_at(uint64_t address, int64_t offset) {
    return *reinterpret_cast<Words*>(pointer<uint16_t>(address, offset));
}

// `dtype` is F16 or BF16.
DEVICE Octet widen(Words words, Type dtype) {
    Octet octet;
    if (dtype == Type::F16) {
        FOR_EACH_OF_OCTET(j) octet.lane[j] = half_to_float(uint16_t(words.word[j / 2] >> j % 2 * 16));
    } else {
        FOR_EACH_OF_OCTET(j) {
            octet.lane[j] = bit_cast<float>(j % 2 ? words.word[j / 2] & 0xffff0000 : words.word[j / 2] << 16);
        }
    }
    return octet;
}

DEVICE Words narrow(const Octet& octet, Type dtype) {
    Words words;
    UNROLL
    for (uint32_t i = 0; i < OCTET / 2; ++i) {
        const float low = octet.lane[2 * i], high = octet.lane[2 * i + 1];
        words.word[i] =
            dtype == Type::F16 ? pack_pair<Format::HALF>(low, high) : pack_pair<Format::BFLOAT16>(low, high);
    }
    return words;
}

DEVICE Octet load_octet(const Array& array, int64_t offset) {
    return widen(words_at(array.address, offset), array.dtype);
}

DEVICE void store_octet(const Array& array, int64_t offset, const Octet& octet) {
    words_at(array.address, offset) = narrow(octet, array.dtype);
}

// The body of a kernel whose images before sm_80 only trap.
#define FROM_SM_80(call)            \
    {                               \
        require_tensor_cores();     \
        if (HAS_TENSOR_CORES) call; \
    }

// See platform/matrix.cuh. Copies finish at once here, so a missing wait for one shows only on a GPU.
#pragma once

#define SHARED_BY_LAUNCH(Type, name) SHARED Type name

constexpr bool HAS_TENSOR_CORES = true;

DEVICE void require_tensor_cores() {
    if (emulator::emulator_capability() < 80) emulator::emulator_fault("tensor cores need compute capability 8.0");
}

DEVICE void cp_async(Words* target, const void* source, uint32_t bytes) {
    if (reinterpret_cast<uint64_t>(source) % sizeof(Words) != 0) emulator::emulator_fault("a copy is misaligned");
    *target = {};
    __builtin_memcpy(target, source, bytes);
}

DEVICE void cp_async_commit_group() {}
template <int PENDING> DEVICE void cp_async_wait_group() {}

DEVICE_NOINLINE inline Words ldmatrix(const Words* row) {
    const auto rows = platform::offer(row);
    Words out;
    for (uint32_t i = 0; i < 4; ++i) out.word[i] = rows.of(8 * i + platform::lane() / 4)->word[platform::lane() % 4];
    return out;
}

DEVICE uint32_t round_to_tf32(uint32_t bits) {
    return isnan(bit_cast<float>(bits)) ? bits : (bits + 0x1000) & ~0x1fffu;
}

namespace platform {

template <Format FORMAT> DEVICE float word_product(uint32_t a, uint32_t b) {
    if (FORMAT == Format::TF32) return bit_cast<float>(a) * bit_cast<float>(b);
    const auto widen = [](uint16_t x) { return FORMAT == Format::HALF ? half_to_float(x) : bfloat16_to_float(x); };
    return widen(uint16_t(a)) * widen(uint16_t(b)) + widen(uint16_t(a >> 16)) * widen(uint16_t(b >> 16));
}

}  // namespace platform

template <Format FORMAT>
DEVICE_NOINLINE void mma_sync(float (&totals)[4], const Words& a, uint32_t b_low, uint32_t b_high) {
    struct Share {
        uint32_t a[4], b[2];
    };
    const auto shares = platform::offer(Share{{a.word[0], a.word[1], a.word[2], a.word[3]}, {b_low, b_high}});
    const uint32_t g = platform::lane() / 4, t = platform::lane() % 4;
    for (uint32_t i = 0; i < 4; ++i) {
        for (uint32_t word = 0; word < 8; ++word) {
            const uint32_t left = shares.of(4 * g + word % 4).a[i / 2 + word / 4 * 2];
            totals[i] += platform::word_product<FORMAT>(left, shares.of(4 * (2 * t + i % 2) + word % 4).b[word / 4]);
        }
    }
}

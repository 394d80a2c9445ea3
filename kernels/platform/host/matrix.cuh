// See platform/matrix.cuh.
#pragma once

#include "platform/host/copies.cuh"

#define SHARED_BY_LAUNCH(Type, name) alignas(1024) static Type name

constexpr bool HAS_TENSOR_CORES = true;

DEVICE void require_tensor_cores() {
    if (emulator::emulator_capability() < 80) emulator::emulator_fault("tensor cores need compute capability 8.0");
}

DEVICE void cp_async(Words* target, const void* source, uint32_t bytes) {
    if (reinterpret_cast<uint64_t>(source) % sizeof(Words) != 0) emulator::emulator_fault("a copy is misaligned");
    platform::start_copy(target, sizeof(Words), source, bytes);
}

DEVICE void cp_async_commit_group() { platform::commit_copies(); }
template <int PENDING> DEVICE void cp_async_wait_group() { platform::finish_copies(PENDING + 1); }

DEVICE_NOINLINE inline Words ldmatrix(const Words* row) {
    const auto rows = platform::offer(row);
    Words out;
    for (uint32_t i = 0; i < 4; ++i) out.word[i] = rows.of(8 * i + platform::lane() / 4)->word[platform::lane() % 4];
    return out;
}

DEVICE_NOINLINE inline Words ldmatrix_trans(const Words* row) {
    const auto rows = platform::offer(reinterpret_cast<const uint16_t*>(row));
    const uint32_t g = platform::lane() / 4, t = platform::lane() % 4;
    Words out;
    for (uint32_t i = 0; i < 4; ++i) {
        out.word[i] = rows.of(8 * i + 2 * t)[g] | uint32_t(rows.of(8 * i + 2 * t + 1)[g]) << 16;
    }
    return out;
}

template <Format FORMAT> DEVICE uint32_t pack_pair(float low, float high) {
    const auto narrow = [](float x) { return FORMAT == Format::HALF ? float_to_half(x) : float_to_bfloat16(x); };
    return narrow(low) | uint32_t(narrow(high)) << 16;
}

DEVICE uint32_t round_to_tf32(uint32_t bits) {
    return isnan(bit_cast<float>(bits)) ? bits : (bits + 0x1000) & ~0x1fffu;
}

namespace platform {

// The two values of a word. In TF32 the second is zero.
struct WordValues {
    float low, high;
};

template <Format FORMAT> DEVICE WordValues values_of(uint32_t word) {
    if (FORMAT == Format::TF32) return {bit_cast<float>(word), 0};
    const auto widen = [](uint16_t x) { return FORMAT == Format::HALF ? half_to_float(x) : bfloat16_to_float(x); };
    return {widen(uint16_t(word)), widen(uint16_t(word >> 16))};
}

// A tensor core adds its products to the total at once, and rounds the sum towards zero.
DEVICE float truncated(double sum) {
    const float nearest = float(sum);
    const bool rounded_up = isfinite(nearest) && fabs(double(nearest)) > fabs(sum);
    return bit_cast<float>(bit_cast<uint32_t>(nearest) - rounded_up);
}

}  // namespace platform

template <Format FORMAT>
DEVICE_NOINLINE void mma_sync(float (&totals)[4], const Words& a, uint32_t b_low, uint32_t b_high) {
    struct Share {
        platform::WordValues a[4], b[2];
    };
    const auto of = platform::values_of<FORMAT>;
    const auto shares =
        platform::offer(Share{{of(a.word[0]), of(a.word[1]), of(a.word[2]), of(a.word[3])}, {of(b_low), of(b_high)}});
    const uint32_t g = platform::lane() / 4, t = platform::lane() % 4;
    double sums[4] = {totals[0], totals[1], totals[2], totals[3]};
    for (uint32_t word = 0; word < 4; ++word) {
        const Share left = shares.of(4 * g + word), right[2] = {shares.of(8 * t + word), shares.of(8 * t + 4 + word)};
        for (uint32_t i = 0; i < 8; ++i) {
            const platform::WordValues x = left.a[i / 2], y = right[i % 2].b[i / 4];
            sums[i % 4] += double(x.low) * y.low + double(x.high) * y.high;
        }
    }
    for (uint32_t i = 0; i < 4; ++i) totals[i] = platform::truncated(sums[i]);
}

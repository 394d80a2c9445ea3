// See platform/warpgroup.cuh. A product finishes at once here, so a missing wait or fence shows only on a GPU.
//
// The composed product is many times slower on fibers than a whole one, so only compute capability 8.6 runs it.
#pragma once

constexpr bool HAS_SPLIT_PRODUCTS = true;

DEVICE void require_split_products() { require_tensor_cores(); }

DEVICE float load_global(const float* at) { return *at; }
DEVICE uint32_t warp_uniform(uint32_t value) { return value; }
DEVICE void sync_block_anywhere() { sync_block(); }

DEVICE void fence_panels() {}
DEVICE void warpgroup_begin(Totals&) {}
DEVICE void warpgroup_commit() {}
DEVICE void warpgroup_wait(Totals&) {}

namespace platform {

DEVICE bool composes_products() { return emulator::emulator_capability() == 86; }

template <Format FORMAT, Major MAJOR, uint32_t LINES>
DEVICE_NOINLINE void unpack(const Words* panel, uint32_t first_line, uint32_t first_depth,
                            double (&values)[MMA_DEPTH][LINES]) {
    constexpr bool ALONG_DEPTH = MAJOR == Major::DEPTH;
    for (uint32_t line = 0; line < LINES; line += ALONG_DEPTH ? 1 : CHUNK) {
        for (uint32_t depth = 0; depth < MMA_DEPTH; depth += ALONG_DEPTH ? CHUNK : 1) {
            const Words chunk = panel[chunk_at<MAJOR>(first_line + line, first_depth + depth)];
            for (uint32_t i = 0; i < CHUNK; i += 2) {
                const WordValues pair = values_of<FORMAT>(chunk.word[i / 2]);
                (ALONG_DEPTH ? values[depth + i][line] : values[depth][line + i]) = pair.low;
                (ALONG_DEPTH ? values[depth + i + 1][line] : values[depth][line + i + 1]) = pair.high;
            }
        }
    }
}

// A warp's part of a `wgmma`.
DEVICE_NOINLINE inline void multiply_lines(Totals* const (&lanes)[WARP_SIZE], const double (&a)[MMA_DEPTH][16],
                                           const double (&b)[MMA_DEPTH][B_LINES], bool adds) {
    for (uint32_t line = 0; line < 16; ++line) {
        const auto total = [&](uint32_t j) -> float& {
            return lanes[line % 8 * 4 + j % 8 / 2]->value[j / 8 * 4 + line / 8 * 2 + j % 2];
        };
        float sums[B_LINES] = {};
        for (uint32_t j = 0; adds && j < B_LINES; ++j) sums[j] = total(j);
        for (uint32_t j = 0; j < B_LINES; ++j) {
            double sum = sums[j];
            for (uint32_t depth = 0; depth < MMA_DEPTH; ++depth) sum += a[depth][line] * b[depth][j];
            sums[j] = truncated(sum);
        }
        for (uint32_t j = 0; j < B_LINES; ++j) total(j) = sums[j];
    }
}

}  // namespace platform

DEVICE_NOINLINE inline uint32_t a_line(uint32_t i) {
    return platform::composes_products() ? platform::ComposedShape::a_line(i) : platform::WgmmaShape::a_line(i);
}

DEVICE_NOINLINE inline uint32_t b_line(uint32_t i) {
    return platform::composes_products() ? platform::ComposedShape::b_line(i) : platform::WgmmaShape::b_line(i);
}

// The last lane to arrive does the work of its warp.
template <Format FORMAT, Major A, Major B>
DEVICE_NOINLINE void warpgroup_mma(Totals& totals, const Words* a, const Words* b, uint32_t depth, bool adds) {
    if (platform::composes_products()) return platform::composed_mma<FORMAT, A, B>(totals, a, b, depth, adds);
    static Totals* lanes[WARP_SIZE];
    lanes[platform::lane()] = &totals;
    if (platform::lane() == WARP_SIZE - 1) {
        static double left[MMA_DEPTH][16], right[MMA_DEPTH][B_LINES];
        platform::unpack<FORMAT, A>(a, platform::WgmmaShape::first_a(), depth, left);
        platform::unpack<FORMAT, B>(b, 0, depth, right);
        platform::multiply_lines(lanes, left, right, adds);
    }
    sync_warp();
}

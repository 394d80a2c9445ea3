// See platform/warpgroup.cuh. A product runs when it is waited for, but a missing fence shows only on a GPU.
//
// The composed product is many times slower on fibers than `wgmma`, so only compute capability 8.6 runs it.
#pragma once

constexpr bool HAS_SPLIT_PRODUCTS = true;

DEVICE void require_split_products() { require_tensor_cores(); }

DEVICE float load_global(const float* at) { return *at; }
DEVICE uint32_t warp_uniform(uint32_t value) { return value; }
DEVICE void sync_block_anywhere() { sync_block(); }

DEVICE void fence_panels() {}
DEVICE void warpgroup_begin(Totals&) {}
DEVICE void warpgroup_commit() {}

namespace platform {

DEVICE bool composes_products() { return emulator::emulator_capability() == 86; }

// Reads an operand as `wgmma` does: by its descriptor alone, and with the swizzle applied to the address.
template <Format FORMAT, Major MAJOR, uint32_t LINES>
DEVICE_NOINLINE void unpack(const Words* panel, uint32_t first_line, uint32_t first_depth,
                            double (&values)[MMA_DEPTH][LINES]) {
    constexpr bool ALONG_DEPTH = MAJOR != Major::LINES;
    const uint32_t address = reinterpret_cast<uint64_t>(panel) % 1024;
    const uint64_t fields = descriptor<MAJOR>(address, first_depth);
    const uint32_t start = fields & 0x3fff, leading = fields >> 16 & 0x3fff, stride = fields >> 32 & 0x3fff;
    // The chunks in a row of the swizzle.
    constexpr uint32_t WIDTH = 16 >> (descriptor<MAJOR>(0, 0) >> 62);
    for (uint32_t line = 0; line < LINES; line += ALONG_DEPTH ? 1 : CHUNK) {
        for (uint32_t depth = 0; depth < MMA_DEPTH; depth += ALONG_DEPTH ? CHUNK : 1) {
            const uint32_t row = ALONG_DEPTH ? first_line + line : depth;
            const uint32_t chunk = (ALONG_DEPTH ? depth : first_line + line) / CHUNK;
            const uint32_t at = start + row / 8 * stride + row % 8 * WIDTH + chunk / WIDTH * leading + chunk % WIDTH;
            const Words words = (panel - address / sizeof(Words))[at ^ at / 8 % WIDTH];
            for (uint32_t i = 0; i < CHUNK; i += 2) {
                const WordValues pair = values_of<FORMAT>(words.word[i / 2]);
                (ALONG_DEPTH ? values[depth + i][line] : values[depth][line + i]) = pair.low;
                (ALONG_DEPTH ? values[depth + i + 1][line] : values[depth][line + i + 1]) = pair.high;
            }
        }
    }
}

// A warp's part of the totals.
using WarpSums = float[16][B_LINES];

// The compiler makes no good use of vectors here by itself, and this is most of the emulator's time in a large layer.
__attribute__((no_sanitize("alignment"))) DEVICE_NOINLINE inline void add_product(
    WarpSums& sums, const double (&a)[MMA_DEPTH][16], const double (&b)[MMA_DEPTH][B_LINES]) {
    using Floats = float __attribute__((vector_size(16)));
    using Doubles = double __attribute__((vector_size(32)));
    using Bits = uint64_t __attribute__((vector_size(32)));
    constexpr uint32_t VECTORS = 8;
    for (uint32_t line = 0; line < 16; ++line) {
        for (uint32_t first = 0; first < B_LINES; first += 4 * VECTORS) {
            Floats* const totals = reinterpret_cast<Floats*>(&sums[line][first]);
            Doubles exact[VECTORS];
            for (uint32_t j = 0; j < VECTORS; ++j) exact[j] = __builtin_convertvector(totals[j], Doubles);
            for (uint32_t depth = 0; depth < MMA_DEPTH; ++depth) {
                const Doubles* const factors = reinterpret_cast<const Doubles*>(&b[depth][first]);
                for (uint32_t j = 0; j < VECTORS; ++j) exact[j] += a[depth][line] * factors[j];
            }
            // A tensor core rounds towards zero.
            for (uint32_t j = 0; j < VECTORS; ++j) {
                totals[j] = __builtin_convertvector(Doubles(Bits(exact[j]) & ~0ull << 29), Floats);
            }
        }
    }
}

struct Wgmma {
    void (*run)(const Wgmma&, WarpSums&);
    const Words *a, *b;
    uint32_t depth;
    bool adds;
};

template <Format FORMAT, Major A, Major B> void run_wgmma(const Wgmma& wgmma, WarpSums& sums) {
    alignas(32) static double a[MMA_DEPTH][16], b[MMA_DEPTH][B_LINES];
    unpack<FORMAT, A>(wgmma.a, WgmmaShape::first_a(), wgmma.depth, a);
    unpack<FORMAT, B>(wgmma.b, 0, wgmma.depth, b);
    if (!wgmma.adds) __builtin_memset(sums, 0, sizeof sums);
    add_product(sums, a, b);
}

// What a warp has issued and not yet waited for. Its last lane does the work of all.
struct PendingProducts {
    static constexpr uint32_t CAPACITY = 16;
    Wgmma products[CAPACITY];
    uint32_t count;
    Totals* lanes[WARP_SIZE];

    static DEVICE PendingProducts& of_warp() {
        PLATFORM_KEPT PendingProducts warps[MAX_BLOCK_THREADS / WARP_SIZE];
        return warps[thread / WARP_SIZE];
    }

    DEVICE_NOINLINE void finish() {
        alignas(32) static WarpSums sums;
        const auto for_each_total = [&](auto visit) {
            for (uint32_t lane = 0; lane < WARP_SIZE; ++lane) {
                for (uint32_t i = 0; i < Totals::COUNT; i += 2) {
                    visit(&lanes[lane]->value[i], &sums[lane / 4 + i / 2 % 2 * 8][lane % 4 * 2 + i / 4 * 8]);
                }
            }
        };
        for_each_total([](const float* pair, float* sum) { memcpy(sum, pair, 2 * sizeof(float)); });
        for (uint32_t i = 0; i < count; ++i) products[i].run(products[i], sums);
        for_each_total([](float* pair, const float* sum) { memcpy(pair, sum, 2 * sizeof(float)); });
        count = 0;
    }
};

}  // namespace platform

DEVICE_NOINLINE inline uint32_t a_line(uint32_t i) {
    return platform::composes_products() ? platform::ComposedShape::a_line(i) : platform::WgmmaShape::a_line(i);
}

DEVICE_NOINLINE inline uint32_t b_line(uint32_t i) {
    return platform::composes_products() ? platform::ComposedShape::b_line(i) : platform::WgmmaShape::b_line(i);
}

template <Format FORMAT, Major A, Major B>
DEVICE_NOINLINE void warpgroup_mma(Totals& totals, const Words* a, const Words* b, uint32_t depth, bool adds) {
    if (platform::composes_products()) return platform::composed_mma<FORMAT, A, B>(totals, a, b, depth, adds);
    if (platform::lane() != 0) return;
    auto& pending = platform::PendingProducts::of_warp();
    if (pending.count == pending.CAPACITY) emulator::emulator_fault("too many products of a warpgroup are in flight");
    pending.products[pending.count++] = {platform::run_wgmma<FORMAT, A, B>, a, b, depth, adds};
}

DEVICE_NOINLINE inline void warpgroup_wait(Totals& totals) {
    if (platform::composes_products()) return;
    auto& pending = platform::PendingProducts::of_warp();
    pending.lanes[platform::lane()] = &totals;
    if (platform::runs_last()) pending.finish();
    sync_warp();
}

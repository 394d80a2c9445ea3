// See platform/fragments.cuh. As for products of panels, only compute capability 8.6 runs the composed form.
#pragma once

template <class Run> DEVICE Run load_global(const Run* at) { return *at; }

// Passing waits too, which orders more than a GPU does, and never less.
DEVICE void await_turn(uint32_t) { sync_block(); }
DEVICE void pass_turn(uint32_t) { sync_block(); }

DEVICE void warpgroup_wait_previous(Totals& totals) { warpgroup_wait(totals); }

template <uint32_t LINES, uint32_t COUNT> DEVICE void warpgroup_begin(Sums<LINES>&, Words (&)[COUNT]) {}

namespace platform {

struct FragmentProduct {
    void (*run)(const FragmentProduct&, WarpSums&);
    const Words *fragments[WARP_SIZE], *b;
    uint32_t depth;
    bool adds;
};

template <Format FORMAT, Major B, uint32_t LINES> void run_on_fragments(const FragmentProduct& product, WarpSums& sums) {
    alignas(32) static double a[MMA_DEPTH][16], b[MMA_DEPTH][LINES], padded[MMA_DEPTH][B_LINES];
    for (uint32_t i = 0; i < 4 * WARP_SIZE; ++i) {
        const uint32_t lane = i / 4, word = i % 4, line = lane / 4 + word % 2 * 8, depth = lane % 4 * 2 + word / 2 * 8;
        const WordValues pair = values_of<FORMAT>(product.fragments[lane]->word[word]);
        a[depth][line] = pair.low, a[depth + 1][line] = pair.high;
    }
    unpack<FORMAT, B>(product.b, 0, product.depth, b);
    for (uint32_t depth = 0; depth < MMA_DEPTH; ++depth) memcpy(padded[depth], b[depth], sizeof b[depth]);
    if (!product.adds) __builtin_memset(sums, 0, sizeof sums);
    add_product(sums, a, padded);
}

// What a warp has issued and not yet waited for. Its last lane does the work of all.
struct PendingFragments {
    static constexpr uint32_t CAPACITY = 16;
    FragmentProduct products[CAPACITY];
    uint32_t counts[WARP_SIZE];
    float* sums[WARP_SIZE];

    static DEVICE PendingFragments& of_warp() {
        PLATFORM_KEPT PendingFragments warps[MAX_BLOCK_THREADS / WARP_SIZE];
        return warps[thread / WARP_SIZE];
    }

    DEVICE_NOINLINE void finish(uint32_t lines) {
        alignas(32) static WarpSums all;
        const auto for_each_pair = [&](auto visit) {
            for (uint32_t i = 0; i < WARP_SIZE * lines / 4; ++i) {
                const uint32_t lane = i % WARP_SIZE, pair = i / WARP_SIZE;
                visit(sums[lane] + 2 * pair, &all[lane / 4 + pair % 2 * 8][lane % 4 * 2 + pair / 2 * 8]);
            }
        };
        for_each_pair([](const float* own, float* sum) { memcpy(sum, own, 2 * sizeof(float)); });
        for (uint32_t i = 0; i < counts[0]; ++i) products[i].run(products[i], all);
        for_each_pair([](float* own, const float* sum) { memcpy(own, sum, 2 * sizeof(float)); });
        __builtin_memset(counts, 0, sizeof counts);
    }
};

}  // namespace platform

template <Format FORMAT, Major B, uint32_t LINES>
DEVICE_NOINLINE void warpgroup_mma(Sums<LINES>& sums, const Words& a, const Words* b, uint32_t depth, bool adds) {
    if (platform::composes_products()) return platform::composed_mma<FORMAT, B>(sums, a, b, depth, adds);
    auto& pending = platform::PendingFragments::of_warp();
    uint32_t& count = pending.counts[platform::lane()];
    if (count == pending.CAPACITY) emulator::emulator_fault("too many products of a warpgroup are in flight");
    platform::FragmentProduct& product = pending.products[count++];
    product.run = platform::run_on_fragments<FORMAT, B, LINES>;
    product.fragments[platform::lane()] = &a;
    product.b = b, product.depth = depth, product.adds = adds;
}

template <uint32_t LINES> DEVICE_NOINLINE void warpgroup_wait(Sums<LINES>& sums) {
    if (platform::composes_products()) return;
    auto& pending = platform::PendingFragments::of_warp();
    pending.sums[platform::lane()] = sums.value;
    if (platform::runs_last()) pending.finish(LINES);
    sync_warp();
}

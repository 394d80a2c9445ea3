// What start-up runs on each GPU before Java sees it.
#include "platform/warpgroup.cuh"

#include "abi/self_test.h"

DEVICE_GLOBAL(uint32_t, self_test_seed, 0x6e64346a);

namespace {

constexpr uint32_t THREADS = 2 * WARPGROUP_SIZE;

// Small whole numbers, whose sums are exact, in no pattern that could hide a wrong layout.
DEVICE int32_t value_at(uint32_t line, uint32_t depth) {
    const uint32_t number = line * PANEL_DEPTH + depth;
    return int32_t(number * number * 0x9e3779b1 >> 27) - 16;
}

// Its first lines are A, and the others B.
template <Major MAJOR> struct Panel {
    Words chunks[(A_LINES + B_LINES) * CHUNKS_OF_LINE];

    DEVICE void fill() {
        NO_UNROLL
        for (uint32_t i = threadIdx.x; i < (A_LINES + B_LINES) * PANEL_DEPTH; i += THREADS) {
            const uint32_t line = i / PANEL_DEPTH, depth = i % PANEL_DEPTH;
            const auto chunk = reinterpret_cast<uint16_t*>(&chunks[chunk_at<MAJOR>(line, depth)]);
            chunk[(MAJOR == Major::DEPTH ? depth : line) % CHUNK] = float_to_bfloat16(float(value_at(line, depth)));
        }
    }
};

// Of this thread's totals.
template <Major A, Major B> DEVICE int32_t checksum(const Panel<A>& a, const Panel<B>& b) {
    Totals totals = {};
    warpgroup_begin(totals);
    UNROLL
    for (uint32_t depth = 0; depth < PANEL_DEPTH; depth += MMA_DEPTH) {
        warpgroup_mma<Format::BFLOAT16, A, B>(totals, a.chunks, b.chunks + A_LINES * CHUNKS_OF_LINE, depth, depth > 0);
    }
    warpgroup_commit();
    warpgroup_wait(totals);
    int32_t sum = 0;
    UNROLL
    for (uint32_t i = 0; i < Totals::COUNT; ++i) sum += int32_t(i + 1) * int32_t(totals.value[i]);
    return sum;
}

// Whether a warpgroup's products agree with plain sums, with each factor in each order.
DEVICE bool multiplies_rightly() {
    struct Panels {
        Panel<Major::DEPTH> along;
        Panel<Major::LINES> across;
    };
    static_assert(sizeof(Panels) == SELF_TEST_SHARED);
    SHARED_BY_LAUNCH(Panels, panels);
    panels.along.fill();
    panels.across.fill();
    fence_panels();
    sync_block();

    int32_t expected = 0;
    NO_UNROLL
    for (uint32_t i = 0; i < Totals::COUNT; ++i) {
        const uint32_t a = a_line(i), b = A_LINES + b_line(i);
        NO_UNROLL
        for (uint32_t depth = 0; depth < PANEL_DEPTH; ++depth) {
            expected += int32_t(i + 1) * value_at(a, depth) * value_at(b, depth);
        }
    }
    const int32_t first = checksum(panels.along, panels.across), second = checksum(panels.across, panels.along);
    return first == expected && second == expected;
}

}  // namespace

COOPERATIVE_KERNEL(self_test, SelfTestArgs, THREADS, 1) {
    uint32_t* const results = reinterpret_cast<uint32_t*>(args.results);
    results[threadIdx.x] = self_test_seed ^ threadIdx.x;
    results[THREADS + threadIdx.x] = HAS_TENSOR_CORES && args.tries_products && multiplies_rightly();
}

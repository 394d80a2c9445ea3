// The product of matrices by split products, which parts.cuh explains.
//
// Shared memory would be the limit if both factors' parts went through it. So a warp loads and splits its own 16 lines
// of the long side, and keeps them in registers. The two warpgroups take turns: while one multiplies, the other adds up
// its last step, and splits the next.
#include "gemm/parts.cuh"
#include "gemm/strided.cuh"
#include "gemm/tensor_tile.cuh"

constexpr uint32_t LONG_LINES = 2 * A_LINES, STAGES = 3;

// A thread's values of a factor for one step: COUNT runs of WIDTH, along whichever axis is closer in memory. `Where`
// gives the line and the depth at which each starts.
template <Major MAJOR, uint32_t WIDTH, uint32_t COUNT, class Where> struct Share {
    struct alignas(WIDTH * sizeof(float)) Run {
        float value[WIDTH];
    };
    static constexpr bool ALONG_DEPTH = MAJOR == Major::DEPTH;

    Factor<float> factor;
    bool has_vectors;
    Run runs[COUNT];

    DEVICE explicit Share(const Factor<float>& factor) : factor(factor) {
        const int32_t along = ALONG_DEPTH ? factor.depth_stride : factor.line_stride;
        const int32_t across = ALONG_DEPTH ? factor.line_stride : factor.depth_stride;
        has_vectors = along == 1 && across % WIDTH == 0 && reinterpret_cast<uint64_t>(factor.corner) % sizeof(Run) == 0
                      && (ALONG_DEPTH || factor.lines % WIDTH == 0);
    }

    // Fetches the next step. Lines beyond the edge repeat others or are zero, and their results are dropped.
    DEVICE void fetch(int32_t depth_left) {
        if (has_vectors && depth_left >= int32_t(PANEL_DEPTH)) {
            UNROLL
            for (uint32_t i = 0; i < COUNT; ++i) {
                const int32_t line = minimum(Where::line(i), factor.lines - (ALONG_DEPTH ? 1 : WIDTH));
                const int32_t depth = Where::depth(i);
                const int32_t offset =
                    ALONG_DEPTH ? line * factor.line_stride + depth : line + depth * factor.depth_stride;
                runs[i] = load_global(reinterpret_cast<const Run*>(factor.corner + offset));
            }
        } else if (depth_left > 0) {
            UNROLL
            for (uint32_t i = 0; i < COUNT * WIDTH; ++i) {
                const int32_t line = Where::line(i / WIDTH) + (ALONG_DEPTH ? 0 : i % WIDTH);
                const int32_t depth = Where::depth(i / WIDTH) + (ALONG_DEPTH ? i % WIDTH : 0);
                const float* const source = factor.corner + (line * factor.line_stride + depth * factor.depth_stride);
                const bool exists = line < int32_t(factor.lines) && depth < depth_left;
                runs[i / WIDTH].value[i % WIDTH] = exists ? load_global(source) : 0;
            }
        }
        factor.corner += int64_t(PANEL_DEPTH) * factor.depth_stride;
    }
};

// A fragment holds two lines and, of each 16 depths, two pairs that are 8 apart. So that a lane can load vectors, its
// lines are neighbours in memory, and so are its four depths. This is where a depth in memory goes in a panel.
DEVICE uint32_t shuffled(uint32_t depth) {
    return depth / 16 * 16 + depth % 16 / 4 * 2 + depth / 2 % 2 * 8 + depth % 2;
}

DEVICE uint32_t long_line(uint32_t second) { return threadIdx.x / 4 * 2 + second; }

template <Major MAJOR> struct LongSide {
    static constexpr bool ALONG_DEPTH = MAJOR == Major::DEPTH;
    static DEVICE uint32_t line(uint32_t run) { return long_line(ALONG_DEPTH ? run % 2 : 0); }
    static DEVICE uint32_t depth(uint32_t run) {
        return threadIdx.x % 4 * 4 + (ALONG_DEPTH ? run / 2 * 16 : run / 4 * 16 + run % 4);
    }

    Share<MAJOR, ALONG_DEPTH ? 4 : 2, ALONG_DEPTH ? 4 : 8, LongSide> share;

    // Each part has a fragment for either half of the step.
    DEVICE void split_into(Words (&fragments)[2 * PARTS]) const {
        UNROLL
        for (uint32_t i = 0; i < 8; ++i) {
            const uint32_t half = i / 4, line = i % 2, depth = i / 2 % 2 * 2;
            const auto at = [&](uint32_t depth) {
                if constexpr (ALONG_DEPTH) return share.runs[2 * half + line].value[depth];
                else return share.runs[4 * half + depth].value[line];
            };
            uint32_t pairs[PARTS];
            split_pair(at(depth), at(depth + 1), pairs);
            UNROLL
            for (uint32_t part = 0; part < PARTS; ++part) fragments[2 * part + half].word[i % 4] = pairs[part];
        }
    }
};

template <uint32_t LINES> using Parts = Words[PARTS][PANEL_CHUNKS<LINES>];

template <Major MAJOR, uint32_t LINES> struct ShortSide {
    static constexpr bool ALONG_DEPTH = MAJOR == Major::DEPTH;
    static constexpr uint32_t COUNT = LINES * PANEL_DEPTH / VEC_SIZE / THREADS;
    // The threads side by side along the axis that is closer in memory.
    static constexpr uint32_t ACROSS = (ALONG_DEPTH ? PANEL_DEPTH : LINES) / VEC_SIZE;
    static DEVICE uint32_t along() { return threadIdx.x % ACROSS * VEC_SIZE; }
    static DEVICE uint32_t other(uint32_t run) { return threadIdx.x / ACROSS + run * (THREADS / ACROSS); }
    static DEVICE uint32_t line(uint32_t run) { return ALONG_DEPTH ? other(run) : along(); }
    // Across lines any thread may take any depth, so it takes those whose places in the panel are evenly spaced.
    static DEVICE uint32_t depth(uint32_t run) {
        const uint32_t place = other(run);
        return ALONG_DEPTH ? along() : place / 16 * 16 + place % 8 / 2 * 4 + place / 8 % 2 * 2 + place % 2;
    }

    Share<MAJOR, VEC_SIZE, COUNT, ShortSide> share;

    DEVICE void split_into(Parts<LINES>& parts) const {
        struct alignas(8) TwoPairs {
            uint32_t low, high;
        };
        UNROLL
        for (uint32_t run = 0; run < COUNT; ++run) {
            const float(&values)[VEC_SIZE] = share.runs[run].value;
            uint32_t low[PARTS], high[PARTS];
            split_pair(values[0], values[1], low);
            split_pair(values[2], values[3], high);
            UNROLL
            for (uint32_t part = 0; part < PARTS; ++part) {
                if constexpr (ALONG_DEPTH) {
                    const uint32_t place = shuffled(along()), further = run * (THREADS / ACROSS) * CHUNKS_OF_LINE;
                    parts[part][chunk_at<MAJOR>(line(0), place) + further].word[place % CHUNK / 2] = low[part];
                    parts[part][chunk_at<MAJOR>(line(0), place + 8) + further].word[place % CHUNK / 2] = high[part];
                } else {
                    Words& chunk = parts[part][chunk_at<MAJOR>(along(), other(0)) + run * (THREADS / ACROSS) * 8];
                    reinterpret_cast<TwoPairs*>(&chunk)[threadIdx.x % 2] = {low[part], high[part]};
                }
            }
        }
    }
};

// The second warpgroup splits its share of the short side a step early, since the first needs that in its own turn.
// With three stages, nobody writes to one that is still being multiplied.
template <Major LONG, Major SHORT, uint32_t LINES>
DEVICE void accumulate(const TensorTile<float, LONG_LINES, LINES>& tile, Parts<LINES> (&stages)[STAGES],
                       Sums<LINES>& totals) {
    LongSide<LONG> long_side = {decltype(long_side.share)(tile.long_side)};
    ShortSide<SHORT, LINES> short_side = {decltype(short_side.share)(tile.short_side)};
    const uint32_t warpgroup = tile.warpgroup();
    const int32_t step = PANEL_DEPTH, early = warpgroup * step;
    short_side.share.fetch(tile.place.depth);
    long_side.share.fetch(tile.place.depth);
    if (early) {
        short_side.split_into(stages[0]);
        fence_panels();
        pass_turn(warpgroup);
        short_side.share.fetch(tile.place.depth - step);
    }
    Sums<LINES> sums = {};
    uint32_t stage = 0;
    NO_UNROLL
    for (int32_t left = tile.place.depth; left > 0; left -= step) {
        const uint32_t next_stage = stage == STAGES - 1 ? 0 : stage + 1;
        if (left > early) short_side.split_into(stages[early ? next_stage : stage]);
        Words fragments[2 * PARTS];
        long_side.split_into(fragments);
        fence_panels();
        // A warp waits for all its loads at once, so none may start before the last value of this step is split.
        short_side.share.fetch(left - early - step);
        long_side.share.fetch(left - step);

        // Pairs of parts, smallest first. Each takes two products to cover the step.
        constexpr uint32_t TERMS[][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
        await_turn(warpgroup);
        warpgroup_begin(sums, fragments);
        UNROLL
        for (uint32_t i = 0; i < 12; ++i) {
            const Words& a = fragments[2 * TERMS[i / 2][0] + i % 2];
            warpgroup_mma<Format::BFLOAT16, SHORT>(sums, a, stages[stage][TERMS[i / 2][1]], i % 2 * MMA_DEPTH, i > 0);
        }
        warpgroup_commit();
        if (left > early) pass_turn(warpgroup);
        warpgroup_wait(sums);
        UNROLL
        for (uint32_t i = 0; i < sums.COUNT; ++i) totals.value[i] += sums.value[i];
        stage = next_stage;
    }
}

DEVICE_NOINLINE void multiply_plainly(const GemmArgs& args, LargeFloatProduct::Shared& shared) {
    LargeFloatProduct::multiply(args, shared);
}

template <uint32_t LINES> DEVICE void multiply_split(const GemmArgs& args) {
    using Tile = TensorTile<float, LONG_LINES, LINES>;
    struct Shared {
        union {
            Parts<LINES> stages[STAGES];
            alignas(16) typename Tile::Staging staging;
            LargeFloatProduct::Shared plain;
        };
        uint32_t needs_plain;
    };
    static_assert(sizeof(Shared) <= GEMM_SPLIT_SHARED);
    SHARED_BY_LAUNCH(Shared, shared);
    const Tile tile(args);
    // The turns order this before any other thread's write.
    if (threadIdx.x == WARPGROUP_SIZE) shared.needs_plain = false;

    Sums<LINES> totals = {};
    tile.with_majors([&](auto long_major, auto short_major) {
        accumulate<decltype(long_major)::VALUE, decltype(short_major)::VALUE>(tile, shared.stages, totals);
    });
    if (!unscale(totals.value)) atomic_or(&shared.needs_plain, 1u);
    sync_block();
    if (shared.needs_plain) return multiply_plainly(args, shared.plain);
    tile.store(
        args, shared.staging, totals.value, [](uint32_t i) { return long_line(i / 2 % 2); },
        [](uint32_t i) { return Sums<LINES>::b_line(i); });
}

#define SPLIT_KERNEL(name, LINES, blocks_per_sm)                       \
    COOPERATIVE_KERNEL(name, GemmArgs, THREADS, blocks_per_sm) {       \
        require_split_products();                                      \
        if constexpr (HAS_SPLIT_PRODUCTS) multiply_split<LINES>(args); \
    }

SPLIT_KERNEL(gemm_split_128, 128, 1)
SPLIT_KERNEL(gemm_split_64, 64, 1)
SPLIT_KERNEL(gemm_split_32, 32, 2)

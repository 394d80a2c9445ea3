// The product of HALF or BFLOAT16 matrices on tensor cores.
//
// A factor is copied in chunks, so one of its axes must be contiguous, and the other aligned to 16 bytes. Copies run
// ahead through a ring of stages. On data-centre cards two blocks share a multiprocessor, and each covers the other's
// waits, its start and its epilogue.
#include "gemm/tensor_tile.cuh"

namespace {

// A tile is 128 x 128, or else has 64 lines on its long side.
template <uint32_t LINES> constexpr uint32_t LONG_LINES = LINES == B_LINES ? 2 * A_LINES : A_LINES;
// The panels of each factor between two barriers.
template <uint32_t LINES> constexpr uint32_t PANELS = LINES == B_LINES ? 1 : 2;
template <uint32_t LINES> using Tile = TensorTile<uint16_t, LONG_LINES<LINES>, LINES>;

// Copies a thread's chunks of a factor: one for each 64 lines of a panel.
template <uint32_t LINES, Major MAJOR> struct Loader {
    static constexpr bool ALONG_DEPTH = MAJOR == Major::DEPTH;
    static constexpr uint32_t CHUNKS = PANEL_CHUNKS<LINES> / THREADS;
    const uint16_t* corner;
    int32_t depth_stride, offsets[CHUNKS];
    // Of a chunk across lines, those that exist.
    uint32_t bytes[CHUNKS];

    static DEVICE uint32_t line() { return ALONG_DEPTH ? threadIdx.x / 4 : threadIdx.x % 8 * CHUNK; }
    static DEVICE uint32_t depth() { return ALONG_DEPTH ? threadIdx.x % 4 * CHUNK : threadIdx.x / 8; }

    DEVICE explicit Loader(const Factor<uint16_t>& factor)
        : corner(factor.corner), depth_stride(ALONG_DEPTH ? 1 : factor.depth_stride) {
        UNROLL
        for (uint32_t i = 0; i < CHUNKS; ++i) {
            const int32_t first = line() + 64 * i, lines_left = int32_t(factor.lines) - first;
            offsets[i] = (lines_left > 0 ? first : 0) * factor.line_stride + int32_t(depth()) * depth_stride;
            bytes[i] = clamp<int32_t>(lines_left, 0, CHUNK) * sizeof(uint16_t);
        }
    }

    // What lies beyond the depth becomes zero. Lines beyond the edge repeat the first or are zero.
    template <bool IS_WHOLE, uint32_t COUNT>
    DEVICE void fetch(Words (&panels)[COUNT][PANEL_CHUNKS<LINES>], int32_t depth_left) {
        if (LINES >= 64 || line() < LINES) {
            UNROLL
            for (uint32_t i = 0; i < CHUNKS * COUNT; ++i) {
                const uint32_t chunk = i / COUNT, panel = i % COUNT;
                const int32_t left = IS_WHOLE ? CHUNK : depth_left - int32_t(panel * PANEL_DEPTH + depth());
                const uint32_t size = ALONG_DEPTH ? minimum<int32_t>(left, CHUNK) * sizeof(uint16_t) : bytes[chunk];
                const int32_t offset = offsets[chunk] + int32_t(panel * PANEL_DEPTH) * depth_stride;
                cp_async(&panels[panel][chunk_at<MAJOR>(line(), depth()) + chunk * 64 * CHUNKS_OF_LINE],
                         corner + (left > 0 ? offset : 0), left > 0 ? size : 0);
            }
        }
        corner += int64_t(COUNT * PANEL_DEPTH) * depth_stride;
    }
};

template <uint32_t LINES> struct Stage {
    Words long_side[PANELS<LINES>][PANEL_CHUNKS<LONG_LINES<LINES>>];
    Words short_side[PANELS<LINES>][PANEL_CHUNKS<LINES>];
};

template <Format FORMAT, uint32_t LINES> struct Multiplier;

// A large tile multiplies panel by panel.
template <Format FORMAT> struct Multiplier<FORMAT, B_LINES> {
    static constexpr uint32_t STEP = PANELS<B_LINES> * PANEL_DEPTH;
    // The steps that may still be running after a wait.
    static constexpr uint32_t IN_FLIGHT = 1;
    Totals totals = {};
    uint32_t first_line = Tile<B_LINES>::warpgroup() * A_LINES;

    template <Major LONG, Major SHORT> DEVICE void start(const Stage<B_LINES>& stage) {
        warpgroup_begin(totals);
        UNROLL
        for (uint32_t depth = 0; depth < STEP; depth += MMA_DEPTH) {
            const uint32_t panel = depth / PANEL_DEPTH;
            warpgroup_mma<FORMAT, LONG, SHORT>(totals, stage.long_side[panel] + first_line * CHUNKS_OF_LINE,
                                               stage.short_side[panel], depth % PANEL_DEPTH, true);
        }
        warpgroup_commit();
    }

    DEVICE void wait() { warpgroup_wait_previous(totals); }
    DEVICE uint32_t long_line(uint32_t i) const { return first_line + a_line(i); }
    static DEVICE uint32_t short_line(uint32_t i) { return b_line(i); }
};

// In a small tile, each warpgroup has every second panel, and takes its long side through registers.
template <Format FORMAT, uint32_t LINES> struct Multiplier {
    static constexpr uint32_t IN_FLIGHT = 0, PRODUCTS = PANELS<LINES> / 2 * PANEL_DEPTH / MMA_DEPTH;
    Sums<LINES> totals = {};
    Words fragments[PRODUCTS];
    uint32_t first_panel = Tile<LINES>::warpgroup();

    static DEVICE uint32_t first_line() { return threadIdx.x % WARPGROUP_SIZE / WARP_SIZE * 16; }

    template <Major LONG, Major SHORT> DEVICE void start(const Stage<LINES>& stage) {
        UNROLL
        for (uint32_t i = 0; i < PRODUCTS; ++i) {
            const Words* const panel = stage.long_side[first_panel + i / 2 * 2];
            fragments[i] = load_fragment<LONG>(panel, first_line(), i % 2 * MMA_DEPTH);
        }
        warpgroup_begin(totals, fragments);
        UNROLL
        for (uint32_t i = 0; i < PRODUCTS; ++i) {
            const Words* const panel = stage.short_side[first_panel + i / 2 * 2];
            warpgroup_mma<FORMAT, SHORT>(totals, fragments[i], panel, i % 2 * MMA_DEPTH, true);
        }
        warpgroup_commit();
    }

    DEVICE void wait() { warpgroup_wait(totals); }
    static DEVICE uint32_t long_line(uint32_t i) { return first_line() + Sums<LINES>::a_line(i); }
    static DEVICE uint32_t short_line(uint32_t i) { return Sums<LINES>::b_line(i); }
};

template <Format FORMAT, uint32_t LINES> DEVICE void multiply(const GemmArgs& args) {
    constexpr uint32_t STAGES = GEMM_HALF_SHARED / sizeof(Stage<LINES>), STEP = PANELS<LINES> * PANEL_DEPTH;
    constexpr uint32_t AHEAD = STAGES - 1 - Multiplier<FORMAT, LINES>::IN_FLIGHT;
    union Shared {
        Stage<LINES> stages[STAGES];
        alignas(16) typename Tile<LINES>::Staging staging;
    };
    SHARED_BY_LAUNCH(Shared, shared);
    const Tile<LINES> tile(args);
    Multiplier<FORMAT, LINES> multiplier;

    tile.with_majors([&](auto long_major, auto short_major) {
        constexpr Major LONG = decltype(long_major)::VALUE, SHORT = decltype(short_major)::VALUE;
        Loader<LONG_LINES<LINES>, LONG> long_side(tile.long_side);
        Loader<LINES, SHORT> short_side(tile.short_side);
        int32_t unfetched = tile.place.depth;
        uint32_t filled = 0;
        const auto next = [](uint32_t stage) { return stage == STAGES - 1 ? 0 : stage + 1; };
        const auto fetch = [&] {
            Stage<LINES>& stage = shared.stages[filled];
            if (unfetched >= int32_t(STEP)) {
                long_side.template fetch<true>(stage.long_side, unfetched);
                short_side.template fetch<true>(stage.short_side, unfetched);
            } else if (unfetched > 0) {
                long_side.template fetch<false>(stage.long_side, unfetched);
                short_side.template fetch<false>(stage.short_side, unfetched);
            }
            cp_async_commit_group();
            unfetched -= STEP;
            filled = next(filled);
        };
        NO_UNROLL
        for (uint32_t step = 0; step < AHEAD; ++step) fetch();
        NO_UNROLL
        for (uint32_t done = 0, stage = 0; done < uint32_t(tile.place.depth); done += STEP, stage = next(stage)) {
            cp_async_wait_group<AHEAD - 1>();
            fence_panels();
            sync_block();
            multiplier.template start<LONG, SHORT>(shared.stages[stage]);
            fetch();
            multiplier.wait();
        }
        warpgroup_wait(multiplier.totals);
    });
    sync_block();
    tile.store(
        args, shared.staging, multiplier.totals.value, [&](uint32_t i) { return multiplier.long_line(i); },
        [&](uint32_t i) { return multiplier.short_line(i); });
}

}  // namespace

#define HALF_KERNEL(name, FORMAT, LINES)                                       \
    COOPERATIVE_KERNEL(name, GemmArgs, THREADS, 2) {                           \
        require_tensor_cores();                                                \
        if constexpr (HAS_TENSOR_CORES) multiply<Format::FORMAT, LINES>(args); \
    }

HALF_KERNEL(gemm_half_128, HALF, 128)
HALF_KERNEL(gemm_half_64, HALF, 64)
HALF_KERNEL(gemm_half_32, HALF, 32)
HALF_KERNEL(gemm_bfloat16_128, BFLOAT16, 128)
HALF_KERNEL(gemm_bfloat16_64, BFLOAT16, 64)
HALF_KERNEL(gemm_bfloat16_32, BFLOAT16, 32)

// The implicit GEMM of HALF or BFLOAT16 factors on tensor cores.
//
// A factor is copied in chunks, so each eight of its values along the index that is closer in memory must be adjacent,
// aligned, and either all padding or none. Copies run ahead through a ring of stages. On data-centre cards
// two blocks share a multiprocessor, and each covers the other's waits.
#include "conv/tensor_tile.cuh"
#include "platform/cached_copy.cuh"

namespace {

template <uint32_t LINES> using Panel = Words[LINES * CHUNKS_OF_LINE];

// Copies a thread's chunks of a factor: one for each 64 lines.
template <uint32_t LINES, Major MAJOR> struct Loader {
    static constexpr uint32_t CHUNKS = LINES / 64;
    // With this few channels, the pixels that a block reads for one tap are still in the L1 cache for the next.
    static constexpr uint32_t MAX_CACHED_CHANNELS = 64;
    uint32_t sources[CHUNKS], masks[CHUNKS];
    bool is_cached;

    static DEVICE uint32_t line() { return MAJOR == Major::DEPTH ? threadIdx.x / 4 : threadIdx.x % 8 * CHUNK; }
    static DEVICE uint32_t depth() { return MAJOR == Major::DEPTH ? threadIdx.x % 4 * CHUNK : threadIdx.x / 8; }

    // The index along which the chunks run has the channels first, and then any taps.
    DEVICE Loader(const SideTable<float, LINES>& side, const ProductIndex& lines, const ProductIndex& summed) {
        const ProductIndex& chunked = MAJOR == Major::DEPTH ? summed : lines;
        const uint32_t channels = chunked.axes[0].phases[0].size.divisor;
        is_cached = channels <= MAX_CACHED_CHANNELS && chunked.count > channels;
        UNROLL
        for (uint32_t i = 0; i < CHUNKS; ++i) {
            sources[i] = side.sources[line() + 64 * i];
            masks[i] = side.masks[line() + 64 * i];
        }
    }

    DEVICE void fetch(Panel<LINES>& panel, const GroupedArray& factor, const uint32_t* depth_offsets,
                      const uint32_t* depth_masks) const {
        const uint32_t offset = depth_offsets[depth()], mask = depth_masks[depth()];
        UNROLL
        for (uint32_t i = 0; i < CHUNKS; ++i) {
            const bool is_padding = mask & masks[i];
            Words* const target = &panel[chunk_at<MAJOR>(line(), depth()) + i * 64 * CHUNKS_OF_LINE];
            const void* const source = pointer<uint16_t>(factor.address, is_padding ? 0 : int32_t(offset + sources[i]));
            const uint32_t bytes = is_padding ? 0 : sizeof(Words);
            is_cached ? cp_async_cached(target, source, bytes) : cp_async(target, source, bytes);
        }
    }
};

template <uint32_t ROWS, uint32_t COLUMNS> struct Stage {
    Panel<ROWS> rows;
    Panel<COLUMNS> columns;
};

template <Format FORMAT, uint32_t ROWS, uint32_t COLUMNS, uint32_t STAGES>
DEVICE void multiply(const ImplicitGemmArgs& args) {
    using Tile = TensorTile<ROWS, COLUMNS, Stage<ROWS, COLUMNS>[STAGES]>;
    static_assert(sizeof(Tile) <= HALF_SHARED);
    SHARED_BY_LAUNCH(Tile, tile);
    tile.fill_tables(args);
    sync_block();

    Totals totals = {};
    const uint32_t steps = Tile::steps(args);
    const uint32_t row = Tile::first_row() * CHUNKS_OF_LINE, column = Tile::first_column() * CHUNKS_OF_LINE;
    with_majors(args, [&](auto row_major, auto column_major) {
        constexpr Major ROW_MAJOR = decltype(row_major)::VALUE, COLUMN_MAJOR = decltype(column_major)::VALUE;
        const Loader<ROWS, ROW_MAJOR> rows(tile.rows, args.sides[0], args.depth);
        const Loader<COLUMNS, COLUMN_MAJOR> columns(tile.columns, args.sides[1], args.depth);
        const auto fetch = [&](uint32_t step, Stage<ROWS, COLUMNS>& stage) {
            const uint32_t slot = Tile::slot(step);
            if (step < steps) {
                rows.fetch(stage.rows, args.factors[0], tile.table.offsets[0] + slot, tile.table.masks + slot);
                columns.fetch(stage.columns, args.factors[1], tile.table.offsets[1] + slot, tile.table.masks + slot);
            }
            cp_async_commit_group();
        };
        NO_UNROLL
        for (uint32_t step = 0; step < STAGES - 1; ++step) fetch(step, tile.stages[step]);
        NO_UNROLL
        for (uint32_t step = 0, stage = 0; step < steps; ++step, stage = stage == STAGES - 1 ? 0 : stage + 1) {
            cp_async_wait_group<STAGES - 2>();
            fence_panels();
            sync_block();
            warpgroup_begin(totals);
            UNROLL
            for (uint32_t depth = 0; depth < PANEL_DEPTH; depth += MMA_DEPTH) {
                warpgroup_mma<FORMAT, COLUMN_MAJOR, ROW_MAJOR>(
                    totals, tile.stages[stage].columns + column, tile.stages[stage].rows + row, depth, true);
            }
            warpgroup_commit();
            fetch(step + STAGES - 1, tile.stages[stage == 0 ? STAGES - 1 : stage - 1]);
            tile.extend_table(args, step, steps);
            warpgroup_wait(totals);
        }
    });
    sync_block();
    tile.template store<FORMAT>(args, totals);
}

}  // namespace

#define HALF_KERNEL(name, ...)                                               \
    COOPERATIVE_KERNEL(name, ImplicitGemmArgs, THREADS, 2) {                   \
        require_tensor_cores();                                              \
        if constexpr (HAS_TENSOR_CORES) multiply<Format::__VA_ARGS__>(args); \
    }

HALF_KERNEL(half_128x128, HALF, 128, 128, 4)
HALF_KERNEL(half_256x64, HALF, 256, 64, 3)
HALF_KERNEL(bfloat16_128x128, BFLOAT16, 128, 128, 4)
HALF_KERNEL(bfloat16_256x64, BFLOAT16, 256, 64, 3)

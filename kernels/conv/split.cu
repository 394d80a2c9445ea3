// The implicit GEMM by split products, which gemm/parts.cuh explains.
#include "conv/tensor_tile.cuh"
#include "gemm/parts.cuh"

namespace {

template <uint32_t LINES> using Parts = Words[PARTS][LINES * CHUNKS_OF_LINE];

// A thread's share of a factor for one step, on its way from global memory to the panels. The lanes of a warp are
// neighbours along whichever index is closer in memory, so a thread's chunks run along the other.
template <uint32_t LINES, Major IN_MEMORY> struct Share {
    static constexpr bool ALONG_DEPTH = IN_MEMORY == Major::DEPTH;
    static constexpr Major MAJOR = ALONG_DEPTH ? Major::LINES : Major::DEPTH;
    static constexpr uint32_t CHUNKS = LINES / 64;

    float values[CHUNKS][CHUNK];

    // Where the first chunk starts. Each of the others is 64 lines further.
    static DEVICE uint32_t line() { return ALONG_DEPTH ? threadIdx.x / WARP_SIZE * CHUNK : threadIdx.x % 64; }
    static DEVICE uint32_t depth() { return ALONG_DEPTH ? threadIdx.x % WARP_SIZE : threadIdx.x / 64 * CHUNK; }

    DEVICE void fetch(const GroupedArray& factor, const SideTable<float, LINES>& side, const uint32_t* depth_offsets,
                      const uint32_t* depth_masks) {
        struct alignas(16) Run {
            uint32_t entry[CHUNK];
        };
        UNROLL
        for (uint32_t chunk = 0; chunk < CHUNKS; ++chunk) {
            const uint32_t one = ALONG_DEPTH ? depth() : line() + 64 * chunk;
            const uint32_t run = ALONG_DEPTH ? line() + 64 * chunk : depth();
            const int32_t offset = (ALONG_DEPTH ? depth_offsets : side.sources)[one];
            const uint32_t mask = (ALONG_DEPTH ? depth_masks : side.masks)[one];
            const Run offsets = *reinterpret_cast<const Run*>((ALONG_DEPTH ? side.sources : depth_offsets) + run);
            const Run masks = *reinterpret_cast<const Run*>((ALONG_DEPTH ? side.masks : depth_masks) + run);
            UNROLL
            for (uint32_t i = 0; i < CHUNK; ++i) {
                const float* const element = pointer<float>(factor.address, int32_t(offset + offsets.entry[i]));
                values[chunk][i] = mask & masks.entry[i] ? 0 : load_global(element);
            }
        }
    }

    DEVICE void split_into(Parts<LINES>& parts) const {
        UNROLL
        for (uint32_t chunk = 0; chunk < CHUNKS; ++chunk) {
            Words words[PARTS];
            UNROLL
            for (uint32_t i = 0; i < CHUNK / 2; ++i) {
                uint32_t pairs[PARTS];
                split_pair(values[chunk][2 * i], values[chunk][2 * i + 1], pairs);
                UNROLL
                for (uint32_t part = 0; part < PARTS; ++part) words[part].word[i] = pairs[part];
            }
            UNROLL
            for (uint32_t part = 0; part < PARTS; ++part) {
                parts[part][chunk_at<MAJOR>(line(), depth()) + chunk * 64 * CHUNKS_OF_LINE] = words[part];
            }
        }
    }
};

template <uint32_t ROWS, uint32_t COLUMNS> struct Stage {
    Parts<ROWS> rows;
    Parts<COLUMNS> columns;
};

template <uint32_t ROWS, uint32_t COLUMNS> struct Tile : TensorTile<ROWS, COLUMNS, Stage<ROWS, COLUMNS>[2]> {
    uint32_t needs_plain;

    // Between two barriers one stage is multiplied and the other is filled. The first warpgroup multiplies and then
    // fills, and the second, which is `late`, fills and then multiplies, so the tensor cores always have work.
    template <Major ROWS_IN_MEMORY, Major COLUMNS_IN_MEMORY>
    DEVICE void accumulate(const ImplicitGemmArgs& args, Totals& totals) {
        Share<ROWS, ROWS_IN_MEMORY> rows;
        Share<COLUMNS, COLUMNS_IN_MEMORY> columns;
        const auto fetch = [&](uint32_t step) {
            const uint32_t slot = this->slot(step);
            rows.fetch(args.factors[0], this->rows, this->table.offsets[0] + slot, this->table.masks + slot);
            columns.fetch(args.factors[1], this->columns, this->table.offsets[1] + slot, this->table.masks + slot);
        };
        const uint32_t row = this->first_row() * CHUNKS_OF_LINE, column = this->first_column() * CHUNKS_OF_LINE;
        Totals sums;
        const auto multiply = [&](const Stage<ROWS, COLUMNS>& stage) {
            // Pairs of parts. Each takes two products to cover the step.
            constexpr uint32_t TERMS[][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
            warpgroup_begin(sums);
            UNROLL
            for (uint32_t i = 0; i < 12; ++i) {
                const Words *a = stage.columns[TERMS[i / 2][0]] + column, *b = stage.rows[TERMS[i / 2][1]] + row;
                warpgroup_mma<Format::BFLOAT16, decltype(columns)::MAJOR, decltype(rows)::MAJOR>(
                    sums, a, b, i % 2 * MMA_DEPTH, i > 0);
            }
            warpgroup_commit();
            warpgroup_wait(sums);
        };

        const int32_t steps = this->steps(args), late = this->warpgroup();
        fetch(0);
        NO_UNROLL
        for (int32_t step = -1 - late; step < steps; ++step) {
            if (step >= 0) {
                if (!late) sync_block_anywhere();
                multiply(this->stages[step % 2u]);
            }
            if (late && step >= -1 && step + 1 < steps) sync_block_anywhere();
            if (step >= 0) {
                UNROLL
                for (uint32_t i = 0; i < Totals::COUNT; ++i) totals.value[i] += sums.value[i];
            }
            const int32_t next = step + 1 + late;
            if (next >= steps) continue;
            rows.split_into(this->stages[next % 2u].rows);
            columns.split_into(this->stages[next % 2u].columns);
            fence_panels();
            if (next + 1 < steps) fetch(next + 1);
            this->extend_table(args, next, steps);
        }
    }

    // This is rare, so it is written to be small.
    DEVICE void accumulate_plainly(const ImplicitGemmArgs& args, Totals& totals) {
        const auto values = reinterpret_cast<float(*)[ROWS + COLUMNS]>(this->results);
        const uint32_t steps = this->steps(args), row = this->first_row(), column = ROWS + this->first_column();
        totals = {};
        this->table.fill(args.depth, this->start(args), 0);
        NO_UNROLL
        for (uint32_t step = 0; step < steps; ++step) {
            sync_block();
            this->extend_table(args, step, steps);
            const auto gather = [&](uint32_t side, uint32_t source, uint32_t mask, uint32_t depth) {
                const uint32_t slot = this->slot(step) + depth;
                const int32_t offset = source + this->table.offsets[side][slot];
                const float* const element = pointer<float>(args.factors[side].address, offset);
                return mask & this->table.masks[slot] ? 0 : load_global(element);
            };
            NO_UNROLL
            for (uint32_t depth = threadIdx.x / 64; depth < PANEL_DEPTH; depth += THREADS / 64) {
                UNROLL
                for (uint32_t i = 0; i < ROWS + COLUMNS; i += 64) {
                    const uint32_t line = i % ROWS + threadIdx.x % 64;
                    values[depth][i + threadIdx.x % 64] =
                        i < ROWS ? gather(0, this->rows.sources[line], this->rows.masks[line], depth)
                                 : gather(1, this->columns.sources[line], this->columns.masks[line], depth);
                }
            }
            sync_block();
            NO_UNROLL
            for (uint32_t depth = 0; depth < PANEL_DEPTH; ++depth) {
                UNROLL
                for (uint32_t i = 0; i < Totals::COUNT; ++i) {
                    totals.value[i] += values[depth][row + b_line(i)] * values[depth][column + a_line(i)];
                }
            }
        }
        sync_block();
    }
};

template <uint32_t ROWS, uint32_t COLUMNS, uint32_t SHARED_BYTES> DEVICE void multiply(const ImplicitGemmArgs& args) {
    using Shared = Tile<ROWS, COLUMNS>;
    static_assert(sizeof(Shared) <= SHARED_BYTES);
    SHARED_BY_LAUNCH(Shared, tile);
    tile.fill_tables(args);
    if (threadIdx.x == 0) tile.needs_plain = false;
    sync_block();

    Totals totals = {};
    with_majors(args, [&](auto rows, auto columns) {
        tile.template accumulate<decltype(rows)::VALUE, decltype(columns)::VALUE>(args, totals);
    });
    if (!unscale(totals.value)) atomic_or(&tile.needs_plain, 1u);
    sync_block();
    if (tile.needs_plain) tile.accumulate_plainly(args, totals);
    tile.template store<Format::TF32>(args, totals);
}

}  // namespace

#define SPLIT_KERNEL(name, ...)                                        \
    COOPERATIVE_KERNEL(name, ImplicitGemmArgs, THREADS, 1) {             \
        require_split_products();                                      \
        if constexpr (HAS_SPLIT_PRODUCTS) multiply<__VA_ARGS__>(args); \
    }

SPLIT_KERNEL(split_128x128, 128, 128, SPLIT_SQUARE_SHARED)
SPLIT_KERNEL(split_256x64, 256, 64, SPLIT_TALL_SHARED)

// The product on tensor cores. Both operands are contiguous along the inner axis, and their rows aligned to 16 bytes.
//
// A block has as many threads as its tile has columns, and each warp computes 64 x 64 results. A step takes 64 bytes of
// each row through one of a ring of stages in shared memory. Copies run as far ahead as the ring allows, and loads into
// registers half a step ahead.
#include "gemm/epilogue.cuh"
#include "platform/matrix.cuh"

namespace {

constexpr uint32_t ROWS = GEMM_LARGE_TILE, CHUNKS = GEMM_STEP_BYTES / sizeof(Words);

// The chunks of a row are permuted, so that one chunk of eight rows covers all banks.
DEVICE uint32_t chunk_at(uint32_t row, uint32_t chunk) { return row * CHUNKS + (chunk ^ (row / 2 % CHUNKS)); }

// Copies this thread's chunk of a few of a panel's TILE rows, step after step.
template <uint32_t TILE, uint32_t BLOCK> struct TileLoader {
    static constexpr uint32_t ROWS_AT_ONCE = BLOCK / CHUNKS;
    const uint8_t* rows[TILE / ROWS_AT_ONCE];

    // Rows past the edge repeat the last one: their results are dropped.
    DEVICE TileLoader(const uint8_t* corner, int64_t row_bytes, int64_t row_count, uint32_t first_row) {
        UNROLL
        for (uint32_t i = 0; i < TILE / ROWS_AT_ONCE; ++i) {
            rows[i] = corner + minimum<int64_t>(first_row + i * ROWS_AT_ONCE, row_count - 1) * row_bytes;
        }
    }

    DEVICE void fetch(Words* panel, uint32_t offset, uint32_t bytes) const {
        UNROLL
        for (uint32_t i = 0; i < TILE / ROWS_AT_ONCE; ++i) {
            const uint32_t slot = chunk_at(threadIdx.x / CHUNKS, threadIdx.x % CHUNKS) + i * ROWS_AT_ONCE * CHUNKS;
            cp_async(&panel[slot], rows[i] + offset, bytes);
        }
    }
};

// A warp's operands for half a step: four 16-row pieces of A, and four of B.
template <Format FORMAT, uint32_t WARPS_ACROSS> struct Fragments {
    Words a[4], b[4];

    DEVICE void load(const Words* panel_a, const Words* panel_b, uint32_t half) {
        const uint32_t warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
        const uint32_t first_a = chunk_at(warp / WARPS_ACROSS * 64 + lane % 16, 2 * half + lane / 16);
        const uint32_t first_b = chunk_at(warp % WARPS_ACROSS * 64 + lane / 16 * 8 + lane % 8, 2 * half + lane / 8 % 2);
        UNROLL
        for (uint32_t i = 0; i < 4; ++i) {
            a[i] = ldmatrix(&panel_a[first_a + i * 16 * CHUNKS]);
            b[i] = ldmatrix(&panel_b[first_b + i * 16 * CHUNKS]);
        }
    }

    DEVICE void multiply(float (&totals)[4][8][4]) {
        if constexpr (FORMAT == Format::TF32) {
            UNROLL
            for (uint32_t i = 0; i < 16; ++i) {
                a[i / 4].word[i % 4] = round_to_tf32(a[i / 4].word[i % 4]);
                b[i / 4].word[i % 4] = round_to_tf32(b[i / 4].word[i % 4]);
            }
        }
        UNROLL
        for (uint32_t i = 0; i < 4; ++i) {
            UNROLL
            for (uint32_t j = 0; j < 8; ++j) {
                mma_sync<FORMAT>(totals[i][j], a[i], b[j / 2].word[j % 2 * 2], b[j / 2].word[j % 2 * 2 + 1]);
            }
        }
    }
};

template <Format FORMAT, class Element, uint32_t COLUMNS, uint32_t STAGES> DEVICE void multiply(const GemmArgs& args) {
    constexpr uint32_t WARPS_ACROSS = COLUMNS / 64;
    struct Ring {
        Words a[STAGES][ROWS * CHUNKS], b[STAGES][COLUMNS * CHUNKS];
    };
    SHARED_BY_LAUNCH(Ring, ring);
    const Placement tile(args, 16);

    // B's columns are shuffled within each 16, so that a thread ends up with four neighbours rather than two pairs.
    const uint32_t row = threadIdx.x / CHUNKS;
    const uint32_t column = row / 16 * 16 + row % 8 / 2 * 4 + row / 8 % 2 * 2 + row % 2;
    const auto corner_a = reinterpret_cast<const uint8_t*>(element<Element>(args.a, tile.top, tile.start));
    const auto corner_b = reinterpret_cast<const uint8_t*>(element<Element>(args.b, tile.start, tile.left));
    const TileLoader<ROWS, COLUMNS> a(corner_a, args.a.row_stride * int64_t(sizeof(Element)), args.m - tile.top, row);
    const TileLoader<COLUMNS, COLUMNS> b(corner_b, args.b.column_stride * int64_t(sizeof(Element)), args.n - tile.left,
                                     column);

    const uint32_t depth_bytes = tile.depth * sizeof(Element);
    uint32_t offset = threadIdx.x % CHUNKS * sizeof(Words);
    const auto fetch = [&](uint32_t stage) {
        const uint32_t bytes = offset < depth_bytes ? minimum<uint32_t>(depth_bytes - offset, sizeof(Words)) : 0;
        a.fetch(ring.a[stage], bytes > 0 ? offset : 0, bytes);
        b.fetch(ring.b[stage], bytes > 0 ? offset : 0, bytes);
        cp_async_commit_group();
        offset += GEMM_STEP_BYTES;
    };

    float totals[4][8][4] = {};
    Fragments<FORMAT, WARPS_ACROSS> first, second;
    UNROLL
    for (uint32_t stage = 0; stage < STAGES - 1; ++stage) fetch(stage);
    cp_async_wait_group<STAGES - 2>();
    sync_block();
    first.load(ring.a[0], ring.b[0], 0);
    NO_UNROLL
    for (uint32_t done = 0, stage = 0; done < depth_bytes; done += GEMM_STEP_BYTES) {
        second.load(ring.a[stage], ring.b[stage], 1);
        fetch(stage == 0 ? STAGES - 1 : stage - 1);
        first.multiply(totals);
        cp_async_wait_group<STAGES - 2>();
        sync_block();
        stage = stage == STAGES - 1 ? 0 : stage + 1;
        first.load(ring.a[stage], ring.b[stage], 0);
        second.multiply(totals);
    }
    cp_async_wait_group<0>();

    const uint32_t warp = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    const int64_t top = tile.top + warp / WARPS_ACROSS * 64 + lane / 4;
    const int64_t left = tile.left + warp % WARPS_ACROSS * 64 + lane % 4 * 4;
    UNROLL
    for (uint32_t i = 0; i < 8; ++i) {
        UNROLL
        for (uint32_t j = 0; j < 4; ++j) {
            const int64_t c_row = top + 8 * i, c_column = left + 16 * j;
            if (c_row >= args.m || c_column >= args.n) continue;
            Vec<float> vec;
            FOR_EACH_LANE(k) vec.lane[k] = totals[i / 2][2 * j + k / 2][i % 2 * 2 + k % 2];
            finish_vec(args, c_row, c_column, vec);
        }
    }
}

}  // namespace

#define TENSOR_KERNEL(name, FORMAT, Element, COLUMNS, STAGES)                           \
    COOPERATIVE_KERNEL(name, GemmArgs, COLUMNS, GEMM_WIDE_TILE / COLUMNS) {             \
        require_tensor_cores();                                                         \
        if (HAS_TENSOR_CORES) multiply<Format::FORMAT, Element, COLUMNS, STAGES>(args); \
    }

TENSOR_KERNEL(gemm_tf32, TF32, float, GEMM_LARGE_TILE, GEMM_LARGE_STAGES)
TENSOR_KERNEL(gemm_wide_half, HALF, uint16_t, GEMM_WIDE_TILE, GEMM_WIDE_STAGES)
TENSOR_KERNEL(gemm_wide_bfloat16, BFLOAT16, uint16_t, GEMM_WIDE_TILE, GEMM_WIDE_STAGES)

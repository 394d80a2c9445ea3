// A permuting copy through a tile in shared memory, so that both the reads and the writes are coalesced.
#include "common/access.cuh"

#include "abi/transpose.h"

template <class Word> static DEVICE void transpose_tile(const TransposeArgs& args) {
    constexpr uint32_t TILE = TRANSPOSE_TILE, LINES_AT_ONCE = THREADS / TILE;
    // The extra column spreads a row's elements over the banks.
    SHARED Word tile[TILE][TILE + 1];
    const auto place = locate(args.offsets, blockIdx.x);
    const int64_t rows = args.rows - place.at[2], columns = args.columns - place.at[3];
    const uint32_t along = threadIdx.x % TILE, first_line = threadIdx.x / TILE;

    const Word* const source = pointer<Word>(args.source, place.at[1] + along * args.source_strides[0]);
    UNROLL
    for (uint32_t step = 0; step < TILE; step += LINES_AT_ONCE) {
        const uint32_t column = first_line + step;
        if (along < rows && column < columns) tile[column][along] = source[column * args.source_strides[1]];
    }
    sync_block();
    Word* const target = pointer<Word>(args.target, place.at[0] + along * args.target_strides[1]);
    UNROLL
    for (uint32_t step = 0; step < TILE; step += LINES_AT_ONCE) {
        const uint32_t row = first_line + step;
        if (row < rows && along < columns) target[row * args.target_strides[0]] = tile[along][row];
    }
}

COOPERATIVE_KERNEL(transpose_1, TransposeArgs, THREADS, 1) { transpose_tile<uint8_t>(args); }
COOPERATIVE_KERNEL(transpose_2, TransposeArgs, THREADS, 1) { transpose_tile<uint16_t>(args); }
COOPERATIVE_KERNEL(transpose_4, TransposeArgs, THREADS, 1) { transpose_tile<uint32_t>(args); }
COOPERATIVE_KERNEL(transpose_8, TransposeArgs, THREADS, 1) { transpose_tile<uint64_t>(args); }

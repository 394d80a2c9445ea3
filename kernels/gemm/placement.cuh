// Which part of a product a block computes.
#pragma once

#include "common/access.cuh"

#include "abi/gemm.h"

template <class T> DEVICE T* element(const Matrices& matrices, int64_t row, int64_t column) {
    const int64_t batch = blockIdx.z * matrices.batch_stride;
    return pointer<T>(matrices.address, batch + row * matrices.row_stride + column * matrices.column_stride);
}

template <uint32_t ROWS, uint32_t COLUMNS = ROWS> struct Placement {
    // The tile's corner in C, and the block's part of the inner axis.
    int64_t top, left, start;
    int32_t depth;

    // Neighbouring blocks work down a band of tiles, so that they share both operands in the L2 cache.
    DEVICE Placement(const GemmArgs& args, uint32_t band) {
        const uint32_t tile_rows = uint32_t((args.m + ROWS - 1) / ROWS);
        const uint32_t band_tiles = band * uint32_t((args.n + COLUMNS - 1) / COLUMNS);
        const uint32_t band_top = blockIdx.x / band_tiles * band;
        const uint32_t band_height = minimum(tile_rows - band_top, band);
        top = int64_t(band_top + blockIdx.x % band_tiles % band_height) * ROWS;
        left = int64_t(blockIdx.x % band_tiles / band_height) * COLUMNS;
        start = blockIdx.y * args.split_depth;
        depth = int32_t(minimum(args.k - start, args.split_depth));
    }
};

// Which part of a product a block computes.
#pragma once

#include "common/access.cuh"

#include "abi/gemm.h"

template <class T> DEVICE T* element(const Matrices& matrices, int64_t row, int64_t column) {
    const int64_t batch = blockIdx.z * matrices.batch_stride;
    return pointer<T>(matrices.address, batch + row * matrices.row_stride + column * matrices.column_stride);
}

struct Placement {
    // The tile's corner in C, and the block's part of the inner axis.
    int64_t top, left, start;
    int32_t depth;
    // How many of the tile's rows and columns lie in C.
    uint32_t rows, columns;

    // Neighbouring blocks work down a band of tiles, so that they share both operands in the L2 cache.
    DEVICE explicit Placement(const GemmArgs& args, uint32_t band = 8) {
        const uint32_t height = args.tile[0], width = args.tile[1], band_tiles = band * args.tiles[1];
        const uint32_t band_top = blockIdx.x / band_tiles * band;
        const uint32_t band_height = minimum(args.tiles[0] - band_top, band);
        top = int64_t(band_top + blockIdx.x % band_tiles % band_height) * height;
        left = int64_t(blockIdx.x % band_tiles / band_height) * width;
        start = blockIdx.y * args.split_depth;
        depth = int32_t(minimum(args.k - start, args.split_depth));
        rows = uint32_t(minimum<int64_t>(args.m - top, height));
        columns = uint32_t(minimum<int64_t>(args.n - left, width));
    }
};

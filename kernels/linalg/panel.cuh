// Which matrix and which columns a block works on.
#pragma once

#include "common/access.cuh"

#include "abi/factorise.h"

static_assert(PANEL_WIDTH == WARP_SIZE);

constexpr uint32_t STRIP_WIDTH = 8;

template <class T> struct PanelView {
    uint32_t matrix, block;
    // The panel's columns, and the rows from its first one down.
    uint32_t width;
    uint32_t height;
    int32_t stride;
    // Of the panel's first element, in the whole batch, and among the elements of all its diagonals.
    int64_t offset, diagonal_offset;
    T* corner;

    DEVICE explicit PanelView(const Panel& panel)
        : matrix(blockIdx.x / panel.blocks_per_matrix),
          block(blockIdx.x % panel.blocks_per_matrix),
          width(uint32_t(minimum<int64_t>(panel.columns - panel.start, PANEL_WIDTH))),
          height(uint32_t(panel.rows - panel.start)),
          stride(int32_t(panel.rows)),
          offset((matrix * panel.columns + panel.start) * stride + panel.start),
          diagonal_offset(matrix * minimum(panel.rows, panel.columns) + panel.start),
          corner(pointer<T>(panel.matrices, offset)) {}

    // Counted from the panel's first element.
    DEVICE T& at(uint32_t row, int32_t column) const { return (corner + int64_t(column) * stride)[row]; }
};

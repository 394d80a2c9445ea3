// The product of matrices with any strides.
#pragma once

#include "gemm/epilogue.cuh"
#include "gemm/tile.cuh"

// Reads panels of a strided matrix. Its outer axis is the rows of A or the columns of B.
template <class T, uint32_t TILE> struct MatrixReader {
    PanelSlot<TILE> slot;
    const T* source;
    int64_t lane_stride, panel_stride;
    // What lies at and beyond this thread's vector: along the depth, and along the outer axis up to a vector.
    int32_t depth_left, outer_left;

    DEVICE MatrixReader(const T* corner, int64_t outer_stride, int64_t depth_stride, int64_t outer_size,
                        int32_t depth_size)
        : slot(magnitude(depth_stride) < magnitude(outer_stride)) {
        source = corner + slot.outer * outer_stride + slot.depth * depth_stride;
        lane_stride = slot.along_depth ? depth_stride : outer_stride;
        panel_stride = PANEL_STEP<TILE> * depth_stride;
        outer_left = int32_t(clamp<int64_t>(outer_size - slot.outer, 0, VEC_SIZE));
        depth_left = outer_left > 0 ? depth_size - int32_t(slot.depth) : 0;
    }

    DEVICE Vec<T> next() {
        const int32_t valid =
            depth_left <= 0 ? 0 : slot.along_depth ? minimum<int32_t>(depth_left, VEC_SIZE) : outer_left;
        const Vec<T> vec = read_vec(source, lane_stride, valid);
        source += panel_stride;
        depth_left -= PANEL_STEP<TILE>;
        return vec;
    }
};

// The placement may be that of a smaller tile.
template <class T, uint32_t TILE, class Term = Times> DEVICE void multiply(const GemmArgs& args, const Placement& tile) {
    const int64_t top = tile.top, left = tile.left, start = tile.start;
    const int32_t depth = tile.depth;

    using Reader = MatrixReader<T, TILE>;
    const Reader a(element<T>(args.a, top, start), args.a.row_stride, args.a.column_stride, tile.rows, depth);
    const Reader b(element<T>(args.b, start, left), args.b.column_stride, args.b.row_stride, tile.columns, depth);
    const uint32_t steps = (depth + PANEL_STEP<TILE> - 1) / PANEL_STEP<TILE>;

    multiply_tile<T, TILE, Term>(a, b, steps, [&](uint32_t row, uint32_t column, Vec<T> vec) {
        if (row >= tile.rows || column >= tile.columns) return;
        if constexpr (IS_SAME<T, float> && IS_SAME<Term, Times>) {
            finish_vec(args, top + row, left + column, vec);
        } else {
            const uint32_t valid = minimum<uint32_t>(tile.columns - column, VEC_SIZE);
            T* const target = element<T>(args.c, top + row, left + column) + blockIdx.y * args.split_stride;
            const T alpha = from_bits<T>(args.alpha), beta = from_bits<T>(args.beta);
            // With a beta of zero, C may hold anything, NaN included.
            const Vec<T> old = beta == T(0) ? Vec<T>{} : read_vec(target, args.c.column_stride, valid);
            FOR_EACH_LANE(j) vec.lane[j] = alpha * vec.lane[j] + beta * old.lane[j];
            write_vec(target, args.c.column_stride, valid, vec);
        }
    });
}

template <class T, uint32_t TILE, class Term = Times> DEVICE void multiply(const GemmArgs& args) {
    multiply<T, TILE, Term>(args, Placement(args, TILE, TILE, 8));
}

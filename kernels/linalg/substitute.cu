// Forward substitution in small triangular systems, with a thread for each right-hand side.
//
// Neighbouring threads share a matrix, so a warp reads each of its elements with one broadcast.
#include "common/access.cuh"

#include "abi/substitute.h"

template <class T> static DEVICE void substitute(const SubstituteArgs& args) {
    if (thread_number() >= args.sides.count) return;
    const auto place = locate(args.sides, thread_number());
    T* const side = pointer<T>(args.solutions, place.at[0]);
    const T* const matrix = pointer<T>(args.matrices, place.at[1]);

    // All loads come before any store, which might change them for all that the compiler knows.
    T solved[SUBSTITUTE_ROWS];
    UNROLL
    for (uint32_t i = 0; i < SUBSTITUTE_ROWS; ++i) solved[i] = i < args.rows ? side[i * args.solution_stride] : T(0);
    UNROLL
    for (uint32_t i = 0; i < SUBSTITUTE_ROWS; ++i) {
        if (i >= args.rows) break;
        const T* const row = matrix + i * args.matrix_strides[0];
        UNROLL
        for (uint32_t j = 0; j < i; ++j) solved[i] -= row[j * args.matrix_strides[1]] * solved[j];
        if (!args.unit_diagonal) solved[i] /= row[i * args.matrix_strides[1]];
    }
    UNROLL
    for (uint32_t i = 0; i < SUBSTITUTE_ROWS; ++i) {
        if (i < args.rows) side[i * args.solution_stride] = solved[i];
    }
}

KERNEL(substitute_f32, SubstituteArgs, THREADS) { substitute<float>(args); }
KERNEL(substitute_f64, SubstituteArgs, THREADS) { substitute<double>(args); }

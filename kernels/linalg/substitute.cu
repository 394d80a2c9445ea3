// Forward substitution in triangular systems, and the permutation that precedes it after an LU factorisation.
#include "linalg/denominator.cuh"

#include "abi/substitute.h"

// A thread has a right-hand side. Its neighbours share its matrix, so a warp reads each element with one broadcast.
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

// A thread has one row of a few right-hand sides, and a step solves 32 rows. For those, each warp takes one side
// through the square on the diagonal. The rows below then subtract what was found.
template <class T> static DEVICE void substitute_tile(const SubstituteTileArgs& args) {
    static_assert(TILE_SIDES * WARP_SIZE == TILE_ROWS);
    const uint32_t row = threadIdx.x, warp = row / WARP_SIZE, lane = row % WARP_SIZE;
    const uint32_t matrix = blockIdx.x / args.blocks_per_matrix;
    const int64_t first_side = int64_t(blockIdx.x % args.blocks_per_matrix) * TILE_SIDES;
    const uint32_t sides = uint32_t(minimum<int64_t>(args.sides - first_side, TILE_SIDES));
    const T* const own_row = pointer<T>(args.matrices, matrix * args.matrix_strides[0] + row * args.matrix_strides[1]);
    const auto solution = [&](uint32_t i, uint32_t side) -> T& {
        const int64_t* const strides = args.solution_strides;
        return *pointer<T>(args.solutions, matrix * strides[0] + i * strides[1] + (first_side + side) * strides[2]);
    };

    T values[TILE_SIDES];
    UNROLL
    for (uint32_t j = 0; j < TILE_SIDES; ++j) values[j] = row < args.rows && j < sides ? solution(row, j) : T(0);

    SHARED T square[WARP_SIZE][WARP_SIZE + 1];
    SHARED T solved[WARP_SIZE][TILE_SIDES];
    NO_UNROLL
    for (uint32_t first = 0; first < args.rows; first += WARP_SIZE) {
        const uint32_t count = row >= first && row < args.rows ? row - first + 1 : 0;
        const T* const start = own_row + first * args.matrix_strides[2];
        T factors[WARP_SIZE];
        UNROLL
        for (uint32_t k = 0; k < WARP_SIZE; ++k) factors[k] = k < count ? start[k * args.matrix_strides[2]] : T(0);
        if (warp == first / WARP_SIZE) {
            UNROLL
            for (uint32_t k = 0; k < WARP_SIZE; ++k) square[lane][k] = factors[k];
            UNROLL
            for (uint32_t j = 0; j < TILE_SIDES; ++j) solved[lane][j] = values[j];
        }
        sync_block();
        if (warp < sides) {
            const uint32_t steps = minimum(args.rows - first, WARP_SIZE);
            T value = solved[lane][warp];
            const Denominator<T> diagonal(args.unit_diagonal ? T(1) : square[lane][lane]);
            UNROLL
            for (uint32_t k = 0; k < WARP_SIZE - 1; ++k) {
                const T known = shuffle_from(diagonal.divide(value), k);
                if (lane > k) value -= square[lane][k] * known;
            }
            value = diagonal.divide(value);
            solved[lane][warp] = value;
            if (lane < steps) solution(first + lane, warp) = value;
        }
        sync_block();
        if (count > WARP_SIZE) {
            UNROLL
            for (uint32_t k = 0; k < WARP_SIZE; ++k) {
                UNROLL
                for (uint32_t j = 0; j < TILE_SIDES; ++j) values[j] -= factors[k] * solved[k][j];
            }
        }
        sync_block();
    }
}

KERNEL(substitute_f32, SubstituteArgs, THREADS) { substitute<float>(args); }
KERNEL(substitute_f64, SubstituteArgs, THREADS) { substitute<double>(args); }

COOPERATIVE_KERNEL(substitute_tile_f32, SubstituteTileArgs, TILE_ROWS, 2) { substitute_tile<float>(args); }
COOPERATIVE_KERNEL(substitute_tile_f64, SubstituteTileArgs, TILE_ROWS, 1) { substitute_tile<double>(args); }

// A row is in place after its own swap. Undoing that one and those before it finds where it came from.
KERNEL(permutation_of_swaps, PermutationArgs, THREADS) {
    const int64_t index = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= args.count) return;
    const int32_t row = int32_t(index % args.rows);
    const int32_t* const swaps = pointer<int32_t>(args.swaps, index - row);
    // Whatever cuSOLVER has made of a matrix with NaN, the row stays inside it.
    int32_t source = clamp(swaps[row], 1, int32_t(args.rows));
    for (int32_t k = row; k > 0; --k) source = swaps[k - 1] == source ? k : source;
    store(args.sources, index, int64_t(source - 1));
}

// A round of the block Jacobi method. Blocks of columns meet in pairs. Each pair gives a small symmetric matrix, and is
// multiplied by an orthogonal one that brings that nearer to a diagonal. The largest elements of a matrix are about 1.
#include "common/access.cuh"

#include "abi/jacobi.h"

namespace {

// A coupling this many times smaller than the tolerance is left alone.
constexpr double NEGLIGIBLE = 32;

struct Match {
    uint32_t low, high;
};

// A round-robin tournament: in `2 * matches - 1` rounds, each of `2 * matches` players meets every other.
DEVICE Match match(uint32_t matches, uint32_t round, uint32_t index) {
    const uint32_t last = 2 * matches - 1;
    if (index == 0) return {round, last};
    const uint32_t one = round + index - (round + index >= last ? last : 0);
    const uint32_t other = round + (round < index ? last : 0) - index;
    return {minimum(one, other), maximum(one, other)};
}

// The columns that a block of the grid works on. Those past the end of the matrix count as zeros.
struct Pair {
    const Round& round;
    uint32_t index, part, width;
    Match blocks;
    double* matrix;

    DEVICE explicit Pair(const Round& of)
        : round(of),
          index(blockIdx.x / of.parts),
          part(blockIdx.x % of.parts),
          width(2 * of.half),
          blocks(match(of.pairs, of.number, index % of.pairs)),
          matrix(pointer<double>(of.matrices, index / of.pairs * of.strides[0])) {}

    DEVICE uint32_t column(uint32_t k) const {
        return k < round.half ? blocks.low * round.half + k : (blocks.high - 1) * round.half + k;
    }
    DEVICE bool has(uint32_t k) const { return k < width && column(k) < round.columns; }
    DEVICE double& at(int64_t row, uint32_t k) const {
        return matrix[row * round.strides[1] + column(k) * round.strides[2]];
    }
    // One of the squares that lie one after another at an address.
    DEVICE double* square(uint64_t address, int64_t number) const {
        return pointer<double>(address, number * width * width);
    }
};

DEVICE double pivot_element(const JacobiSolveArgs& args, const Pair& pair, uint32_t i, uint32_t j) {
    if (args.gram_parts == 0) {
        // Rounding leaves the two triangles a little different, and no rotation could remove that difference.
        return pair.has(i) && pair.has(j) ? (pair.at(pair.column(i), j) + pair.at(pair.column(j), i)) / 2 : 0.0;
    }
    const double* const first = pair.square(args.grams, int64_t(pair.index) * args.gram_parts) + i * pair.width + j;
    double sum = 0;
    for (uint32_t part = 0; part < args.gram_parts; ++part) sum += first[part * pair.width * pair.width];
    return sum;
}

// The square of what an element off the diagonal is measured against, given the two on the diagonal. Leaving it then
// costs at most the tolerance times the matrix's norm, and rounding alone never makes it look large.
DEVICE double squared_scale(bool is_gram, double one, double other) {
    const double large = maximum(fabs(one), fabs(other)), small = minimum(fabs(one), fabs(other));
    return is_gram ? large * maximum(small, 1.0) : square(maximum(large, 1.0));
}

// In Rutishauser's form. A cosine near 1 would be rounded the same way time after time, and the columns would grow.
struct Rotation {
    double sine, half_tangent;

    DEVICE void apply(double& x, double& y) const {
        const double turned = x - sine * (y + half_tangent * x);
        y += sine * (x - half_tangent * y);
        x = turned;
    }
};

// The smaller of the two rotations that clear `coupling`, between diagonal elements that are `gap` apart.
DEVICE Rotation clearing(double coupling, double gap) {
    const double tangent = 2 * coupling / (gap + copysign(sqrt(gap * gap + 4 * coupling * coupling), gap));
    const double secant = sqrt(1 + tangent * tangent);
    return {tangent / secant, tangent / (1 + secant)};
}

}  // namespace

// The products of a pair's columns with each other, over a part of the rows. A thread sums four of them.
COOPERATIVE_KERNEL(jacobi_gram, JacobiGramArgs, JACOBI_WIDTH * JACOBI_WIDTH / 4, 1) {
    const Pair pair(args.round);
    const uint32_t half = args.round.half, i = threadIdx.x / half, j = threadIdx.x % half;
    const int64_t start = pair.part * args.rows_per_part, end = minimum(start + args.rows_per_part, args.round.rows);
    SHARED double tile[JACOBI_WIDTH][JACOBI_TILE + 1];
    double sums[2][2] = {};
    for (int64_t top = start; top < end; top += JACOBI_TILE) {
        const uint32_t rows = uint32_t(minimum<int64_t>(end - top, JACOBI_TILE));
        for (uint32_t element = threadIdx.x; element < pair.width * JACOBI_TILE; element += blockDim.x) {
            const uint32_t k = element / JACOBI_TILE, row = element % JACOBI_TILE;
            if (row < rows) tile[k][row] = pair.has(k) ? pair.at(top + row, k) : 0.0;
        }
        sync_block();
        for (uint32_t row = 0; i < half && row < rows; ++row) {
            UNROLL
            for (uint32_t k = 0; k < 4; ++k) {
                sums[k / 2][k % 2] += tile[i + k / 2 * half][row] * tile[j + k % 2 * half][row];
            }
        }
        sync_block();
    }
    if (i >= half) return;
    double* const gram = pair.square(args.grams, blockIdx.x);
    UNROLL
    for (uint32_t k = 0; k < 4; ++k) gram[(i + k / 2 * half) * pair.width + j + k % 2 * half] = sums[k / 2][k % 2];
}

// Sweeps over a pair's symmetric matrix in shared memory. A step has `half` rotations that share no column, and a
// thread has the four elements where the rows of one cross the columns of another.
COOPERATIVE_KERNEL(jacobi_solve, JacobiSolveArgs, JACOBI_WIDTH * JACOBI_WIDTH / 4, 1) {
    const Pair pair(args.round);
    const uint32_t half = args.round.half, width = pair.width, i = threadIdx.x / half, j = threadIdx.x % half;
    SHARED double pivot[JACOBI_WIDTH][JACOBI_WIDTH + 1];
    SHARED double basis[JACOBI_WIDTH][JACOBI_WIDTH + 1];
    SHARED Rotation rotations[JACOBI_WIDTH / 2];
    for (uint32_t element = threadIdx.x; element < width * width; element += blockDim.x) {
        const uint32_t row = element / width, column = element % width;
        pivot[row][column] = pivot_element(args, pair, row, column);
        basis[row][column] = row == column;
    }
    sync_block();

    // The columns of one block meet each other in the first round, and need not again until the next sweep.
    const bool is_across_only = args.round.number > 0;
    const auto players = [&](uint32_t step, uint32_t index) {
        const uint32_t opponent = index + step + (index + step < half ? half : 0);
        return is_across_only ? Match{index, opponent} : match(half, step, index);
    };
    bool is_unsettled = false;
    for (uint32_t sweep = 0; sweep < args.max_sweeps; ++sweep) {
        uint32_t has_rotated = 0;
        for (uint32_t step = 0; step < (is_across_only ? half : width - 1); ++step) {
            const auto [left, right] = players(step, j);
            if (i == 0) {
                const double one = pivot[left][left], other = pivot[right][right], coupling = pivot[left][right];
                const double limit = square(args.tolerance) * squared_scale(args.gram_parts > 0, one, other);
                const bool rotates = square(NEGLIGIBLE * coupling) > limit;
                rotations[j] = rotates ? clearing(coupling, other - one) : Rotation{};
                has_rotated |= rotates;
                is_unsettled |= square(coupling) > limit;
            }
            sync_block();
            if (i < half) {
                const auto [top, bottom] = players(step, i);
                const Rotation down = rotations[i], across = rotations[j];
                double a = pivot[top][left], b = pivot[top][right], c = pivot[bottom][left], d = pivot[bottom][right];
                across.apply(a, b);
                across.apply(c, d);
                down.apply(a, c);
                down.apply(b, d);
                if (i == j && across.sine != 0) b = c = 0;
                pivot[top][left] = a;
                pivot[top][right] = b;
                pivot[bottom][left] = c;
                pivot[bottom][right] = d;
                across.apply(basis[top][left], basis[top][right]);
                across.apply(basis[bottom][left], basis[bottom][right]);
            }
            sync_block();
        }
        if (!block_reduce(has_rotated, [](uint32_t x, uint32_t y) { return x | y; })) break;
    }

    if (is_unsettled) *pointer<int32_t>(args.unsettled, 0) = 1;
    double* const result = pair.square(args.rotations, pair.index);
    for (uint32_t element = threadIdx.x; element < width * width; element += blockDim.x) {
        result[element] = basis[element / width][element % width];
    }
}

// Multiplies a pair's columns by its orthogonal matrix, with a row in each thread's registers.
COOPERATIVE_KERNEL(jacobi_rotate, JacobiRotateArgs, THREADS, 1) {
    const Pair pair(args.round);
    SHARED double columns[JACOBI_WIDTH][JACOBI_WIDTH];
    const double* const rotation = pair.square(args.rotations, pair.index);
    for (uint32_t element = threadIdx.x; element < pair.width * JACOBI_WIDTH; element += blockDim.x) {
        const uint32_t column = element / JACOBI_WIDTH, k = element % JACOBI_WIDTH;
        columns[column][k] = k < pair.width ? rotation[k * pair.width + column] : 0.0;
    }
    sync_block();
    const int64_t row = int64_t(pair.part) * blockDim.x + threadIdx.x;
    if (row >= args.round.rows) return;

    double values[JACOBI_WIDTH];
    UNROLL
    for (uint32_t k = 0; k < JACOBI_WIDTH; ++k) values[k] = pair.has(k) ? pair.at(row, k) : 0.0;
    for (uint32_t column = 0; column < pair.width; ++column) {
        // Four sums, so that each need not wait for the last.
        double sums[4] = {};
        UNROLL
        for (uint32_t k = 0; k < JACOBI_WIDTH; ++k) sums[k % 4] += values[k] * columns[column][k];
        if (pair.has(column)) pair.at(row, column) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

// A round of the block Jacobi method. Blocks of columns meet in pairs. Each pair gives a small symmetric matrix, and is
// multiplied by an orthogonal one that brings that nearer to a diagonal. The largest elements of a matrix are about 1.
#include "linalg/rotation.cuh"

#include "abi/jacobi.h"

namespace {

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

// The columns of one pair, which is counted through the whole batch. Those past the end of the matrix count as zeros.
struct Pair {
    const Round& round;
    uint32_t index, width;
    Match blocks;
    double* matrix;

    DEVICE Pair(const Round& of, uint32_t number)
        : round(of),
          index(number),
          width(2 * of.half),
          blocks(match(of.pairs, of.number, index % of.pairs)),
          matrix(pointer<double>(of.matrices, int64_t(index / of.pairs) * of.rows * of.columns)) {}

    DEVICE uint32_t column(uint32_t k) const {
        return k < round.half ? blocks.low * round.half + k : (blocks.high - 1) * round.half + k;
    }
    DEVICE bool has(uint32_t k) const { return k < width && column(k) < round.columns; }
    DEVICE double& at(uint32_t row, uint32_t k) const { return matrix[row + uint64_t(column(k)) * round.rows]; }
    // One of the squares that lie one after another at an address.
    DEVICE double* square(uint64_t address, int64_t number) const {
        return pointer<double>(address, number * width * width);
    }
};

// A square in shared memory. A group of JACOBI_GROUP threads fills it, and multiplies two of them.
struct Tile {
    // Each thread has PART x PART results, which lie SPACING apart.
    static constexpr uint32_t PART = 4, SPACING = JACOBI_WIDTH / PART;
    static_assert(SPACING * SPACING == JACOBI_GROUP);
    using Sums = double[PART][PART];

    struct alignas(16) Two {
        double values[2];
    };
    // A thread's four factors are two loads, and those of its neighbours lie in other banks.
    Two lines[JACOBI_WIDTH][JACOBI_WIDTH / 2 + 1];

    DEVICE double& operator()(uint32_t line, uint32_t k) {
        return lines[line][k % SPACING + k / (2 * SPACING) * SPACING].values[k / SPACING % 2];
    }

    // Calls `use(i, j, sum)` for the thread's results. Neighbouring threads have neighbouring values of i.
    template <class Use> static DEVICE void for_each(Sums& sums, Use use) {
        const uint32_t i = threadIdx.x % SPACING, j = threadIdx.x / SPACING % SPACING;
        UNROLL
        for (uint32_t n = 0; n < PART * PART; ++n) {
            use(i + n % PART * SPACING, j + n / PART * SPACING, sums[n % PART][n / PART]);
        }
    }

    // Line j gets `read(lane, j)` from each lane, or column j does. All the reads are in flight together.
    template <bool IS_TRANSPOSED, class Read> DEVICE void fill(Read read) {
        constexpr uint32_t WARPS = JACOBI_GROUP / WARP_SIZE, COUNT = JACOBI_WIDTH / WARPS;
        const uint32_t lane = threadIdx.x % WARP_SIZE, first = threadIdx.x / WARP_SIZE % WARPS * COUNT;
        double values[COUNT];
        UNROLL
        for (uint32_t j = 0; j < COUNT; ++j) values[j] = read(lane, first + j);
        UNROLL
        for (uint32_t j = 0; j < COUNT; ++j) {
            (IS_TRANSPOSED ? (*this)(lane, first + j) : (*this)(first + j, lane)) = values[j];
        }
    }

    DEVICE void fill_with_rotation(const Pair& pair, uint64_t rotations) {
        const double* const rotation = pair.square(rotations, pair.index);
        fill<false>([&](uint32_t k, uint32_t line) {
            return k < pair.width && line < pair.width ? rotation[line * pair.width + k] : 0.0;
        });
    }

    // Adds `(line, i) * other(line, j)` to result (i, j), for the first lines. The rest must hold zeros.
    DEVICE void multiply(const Tile& other, uint32_t count, Sums& sums) const {
        constexpr uint32_t UNROLLED = 4;
        const uint32_t i = threadIdx.x % SPACING, j = threadIdx.x / SPACING % SPACING;
        NO_UNROLL
        for (uint32_t first = 0; first < count; first += UNROLLED) {
            UNROLL
            for (uint32_t line = 0; line < UNROLLED; ++line) {
                const Two x[2] = {lines[first + line][i], lines[first + line][i + SPACING]};
                const Two y[2] = {other.lines[first + line][j], other.lines[first + line][j + SPACING]};
                UNROLL
                for (uint32_t n = 0; n < PART * PART; ++n) {
                    const uint32_t a = n / PART, b = n % PART;
                    sums[a][b] += x[a / 2].values[a % 2] * y[b / 2].values[b % 2];
                }
            }
        }
    }
};

DEVICE double own_element(const Pair& pair, uint32_t i, uint32_t j) {
    // Rounding leaves the two triangles a little different, and no rotation could remove that difference.
    return pair.has(i) && pair.has(j) ? (pair.at(pair.column(i), j) + pair.at(pair.column(j), i)) / 2 : 0.0;
}

DEVICE double gram_element(const JacobiSolveArgs& args, const Pair& pair, uint32_t i, uint32_t j) {
    const double* const first = pair.square(args.grams, int64_t(pair.index) * args.gram_parts) + i * pair.width + j;
    double sum = 0;
    UNROLL
    for (uint32_t part = 0; part < JACOBI_MAX_PARTS; ++part) {
        sum += part < args.gram_parts ? first[part * pair.width * pair.width] : 0.0;
    }
    return sum;
}

}  // namespace

// The products of a pair's columns with each other, over a part of the rows. The block's groups share those.
COOPERATIVE_KERNEL(jacobi_gram, JacobiGramArgs, JACOBI_MAX_GROUPS * JACOBI_GROUP, 2) {
    const Pair pair(args.round, blockIdx.x / args.round.parts);
    const uint32_t group = threadIdx.x / JACOBI_GROUP, groups = blockDim.x / JACOBI_GROUP;
    const uint32_t start = blockIdx.x % args.round.parts * args.rows_per_part;
    const uint32_t end = minimum(start + args.rows_per_part, args.round.rows);
    SHARED Tile tiles[JACOBI_MAX_GROUPS];
    Tile& tile = tiles[group];
    Tile::Sums sums = {};
    NO_UNROLL
    for (uint32_t first = start; first < end; first += groups * JACOBI_WIDTH) {
        const uint32_t top = first + group * JACOBI_WIDTH;
        tile.fill<true>([&](uint32_t i, uint32_t k) {
            return top + i < end && pair.has(k) ? pair.at(top + i, k) : 0.0;
        });
        sync_block();
        if (top < end) tile.multiply(tile, minimum<uint32_t>(end - top, JACOBI_WIDTH), sums);
        sync_block();
    }
    Tile::for_each(sums, [&](uint32_t i, uint32_t j, double sum) { tile(j, i) = sum; });
    sync_block();
    const uint32_t k = threadIdx.x % WARP_SIZE;
    double* const gram = pair.square(args.grams, blockIdx.x);
    for (uint32_t line = threadIdx.x / WARP_SIZE; line < pair.width && k < pair.width; line += blockDim.x / WARP_SIZE) {
        double sum = 0;
        UNROLL
        for (uint32_t i = 0; i < JACOBI_MAX_GROUPS; ++i) sum += i < groups ? tiles[i](line, k) : 0.0;
        gram[line * pair.width + k] = sum;
    }
}

// Sweeps over a pair's symmetric matrix in shared memory. A step has `half` rotations that share no column, and a
// thread has the four elements where the rows of one cross the columns of another.
COOPERATIVE_KERNEL(jacobi_solve, JacobiSolveArgs, JACOBI_WIDTH * JACOBI_WIDTH / 4, 2) {
    const Pair pair(args.round, blockIdx.x);
    const uint32_t half = args.round.half, width = pair.width, i = threadIdx.x / half, j = threadIdx.x % half;
    SHARED double pivot[JACOBI_WIDTH][JACOBI_WIDTH + 1];
    SHARED double basis[JACOBI_WIDTH][JACOBI_WIDTH + 1];
    SHARED Rotation rotations[JACOBI_WIDTH / 2];
    const auto for_own_elements = [&](auto use) {
        if (i >= half) return;
        UNROLL
        for (uint32_t n = 0; n < 4; ++n) use(i + n / 2 * half, j + n % 2 * half);
    };
    if (args.gram_parts > 0) {
        for_own_elements([&](uint32_t row, uint32_t k) { pivot[row][k] = gram_element(args, pair, row, k); });
    } else {
        for_own_elements([&](uint32_t row, uint32_t k) { pivot[row][k] = own_element(pair, row, k); });
    }
    for_own_elements([&](uint32_t row, uint32_t k) { basis[row][k] = row == k; });
    sync_block();

    // The columns of one block meet each other in the first round, and need not again until the next sweep.
    const bool is_across_only = args.round.number > 0;
    const auto players = [&](uint32_t step, uint32_t index) {
        const uint32_t opponent = index + step + (index + step < half ? half : 0);
        return is_across_only ? Match{index, opponent} : match(half, step, index);
    };
    bool is_unsettled = false;
    for (uint32_t sweep = 1;; ++sweep) {
        uint32_t has_rotated = 0;
        for (uint32_t step = 0; step < (is_across_only ? half : width - 1); ++step) {
            const auto [left, right] = players(step, j);
            if (i == 0) {
                const Coupling coupling(pivot[left][right], pivot[left][left], pivot[right][right], args.gram_parts > 0,
                                        args.tolerance);
                rotations[j] = coupling.is_negligible() ? Rotation{} : coupling.clearing();
                has_rotated |= !coupling.is_negligible();
                is_unsettled |= coupling.is_too_large();
            }
            sync_block();
            if (i < half) {
                const auto [top, bottom] = players(step, i);
                const Rotation down = rotations[i], across = rotations[j];
                double a = pivot[top][left], b = pivot[top][right], c = pivot[bottom][left], d = pivot[bottom][right];
                double e = basis[top][left], f = basis[top][right], g = basis[bottom][left], h = basis[bottom][right];
                across.apply(a, b);
                across.apply(c, d);
                down.apply(a, c);
                down.apply(b, d);
                if (i == j && across.sine != 0) b = c = 0;
                pivot[top][left] = a;
                pivot[top][right] = b;
                pivot[bottom][left] = c;
                pivot[bottom][right] = d;
                across.apply(e, f);
                across.apply(g, h);
                basis[top][left] = e;
                basis[top][right] = f;
                basis[bottom][left] = g;
                basis[bottom][right] = h;
            }
            sync_block();
        }
        if (sweep == args.max_sweeps || !block_reduce(has_rotated, [](uint32_t x, uint32_t y) { return x | y; })) break;
    }

    if (is_unsettled) *pointer<int32_t>(args.unsettled, 0) = 1;
    double* const result = pair.square(args.rotations, pair.index);
    for_own_elements([&](uint32_t row, uint32_t k) { result[row * width + k] = basis[row][k]; });
}

// Multiplies some rows of a pair's columns by its orthogonal matrix.
//
// In a symmetric matrix, those are the rows of another pair, whose own matrix also acts on them from the left. One
// block then writes a tile and its mirror image.
COOPERATIVE_KERNEL(jacobi_rotate, JacobiRotateArgs, JACOBI_GROUP, 8) {
    const Round& round = args.round;
    const Pair pair(round, blockIdx.x / round.parts);
    const uint32_t part = blockIdx.x % round.parts, own_part = pair.index % round.pairs;
    const bool has_two_sides = args.is_symmetric && part < round.pairs;
    if (has_two_sides && part > own_part) return;
    const Pair other(round, has_two_sides ? pair.index - own_part + part : pair.index);
    const uint32_t top = args.is_symmetric ? round.columns + (part - round.pairs) * JACOBI_WIDTH : part * JACOBI_WIDTH;
    const auto row = [&](uint32_t i) { return has_two_sides ? other.column(i) : top + i; };
    const auto has = [&](uint32_t i, uint32_t k) {
        return (has_two_sides ? other.has(i) : top + i < round.rows) && pair.has(k);
    };

    SHARED Tile tile, rotation;
    tile.fill<false>([&](uint32_t i, uint32_t k) { return has(i, k) ? pair.at(row(i), k) : 0.0; });
    rotation.fill_with_rotation(pair, args.rotations);
    sync_block();
    Tile::Sums sums = {};
    tile.multiply(rotation, pair.width, sums);
    if (has_two_sides) {
        sync_block();
        Tile::for_each(sums, [&](uint32_t i, uint32_t k, double& sum) {
            tile(i, k) = sum;
            sum = 0;
        });
        rotation.fill_with_rotation(other, args.rotations);
        sync_block();
        rotation.multiply(tile, pair.width, sums);
    }
    Tile::for_each(sums, [&](uint32_t i, uint32_t k, double sum) {
        if (!has(i, k)) return;
        pair.at(row(i), k) = sum;
        if (has_two_sides && part != own_part) other.at(pair.column(k), i) = sum;
    });
}

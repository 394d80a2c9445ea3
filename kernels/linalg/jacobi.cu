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

constexpr uint32_t WIDTH = JACOBI_WIDTH, SIDE = WIDTH / 2;

// Two runs of rows or of columns, which take the two sides of a tile. Places past the end of a run count as zeros.
struct Runs {
    uint32_t starts[2], counts[2];

    DEVICE Runs(uint32_t low, uint32_t high, uint32_t length, uint32_t end)
        : starts{low, high},
          counts{minimum(end - minimum(low, end), length), minimum(end - minimum(high, end), length)} {}

    DEVICE uint32_t count(uint32_t k) const { return k < SIDE ? counts[0] : counts[1]; }
    DEVICE bool has(uint32_t k) const { return k % SIDE < count(k); }
    DEVICE uint32_t operator[](uint32_t k) const { return (k < SIDE ? starts[0] : starts[1]) + k % SIDE; }
};

// Some elements of a column-major matrix.
struct Submatrix {
    double* matrix;
    uint32_t stride;
    Runs rows, columns;

    DEVICE bool has(uint32_t i, uint32_t k) const { return rows.has(i) & columns.has(k); }
    DEVICE double& operator()(uint32_t i, uint32_t k) const {
        return (matrix + uint64_t(columns[k]) * stride)[rows[i]];
    }
    DEVICE double read(uint32_t i, uint32_t k) const { return has(i, k) ? (*this)(i, k) : 0.0; }
    DEVICE void write(uint32_t i, uint32_t k, double value) const {
        double* const element = &(*this)(i, k);
        if (has(i, k)) *element = value;
    }
};

// Pairs are counted through the whole batch.
DEVICE Runs pair_columns(const Round& round, uint32_t pair) {
    const auto [low, high] = match(round.pairs, round.number, pair % round.pairs);
    return {low * round.half, high * round.half, round.half, round.columns};
}

DEVICE Submatrix pair_part(const Round& round, uint32_t pair, const Runs& rows) {
    double* const matrix = pointer<double>(round.matrices, int64_t(pair / round.pairs) * round.rows * round.columns);
    return {matrix, round.rows, rows, pair_columns(round, pair)};
}

// One of the small matrices, Gram's or a rotation, that lie one after another at an address.
DEVICE Submatrix small_matrix(const Round& round, uint64_t address, int64_t number) {
    const uint32_t width = 2 * round.half;
    const Runs all(0, round.half, round.half, width);
    return {pointer<double>(address, number * width * width), width, all, all};
}

// A square in shared memory. A group of JACOBI_GROUP threads fills it, and multiplies two of them.
struct Tile {
    // Each thread has PART x PART results, which lie SPACING apart.
    static constexpr uint32_t PART = 4, SPACING = WIDTH / PART;
    static_assert(SPACING * SPACING == JACOBI_GROUP);
    using Sums = double[PART][PART];

    struct alignas(16) Two {
        double values[2];
    };
    // A thread's four factors are two loads, and those of its neighbours lie in other banks.
    Two lines[WIDTH][SIDE + 1];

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

    // Each column becomes a line, or each row does. A warp has one run of columns, with all its reads in flight.
    template <bool HAS_ROWS_AS_LINES> DEVICE void fill(const Submatrix& source) {
        static_assert(JACOBI_GROUP == 2 * WARP_SIZE && WIDTH == WARP_SIZE);
        const uint32_t row = threadIdx.x % WARP_SIZE, first = threadIdx.x / WARP_SIZE % 2 * SIDE;
        const uint32_t count = source.rows.has(row) ? source.columns.count(first) : 0;
        const double* element = &source(row, first);
        double values[SIDE];
        UNROLL
        for (uint32_t j = 0; j < SIDE; ++j, element += source.stride) values[j] = j < count ? *element : 0.0;
        UNROLL
        for (uint32_t j = 0; j < SIDE; ++j) {
            (HAS_ROWS_AS_LINES ? (*this)(row, first + j) : (*this)(first + j, row)) = values[j];
        }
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

DEVICE double gram_element(const JacobiSolveArgs& args, uint32_t i, uint32_t k) {
    const Submatrix first = small_matrix(args.round, args.grams, int64_t(blockIdx.x) * args.gram_parts);
    const double* const parts = &first(i, k);
    double sum = 0;
    UNROLL
    for (uint32_t part = 0; part < JACOBI_MAX_PARTS; ++part) {
        sum += part < args.gram_parts ? parts[part * square(first.stride)] : 0.0;
    }
    return sum;
}

}  // namespace

// The products of a pair's columns with each other, over a part of the rows. The block's groups share those.
COOPERATIVE_KERNEL(jacobi_gram, JacobiGramArgs, JACOBI_MAX_GROUPS * JACOBI_GROUP, 2) {
    const uint32_t group = threadIdx.x / JACOBI_GROUP, groups = blockDim.x / JACOBI_GROUP;
    const uint32_t start = blockIdx.x % args.round.parts * args.rows_per_part;
    const uint32_t end = minimum(start + args.rows_per_part, args.round.rows);
    SHARED Tile tiles[JACOBI_MAX_GROUPS];
    Tile& tile = tiles[group];
    Tile::Sums sums = {};
    NO_UNROLL
    for (uint32_t first = start; first < end; first += groups * WIDTH) {
        const uint32_t top = first + group * WIDTH;
        tile.fill<true>(pair_part(args.round, blockIdx.x / args.round.parts, Runs(top, top + SIDE, SIDE, end)));
        sync_block();
        if (top < end) tile.multiply(tile, minimum(end - top, WIDTH), sums);
        sync_block();
    }
    Tile::for_each(sums, [&](uint32_t i, uint32_t j, double sum) { tile(j, i) = sum; });
    sync_block();
    const Submatrix gram = small_matrix(args.round, args.grams, blockIdx.x);
    const uint32_t k = threadIdx.x % WARP_SIZE;
    for (uint32_t line = threadIdx.x / WARP_SIZE; line < WIDTH; line += blockDim.x / WARP_SIZE) {
        double sum = 0;
        UNROLL
        for (uint32_t i = 0; i < JACOBI_MAX_GROUPS; ++i) sum += i < groups ? tiles[i](line, k) : 0.0;
        gram.write(k, line, sum);
    }
}

// Sweeps over a pair's symmetric matrix in shared memory. A step has `half` rotations that share no column, and a
// thread has the four elements where the rows of one cross the columns of another.
COOPERATIVE_KERNEL(jacobi_solve, JacobiSolveArgs, SIDE * SIDE, 2) {
    const uint32_t half = args.round.half, i = threadIdx.x / half, j = threadIdx.x % half;
    SHARED double pivot[WIDTH][WIDTH + 1];
    SHARED double basis[WIDTH][WIDTH + 1];
    SHARED Rotation rotations[SIDE];
    const auto for_own_elements = [&](auto use) {
        if (i >= half) return;
        UNROLL
        for (uint32_t n = 0; n < 4; ++n) use(i + n / 2 * SIDE, j + n % 2 * SIDE);
    };
    if (args.gram_parts > 0) {
        for_own_elements([&](uint32_t row, uint32_t k) { pivot[row][k] = gram_element(args, k, row); });
    } else {
        // Rounding leaves the two triangles a little different, and no rotation could remove that difference.
        const Submatrix own = pair_part(args.round, blockIdx.x, pair_columns(args.round, blockIdx.x));
        for_own_elements([&](uint32_t row, uint32_t k) { pivot[row][k] = (own.read(row, k) + own.read(k, row)) / 2; });
    }
    for_own_elements([&](uint32_t row, uint32_t k) { basis[row][k] = row == k; });
    sync_block();

    // The columns of one block meet each other in the first round, and need not again until the next sweep.
    const bool is_across_only = args.round.number > 0;
    const auto players = [&](uint32_t step, uint32_t index) {
        if (is_across_only) return Match{index, SIDE + index + step - (index + step < half ? 0 : half)};
        const auto place = [&](uint32_t player) { return player < half ? player : player - half + SIDE; };
        const auto [low, high] = match(half, step, index);
        return Match{place(low), place(high)};
    };
    bool is_unsettled = false;
    for (uint32_t sweep = 1;; ++sweep) {
        uint32_t has_rotated = 0;
        for (uint32_t step = 0; step < (is_across_only ? half : 2 * half - 1); ++step) {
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
    // Transposed, so that a tile takes its rows as lines with no conflict between banks.
    const Submatrix result = small_matrix(args.round, args.rotations, blockIdx.x);
    for_own_elements([&](uint32_t row, uint32_t k) { result(k, row) = basis[row][k]; });
}

// Multiplies some rows of a pair's columns by its orthogonal matrix.
//
// In a symmetric matrix, those are the rows of another pair, whose own matrix also acts on them from the left. One
// block then writes a tile and its mirror image.
COOPERATIVE_KERNEL(jacobi_rotate, JacobiRotateArgs, JACOBI_GROUP, 8) {
    const Round& round = args.round;
    const uint32_t pair = blockIdx.x / round.parts, part = blockIdx.x % round.parts;
    const uint32_t other = pair - pair % round.pairs + part;
    const bool has_two_sides = args.is_symmetric && part < round.pairs;
    if (has_two_sides && other > pair) return;
    const uint32_t top = args.is_symmetric ? round.columns + (part - round.pairs) * WIDTH : part * WIDTH;
    const Runs rows = has_two_sides ? pair_columns(round, other) : Runs(top, top + SIDE, SIDE, round.rows);
    const Submatrix target = pair_part(round, pair, rows);

    SHARED Tile tile, rotation;
    tile.fill<false>(target);
    rotation.fill<false>(small_matrix(round, args.rotations, pair));
    sync_block();
    Tile::Sums sums = {};
    tile.multiply(rotation, SIDE + round.half, sums);
    if (has_two_sides) {
        sync_block();
        Tile::for_each(sums, [&](uint32_t i, uint32_t k, double& sum) {
            tile(i, k) = sum;
            sum = 0;
        });
        rotation.fill<false>(small_matrix(round, args.rotations, other));
        sync_block();
        rotation.multiply(tile, SIDE + round.half, sums);
    }
    Tile::for_each(sums, [&](uint32_t i, uint32_t k, double sum) { target.write(i, k, sum); });
    if (!has_two_sides || other == pair) return;
    const Submatrix mirrored = {target.matrix, target.stride, target.columns, target.rows};
    Tile::for_each(sums, [&](uint32_t i, uint32_t k, double sum) { mirrored.write(k, i, sum); });
}

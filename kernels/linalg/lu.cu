// One panel of an LU factorisation with partial pivoting, and what it does to the columns beside it.
#include "linalg/denominator.cuh"
#include "linalg/panel.cuh"
#include "platform/warp_max.cuh"

namespace {

constexpr uint32_t LOADS_IN_FLIGHT = 8;

// The bits of a magnitude, which order as it does. NaN counts as infinite, so that it is chosen and spreads.
DEVICE uint32_t size_of(float value) { return minimum(bit_cast<uint32_t>(value) & ~0u >> 1, 0x7f800000u); }
DEVICE uint64_t size_of(double value) { return bit_cast<uint64_t>(isnan(value) ? highest<double>() : fabs(value)); }

// A thread with no row offers a size of 0, in the row after the last.
template <class T> struct Candidate {
    decltype(size_of(T())) size;
    uint32_t row;
};

// The first of equals wins, as in LAPACK.
template <class T> DEVICE Candidate<T> larger(Candidate<T> one, Candidate<T> other) {
    return other.size > one.size || (other.size == one.size && other.row < one.row) ? other : one;
}

template <class T> DEVICE Candidate<T> candidate(T value, uint32_t row) { return {size_of(value), row}; }

template <class T> DEVICE Candidate<T> warp_best(Candidate<T> own) {
    const auto size = warp_max(own.size);
    return {size, ~warp_max(own.size == size ? ~own.row : 0)};
}

// After a barrier, gives every thread the best of the warps' candidates. It also says which warp had that.
template <class T> DEVICE Candidate<T> block_best(const Candidate<T>* of_warps, uint32_t& warp) {
    const uint32_t lane = threadIdx.x % WARP_SIZE;
    const Candidate<T> offered = of_warps[lane < blockDim.x / WARP_SIZE ? lane : 0], best = warp_best(offered);
    warp = 31 - leading_zeros(ballot(lane < blockDim.x / WARP_SIZE && offered.row == best.row));
    return best;
}

template <class T> DEVICE int32_t* swaps_of(const LuArgs& args, const PanelView<T>& panel) {
    return pointer<int32_t>(args.swaps, panel.diagonal_offset);
}

// A warp solves for the first `steps` rows of U in some columns. Lane i has row i of both, whose L lies in row `row`.
template <class T, uint32_t COLUMNS>
DEVICE void solve_for_upper(const PanelView<T>& panel, uint32_t row, uint32_t steps, T (&values)[COLUMNS]) {
    const uint32_t lane = threadIdx.x % WARP_SIZE, count = lane < steps ? lane : 0;
    NO_UNROLL
    for (uint32_t first = 0; first + 1 < steps; first += LOADS_IN_FLIGHT) {
        T lower[LOADS_IN_FLIGHT];
        UNROLL
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) lower[i] = first + i < count ? panel.at(row, first + i) : T(0);
        UNROLL
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
            UNROLL
            for (T& value : values) {
                const T solved = shuffle_from(value, first + i);
                if (first + i < count) value -= lower[i] * solved;
            }
        }
    }
}

// One block has the whole panel, and takes it in strips of a few columns. A strip stays in the threads' registers while
// it is factorised, so each of its columns costs one barrier and no wait for memory.
//
// Rows do not move until the end. Each only knows its `position`, where the swaps so far would have put it, and is
// finished once that is less than the step.
template <class T, uint32_t ROWS> class Strips {
    static constexpr uint32_t WIDTH = STRIP_WIDTH, WARPS = STRIP_THREADS / WARP_SIZE;

  public:
    struct Shared {
        // The strip's part of the finished rows, and where those lie.
        alignas(16) T upper[PANEL_WIDTH][WIDTH];
        uint32_t pivot_rows[PANEL_WIDTH];
        // The position that each step swapped with its own, and where each of the rows on top ends up.
        uint32_t swaps[PANEL_WIDTH], top_positions[PANEL_WIDTH];
        // Each warp's best, the rest of its row, and where that lies. Steps alternate between two sets, which saves a
        // barrier.
        alignas(16) T offered_rows[2][WARPS][WIDTH];
        Candidate<T> offers[2][WARPS];
        uint32_t offered_places[2][WARPS];
    };

    DEVICE Strips(const LuArgs& of, Shared& memory)
        : args(of),
          shared(memory),
          panel(of.panel),
          height(panel.height),
          steps(minimum(panel.width, height)) {
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) positions[r] = row(r);
    }

    DEVICE void run() {
        NO_UNROLL
        for (uint32_t first = 0; first < panel.width; first += WIDTH) {
            const uint32_t end = minimum(first + WIDTH, panel.width);
            if (first > 0 && threadIdx.x < WARP_SIZE) find_upper(first, end);
            load(first, end);
            sync_block();
            if (first < steps) subtract_earlier(first);
            NO_UNROLL
            for (uint32_t k = first; k < minimum(end, steps); ++k) eliminate(k, end);
            if (threadIdx.x < PANEL_WIDTH) shared.top_positions[threadIdx.x] = positions[0];
            sync_block();
        }
        if (threadIdx.x < steps) {
            swaps_of(args, panel)[threadIdx.x] = int32_t(args.panel.start + shared.swaps[threadIdx.x] + 1);
        }
        move_rows();
    }

  private:
    const LuArgs& args;
    Shared& shared;
    const PanelView<T> panel;
    const uint32_t height, steps;
    // The first is the column of the step. The others move up as each is done, so the steps need no unrolling.
    T values[ROWS][WIDTH];
    uint32_t positions[ROWS];

    DEVICE uint32_t row(uint32_t r) const { return threadIdx.x + r * blockDim.x; }
    DEVICE bool is_open(uint32_t r, uint32_t step) const { return positions[r] >= step && positions[r] < height; }

    // Nothing uses the values of a row that is not open, so it reads the corner. A condition would cost far more
    // instructions. So would offsets of 64 bits, which no matrix with so short a panel needs.
    DEVICE T read_if_open(uint32_t r, uint32_t step, uint32_t column) const {
        const uint32_t mask = is_open(r, step) ? ~0u : 0;
        return panel.corner[(row(r) & mask) + column * (panel.stride & mask)];
    }

    DEVICE void find_upper(uint32_t first, uint32_t end) {
        const uint32_t lane = threadIdx.x, finished = minimum(first, steps);
        const uint32_t place = lane < finished ? shared.pivot_rows[lane] : 0;
        T upper[WIDTH];
        UNROLL
        for (uint32_t j = 0; j < WIDTH; ++j) {
            upper[j] = lane < finished && first + j < end ? panel.at(place, first + j) : T(0);
        }
        solve_for_upper(panel, place, finished, upper);
        UNROLL
        for (uint32_t j = 0; j < WIDTH; ++j) {
            shared.upper[lane][j] = upper[j];
            if (lane < finished && first + j < end) panel.at(place, first + j) = upper[j];
        }
    }

    DEVICE void load(uint32_t first, uint32_t end) {
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) {
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) values[r][j] = read_if_open(r, first, minimum(first + j, end - 1));
        }
    }

    DEVICE void subtract_earlier(uint32_t first) {
        constexpr uint32_t COLUMNS = 4;
        NO_UNROLL
        for (uint32_t k = 0; k < first; k += COLUMNS) {
            T lower[COLUMNS][ROWS];
            UNROLL
            for (uint32_t i = 0; i < COLUMNS * ROWS; ++i) {
                lower[i / ROWS][i % ROWS] = read_if_open(i % ROWS, first, k + i / ROWS);
            }
            UNROLL
            for (uint32_t i = 0; i < COLUMNS * WIDTH; ++i) {
                const T upper = shared.upper[k + i / WIDTH][i % WIDTH];
                UNROLL
                for (uint32_t r = 0; r < ROWS; ++r) values[r][i % WIDTH] -= lower[i / WIDTH][r] * upper;
            }
        }
    }

    DEVICE void eliminate(uint32_t k, uint32_t end) {
        Candidate<T> best = {0, height};
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) {
            best = larger(best, is_open(r, k) ? candidate(values[r][0], positions[r]) : Candidate<T>{0, height});
        }
        best = warp_best(best);
        uint32_t warp = threadIdx.x / WARP_SIZE;
        if (threadIdx.x % WARP_SIZE == 0) shared.offers[k % 2][warp] = best;
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) {
            if (positions[r] != best.row) continue;
            shared.offered_places[k % 2][warp] = row(r);
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) shared.offered_rows[k % 2][warp][j] = values[r][j];
        }
        sync_block();

        const uint32_t pivot = block_best(shared.offers[k % 2], warp).row;
        T upper[WIDTH];
        UNROLL
        for (uint32_t j = 0; j < WIDTH; ++j) upper[j] = shared.offered_rows[k % 2][warp][j];
        const Denominator<T> divisor(upper[0] == T(0) ? T(1) : upper[0]);
        const uint32_t pivot_row = shared.offered_places[k % 2][warp];
        if (k + threadIdx.x < end) panel.at(pivot_row, k + threadIdx.x) = shared.offered_rows[k % 2][warp][threadIdx.x];
        if (threadIdx.x == 0) {
            shared.pivot_rows[k] = pivot_row;
            shared.swaps[k] = pivot;
        }
        T* const column = &panel.at(threadIdx.x, k);
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) {
            positions[r] = positions[r] == pivot ? k : positions[r] == k ? pivot : positions[r];
            const T factor = divisor.divide(values[r][0]);
            if (is_open(r, k + 1)) column[r * blockDim.x] = factor;
            UNROLL
            for (uint32_t j = 1; j < WIDTH; ++j) values[r][j - 1] = values[r][j] - factor * upper[j];
        }
    }

    // Only the pivots' rows have moved, and those on top whose places they take. A warp has a strip.
    DEVICE void move_rows() {
        const uint32_t lane = threadIdx.x % WARP_SIZE, position = shared.top_positions[lane];
        const uint32_t step = blockDim.x / WARP_SIZE * WIDTH;
        const bool has_step = lane < steps;
        NO_UNROLL
        for (uint32_t first = threadIdx.x / WARP_SIZE * WIDTH; first < panel.width; first += step) {
            T rising[WIDTH], sinking[WIDTH];
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) {
                const bool exists = has_step && first + j < panel.width;
                rising[j] = exists ? panel.at(shared.pivot_rows[lane], first + j) : T(0);
                sinking[j] = exists ? panel.at(lane, first + j) : T(0);
            }
            sync_warp();
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) {
                if (!has_step || first + j >= panel.width) break;
                panel.at(lane, first + j) = rising[j];
                if (position >= steps) panel.at(position, first + j) = sinking[j];
            }
        }
    }
};

template <class T, uint32_t ROWS> DEVICE void factorise_strips(const LuArgs& args) {
    SHARED typename Strips<T, ROWS>::Shared shared;
    Strips<T, ROWS>(args, shared).run();
}

// Rows that do not exist cost as many instructions as those that do, so only a tall panel has room for all that fit.
template <class T> DEVICE void lu_panel(const LuArgs& args) {
    constexpr uint32_t MAX_ROWS = STRIP_BYTES_OF_THREAD / sizeof(T);
    if (args.panel.rows - args.panel.start <= STRIP_ROWS * blockDim.x) factorise_strips<T, STRIP_ROWS>(args);
    else if constexpr (MAX_ROWS > STRIP_ROWS) factorise_strips<T, MAX_ROWS>(args);
}

// For a panel whose strips do not fit the registers. It works in Crout's order, in which step k finishes column k of L
// and row k of U, and writes nothing else: the earlier columns are only read, which the cache serves.
template <class T> DEVICE void tall_lu_panel(const LuArgs& args) {
    const PanelView<T> panel(args.panel);
    const uint32_t thread = threadIdx.x;
    const uint32_t height = panel.height;

    SHARED T upper[PANEL_WIDTH][PANEL_WIDTH];
    SHARED T pivot_row[PANEL_WIDTH];
    // What column k has in row k, before that is swapped with the pivot's.
    SHARED T displaced;
    SHARED Candidate<T> offers[TALL_PANEL_THREADS / WARP_SIZE];

    for (uint32_t k = 0; k < minimum(panel.width, height); ++k) {
        Candidate<T> best = {0, height};
        for (uint32_t row = k + thread; row < height; row += blockDim.x) {
            T value = panel.at(row, k);
            for (uint32_t first = 0; first < k; first += LOADS_IN_FLIGHT) {
                T lower[LOADS_IN_FLIGHT];
                UNROLL
                for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) lower[i] = panel.at(row, minimum(first + i, k));
                UNROLL
                for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
                    if (first + i < k) value -= lower[i] * upper[first + i][k];
                }
            }
            panel.at(row, k) = value;
            if (row == k) displaced = value;
            best = larger(best, candidate(value, row));
        }
        best = warp_best(best);
        uint32_t warp = thread / WARP_SIZE;
        if (thread % WARP_SIZE == 0) offers[warp] = best;
        sync_block();
        const Candidate<T> pivot = block_best(offers, warp);
        const T divisor = panel.at(pivot.row, k);
        sync_block();

        for (uint32_t row = k + thread; row < height; row += blockDim.x) {
            const T value = row == pivot.row ? displaced : panel.at(row, k);
            panel.at(row, k) = row == k ? divisor : divisor == T(0) ? value : value / divisor;
        }
        if (thread < WARP_SIZE) {
            const bool swaps = thread < panel.width && thread != k;
            T value = T(0);
            if (swaps) {
                value = panel.at(pivot.row, thread);
                panel.at(pivot.row, thread) = panel.at(k, thread);
            }
            pivot_row[thread] = value;
            sync_warp();
            if (swaps && thread > k) {
                for (uint32_t i = 0; i < k; ++i) value -= pivot_row[i] * upper[i][thread];
                upper[k][thread] = value;
            }
            if (swaps) panel.at(k, thread) = value;
            if (thread == k) swaps_of(args, panel)[k] = int32_t(args.panel.start + pivot.row + 1);
        }
        sync_block();
    }
}

// A warp has one column outside the panel, and makes all of the panel's swaps in it at once. To the right of the panel,
// it also solves for the column's part of U.
template <class T> DEVICE void lu_swap_and_solve(const LuArgs& args) {
    const PanelView<T> panel(args.panel);
    const uint32_t lane = threadIdx.x % WARP_SIZE;
    const uint32_t steps = minimum(panel.width, panel.height);
    int64_t column = int64_t(panel.block) * (THREADS / WARP_SIZE) + threadIdx.x / WARP_SIZE - args.panel.start;
    if (column >= 0) column += panel.width;
    if (args.panel.start + column >= args.panel.columns) return;

    // Only two rows for each step can change: its own, and its pivot's. Undoing the swaps finds what ends up in each.
    const bool has_step = lane < steps;
    const uint32_t pivot = has_step ? uint32_t(swaps_of(args, panel)[lane] - 1 - args.panel.start) : 0;
    uint32_t sources[2] = {lane, pivot};
    for (uint32_t k = steps; k-- > 0;) {
        const uint32_t other = shuffle_from(pivot, k);
        UNROLL
        for (uint32_t& source : sources) source = source == k ? other : source == other ? k : source;
    }
    T value[1] = {has_step ? panel.at(sources[0], column) : T(0)};
    const T moved_down = has_step ? panel.at(sources[1], column) : T(0);
    sync_warp();
    if (has_step && pivot >= steps) panel.at(pivot, column) = moved_down;

    if (column >= 0) solve_for_upper(panel, lane, steps, value);
    if (has_step) panel.at(lane, column) = value[0];
}

}  // namespace

COOPERATIVE_KERNEL(lu_panel_f32, LuArgs, STRIP_THREADS, 1) { lu_panel<float>(args); }
COOPERATIVE_KERNEL(lu_panel_f64, LuArgs, STRIP_THREADS, 1) { lu_panel<double>(args); }
COOPERATIVE_KERNEL(tall_lu_panel_f32, LuArgs, TALL_PANEL_THREADS, 1) { tall_lu_panel<float>(args); }
COOPERATIVE_KERNEL(tall_lu_panel_f64, LuArgs, TALL_PANEL_THREADS, 1) { tall_lu_panel<double>(args); }
COOPERATIVE_KERNEL(lu_swap_and_solve_f32, LuArgs, THREADS, 1) { lu_swap_and_solve<float>(args); }
COOPERATIVE_KERNEL(lu_swap_and_solve_f64, LuArgs, THREADS, 1) { lu_swap_and_solve<double>(args); }

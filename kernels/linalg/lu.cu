// One panel of an LU factorisation with partial pivoting, and what it does to the columns beside it.
#include "linalg/panel.cuh"

namespace {

template <class T> struct Candidate {
    // NaN counts as infinite, so that it is chosen and spreads. A thread with no row offers -1.
    T size;
    T value;
    uint32_t row;
};

// The first of equals wins, as in LAPACK.
template <class T> DEVICE Candidate<T> larger(Candidate<T> one, Candidate<T> other) {
    return other.size > one.size || (other.size == one.size && other.row < one.row) ? other : one;
}

// Gives every thread the block's best. It is also a barrier, but another must come before the next call.
template <class T> DEVICE Candidate<T> choose_pivot(Candidate<T> own) {
    SHARED Candidate<T> of_warps[LU_THREADS / WARP_SIZE];
    const auto combine = [](Candidate<T> one, Candidate<T> other) { return larger(one, other); };
    const uint32_t lane = threadIdx.x % WARP_SIZE;
    own = warp_reduce(own, combine);
    if (lane == 0) of_warps[threadIdx.x / WARP_SIZE] = own;
    sync_block();
    return warp_reduce(lane < blockDim.x / WARP_SIZE ? of_warps[lane] : own, combine);
}

template <class T> DEVICE int32_t* swaps_of(const LuArgs& args, const PanelView<T>& panel) {
    return pointer<int32_t>(args.swaps, panel.diagonal_offset);
}

// One block has the whole panel. It works in Crout's order, in which step k finishes column k of L and row k of U, and
// writes nothing else: the earlier columns are only read, which the cache serves.
template <class T> DEVICE void lu_panel(const LuArgs& args) {
    constexpr uint32_t LOADS_IN_FLIGHT = 8;
    const PanelView<T> panel(args.panel);
    const uint32_t thread = threadIdx.x;
    const uint32_t height = uint32_t(panel.height);

    SHARED T upper[PANEL_WIDTH][PANEL_WIDTH];
    SHARED T pivot_row[PANEL_WIDTH];
    // What column k has in row k, before that is swapped with the pivot's.
    SHARED T displaced;

    for (uint32_t k = 0; k < minimum(panel.width, height); ++k) {
        Candidate<T> best = {T(-1), T(0), k};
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
            best = larger(best, {isnan(value) ? highest<T>() : fabs(value), value, row});
        }
        const Candidate<T> pivot = choose_pivot(best);

        for (uint32_t row = k + thread; row < height; row += blockDim.x) {
            const T value = row == pivot.row ? displaced : panel.at(row, k);
            panel.at(row, k) = row == k ? pivot.value : pivot.value == T(0) ? value : value / pivot.value;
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
    const uint32_t steps = uint32_t(minimum<int64_t>(panel.width, panel.height));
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
    T value = has_step ? panel.at(sources[0], column) : T(0);
    const T moved_down = has_step ? panel.at(sources[1], column) : T(0);
    sync_warp();
    if (has_step && pivot >= steps) panel.at(pivot, column) = moved_down;

    for (uint32_t k = 0; column >= 0 && k + 1 < steps; ++k) {
        const T lower = has_step ? panel.at(lane, k) : T(0);
        const T solved = shuffle_from(value, k);
        if (lane > k) value -= lower * solved;
    }
    if (has_step) panel.at(lane, column) = value;
}

}  // namespace

COOPERATIVE_KERNEL(lu_panel_f32, LuArgs, LU_THREADS, 1) { lu_panel<float>(args); }
COOPERATIVE_KERNEL(lu_panel_f64, LuArgs, LU_THREADS, 1) { lu_panel<double>(args); }
COOPERATIVE_KERNEL(lu_swap_and_solve_f32, LuArgs, THREADS, 1) { lu_swap_and_solve<float>(args); }
COOPERATIVE_KERNEL(lu_swap_and_solve_f64, LuArgs, THREADS, 1) { lu_swap_and_solve<double>(args); }

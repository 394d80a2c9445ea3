// One panel of a QR factorisation by Householder's reflections. One block has the panel. All its threads make each
// reflection, and each column then has the same number of warps to apply it.
#include "linalg/panel.cuh"

namespace {

// Calls `use(row, read(row))` for every `step`th row from `first` on. Several reads are in flight at a time.
template <class Read, class Use> DEVICE void for_rows(int64_t first, int64_t end, uint32_t step, Read read, Use use) {
    constexpr uint32_t LOADS_IN_FLIGHT = 4;
    NO_UNROLL
    for (; first < end; first += LOADS_IN_FLIGHT * step) {
        decltype(read(first)) values[LOADS_IN_FLIGHT];
        UNROLL
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
            values[i] = read(first + i * step < end ? first + i * step : first);
        }
        UNROLL
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
            if (first + i * step < end) use(first + i * step, values[i]);
        }
    }
}

// Combines over the block, with one barrier. `totals` must not be written again before another.
template <class T, class Combine> DEVICE T combine_all(T value, T* totals, Combine combine) {
    const uint32_t lane = threadIdx.x % WARP_SIZE;
    value = warp_reduce(value, combine);
    if (lane == 0) totals[threadIdx.x / WARP_SIZE] = value;
    sync_block();
    return warp_reduce(lane < blockDim.x / WARP_SIZE ? totals[lane] : T(0), combine);
}

template <class T> struct Totals {
    T largest[QR_THREADS / WARP_SIZE], squares[QR_THREADS / WARP_SIZE], products[QR_THREADS / WARP_SIZE];
};

// Replaces column k below the diagonal with the v of the reflection 1 - tau v v' that clears it, and returns tau. The
// signs are LAPACK's. Everything is divided by the largest magnitude first, so that no square overflows or vanishes.
template <class T> DEVICE T make_reflection(const PanelView<T>& panel, uint32_t k, Totals<T>& totals) {
    const auto below = [&](auto use) {
        for_rows(k + 1 + threadIdx.x, panel.height, blockDim.x, [&](int64_t row) { return panel.at(row, k); }, use);
    };
    const T head = panel.at(k, k);
    T largest = T(0), squares = T(0);
    below([&](int64_t, T value) { largest = maximum(largest, fabs(value)); });
    largest = combine_all(largest, totals.largest, [](T x, T y) { return maximum(x, y); });
    if (largest == T(0)) return T(0);

    const T scale = maximum(largest, fabs(head)), first = head / scale;
    below([&](int64_t, T value) { squares += square(value / scale); });
    squares = combine_all(squares, totals.squares, [](T x, T y) { return x + y; });
    const T norm = copysign(sqrt(first * first + squares), first), lead = first + norm;
    below([&](int64_t row, T value) { panel.at(row, k) = value / scale / lead; });
    if (threadIdx.x == 0) panel.at(k, k) = -norm * scale;
    return lead / norm;
}

template <class T> DEVICE void reflect(const PanelView<T>& panel, uint32_t k, T tau, Totals<T>& totals) {
    struct Pair {
        T v, value;
    };
    const uint32_t threads = blockDim.x / panel.width, column = threadIdx.x / threads;
    const auto rows = [&](auto use) {
        const auto read = [&](int64_t row) { return Pair{row == k ? T(1) : panel.at(row, k), panel.at(row, column)}; };
        for_rows(k + threadIdx.x % threads, panel.height, threads, read, use);
    };
    if (column > k) {
        T along = T(0);
        rows([&](int64_t, Pair pair) { along += pair.v * pair.value; });
        along = warp_reduce(along, [](T x, T y) { return x + y; });
        if (threadIdx.x % WARP_SIZE == 0) totals.products[threadIdx.x / WARP_SIZE] = along;
    }
    sync_block();
    if (column <= k) return;
    const uint32_t warps = threads / WARP_SIZE;
    T along = T(0);
    for (uint32_t warp = 0; warp < warps; ++warp) along += totals.products[column * warps + warp];
    along *= tau;
    rows([&](int64_t row, Pair pair) { panel.at(row, column) = pair.value - along * pair.v; });
}

template <class T> DEVICE void qr_panel(const QrArgs& args) {
    const PanelView<T> panel(args.panel);
    SHARED Totals<T> totals;
    NO_UNROLL
    for (uint32_t k = 0; k < minimum<int64_t>(panel.width, panel.height); ++k) {
        const T tau = make_reflection(panel, k, totals);
        if (threadIdx.x == 0) *pointer<T>(args.taus, panel.diagonal_offset + k) = tau;
        sync_block();
        if (tau != T(0)) reflect(panel, k, tau, totals);
        sync_block();
    }
}

}  // namespace

COOPERATIVE_KERNEL(qr_panel_f32, QrArgs, QR_THREADS, 1) { qr_panel<float>(args); }
COOPERATIVE_KERNEL(qr_panel_f64, QrArgs, QR_THREADS, 1) { qr_panel<double>(args); }

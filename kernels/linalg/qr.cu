// One panel of a QR factorisation by Householder's reflections, `1 - tau v v'`. One block has the panel.
#include "linalg/panel.cuh"

namespace {

// Combines over the block, with one barrier. `totals` must not be written again before another.
template <class T, class Combine> DEVICE T combine_all(T value, T* totals, Combine combine) {
    const uint32_t lane = threadIdx.x % WARP_SIZE;
    value = warp_reduce(value, combine);
    if (lane == 0) totals[threadIdx.x / WARP_SIZE] = value;
    sync_block();
    return warp_reduce(lane < blockDim.x / WARP_SIZE ? totals[lane] : T(0), combine);
}

// Takes the panel in strips. A strip stays in the threads' registers while it goes through the earlier reflections and
// makes its own, and a thread reads no row of the matrix but those that it wrote.
template <class T> class Strips {
    static constexpr uint32_t WIDTH = STRIP_WIDTH, ROWS = STRIP_BYTES_OF_THREAD / sizeof(T);
    static constexpr uint32_t WARPS = STRIP_THREADS / WARP_SIZE;
    // A sum of squares above this has lost nothing that matters to underflow.
    static constexpr T MIN_SQUARES = T(sizeof(T) == 4 ? 1e-25 : 1e-250);

  public:
    struct Shared {
        T taus[PANEL_WIDTH], head, squares[WARPS];
        // Reflections alternate between two sets, which saves a barrier.
        T products[2][WARPS][WIDTH];
    };

    DEVICE Strips(const QrArgs& of, Shared& memory)
        : args(of), shared(memory), panel(of.panel), height(panel.height) {}

    DEVICE void run() {
        const uint32_t steps = minimum(panel.width, height);
        NO_UNROLL
        for (uint32_t first = 0; first < panel.width; first += WIDTH) {
            const uint32_t end = minimum(first + WIDTH, panel.width);
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) {
                UNROLL
                for (uint32_t r = 0; r < ROWS; ++r) {
                    values[j][r] = row(r) < height && first + j < end ? panel.at(row(r), first + j) : T(0);
                }
            }
            reflect_by_earlier(minimum(first, steps));
            NO_UNROLL
            for (uint32_t k = first; k < end; ++k) {
                T v[ROWS];
                const T tau = k < steps ? make_reflection(k, v) : T(0);
                retire_column(k);
                if (tau != T(0) && k + 1 < end) reflect(v, tau);
            }
            sync_block();
        }
        if (threadIdx.x < steps) *pointer<T>(args.taus, panel.diagonal_offset + threadIdx.x) = shared.taus[threadIdx.x];
    }

  private:
    const QrArgs& args;
    Shared& shared;
    const PanelView<T> panel;
    const uint32_t height;
    uint32_t set = 0;
    // The first is the column of the step. The others move up as each is done, so the steps need no unrolling.
    T values[WIDTH][ROWS];

    DEVICE uint32_t row(uint32_t r) const { return threadIdx.x + r * blockDim.x; }

    DEVICE void read_reflection(uint32_t k, T (&v)[ROWS]) const {
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) v[r] = row(r) > k && row(r) < height ? panel.at(row(r), k) : T(row(r) == k);
    }

    // Each is read while the one before it is applied.
    DEVICE void reflect_by_earlier(uint32_t count) {
        T v[ROWS], next[ROWS];
        if (count > 0) read_reflection(0, next);
        NO_UNROLL
        for (uint32_t k = 0; k < count; ++k) {
            UNROLL
            for (uint32_t r = 0; r < ROWS; ++r) v[r] = next[r];
            if (k + 1 < count) read_reflection(k + 1, next);
            if (shared.taus[k] != T(0)) reflect(v, shared.taus[k]);
        }
    }

    // Gives the first column LAPACK's form, and returns tau.
    DEVICE T make_reflection(uint32_t k, T (&v)[ROWS]) {
        const auto sum_of_squares = [&] {
            T sum = T(0);
            UNROLL
            for (const T value : v) sum += square(value);
            return combine_all(sum, shared.squares, [](T x, T y) { return x + y; });
        };
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) v[r] = row(r) > k && row(r) < height ? values[0][r] : T(0);
        if (threadIdx.x == k) {
            shared.head = values[0][0];
            shared.taus[k] = T(0);
        }
        T squares = sum_of_squares(), head = shared.head, scale = T(1);
        if (!(squares > MIN_SQUARES && isfinite(squares + head * head))) {
            T largest = T(0);
            UNROLL
            for (const T value : v) largest = maximum(largest, fabs(value));
            largest = block_reduce(largest, [](T x, T y) { return maximum(x, y); });
            if (largest == T(0)) return T(0);
            scale = maximum(largest, fabs(head));
            head /= scale;
            UNROLL
            for (T& value : v) value /= scale;
            squares = sum_of_squares();
        }

        const T norm = copysign(sqrt(head * head + squares), head), lead = head + norm;
        const T tau = lead / norm, factor = T(1) / lead;
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) {
            if (row(r) > k) values[0][r] = v[r] *= factor;
        }
        if (threadIdx.x == k) {
            v[0] = T(1);
            values[0][0] = -norm * scale;
            shared.taus[k] = tau;
        }
        return tau;
    }

    DEVICE void retire_column(uint32_t k) {
        UNROLL
        for (uint32_t r = 0; r < ROWS; ++r) {
            if (row(r) < height) panel.at(row(r), k) = values[0][r];
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) values[j][r] = j + 1 < WIDTH ? values[j + 1][r] : T(0);
        }
    }

    // Lane i gets the block's sum for column `i % WIDTH`. In each exchange a lane gives away half of its columns.
    DEVICE T sum_over_block(T (&sums)[WIDTH]) {
        const uint32_t lane = threadIdx.x % WARP_SIZE;
        UNROLL
        for (uint32_t count = WIDTH / 2; count > 0; count /= 2) {
            UNROLL
            for (uint32_t j = 0; j < WIDTH / 2; ++j) {
                if (j >= count) break;
                const T low = sums[j], high = sums[j + count];
                sums[j] = (lane & count ? high : low) + shuffle_xor(lane & count ? low : high, count);
            }
        }
        UNROLL
        for (uint32_t mask = WIDTH; mask < WARP_SIZE; mask *= 2) sums[0] += shuffle_xor(sums[0], mask);
        set ^= 1;
        if (lane < WIDTH) shared.products[set][threadIdx.x / WARP_SIZE][lane] = sums[0];
        sync_block();
        T totals[2] = {};
        UNROLL
        for (uint32_t warp = 0; warp < WARPS; ++warp) {
            if (warp < blockDim.x / WARP_SIZE) totals[warp % 2] += shared.products[set][warp][lane % WIDTH];
        }
        return totals[0] + totals[1];
    }

    DEVICE void reflect(const T (&v)[ROWS], T tau) {
        T sums[WIDTH] = {};
        UNROLL
        for (uint32_t i = 0; i < ROWS * WIDTH; ++i) sums[i % WIDTH] += v[i / WIDTH] * values[i % WIDTH][i / WIDTH];
        const T total = tau * sum_over_block(sums);
        UNROLL
        for (uint32_t j = 0; j < WIDTH; ++j) {
            const T along = shuffle_from(total, j);
            UNROLL
            for (uint32_t r = 0; r < ROWS; ++r) values[j][r] -= along * v[r];
        }
    }
};

template <class T> DEVICE void qr_panel(const QrArgs& args) {
    SHARED typename Strips<T>::Shared shared;
    Strips<T>(args, shared).run();
}

// Calls `use(row, read(row))` for every `step`th row from `first` on. Several reads are in flight at a time.
template <class Read, class Use> DEVICE void for_rows(uint32_t first, uint32_t end, uint32_t step, Read read, Use use) {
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

template <class T> struct Totals {
    static constexpr uint32_t WARPS = TALL_PANEL_THREADS / WARP_SIZE;
    T largest[WARPS], squares[WARPS], products[WARPS];
};

// Replaces column k below the diagonal with the v of the reflection 1 - tau v v' that clears it, and returns tau. The
// signs are LAPACK's. Everything is divided by the largest magnitude first, so that no square overflows or vanishes.
template <class T> DEVICE T make_reflection(const PanelView<T>& panel, uint32_t k, Totals<T>& totals) {
    const auto below = [&](auto use) {
        for_rows(k + 1 + threadIdx.x, panel.height, blockDim.x, [&](uint32_t row) { return panel.at(row, k); }, use);
    };
    const T head = panel.at(k, k);
    T largest = T(0), squares = T(0);
    below([&](uint32_t, T value) { largest = maximum(largest, fabs(value)); });
    largest = combine_all(largest, totals.largest, [](T x, T y) { return maximum(x, y); });
    if (largest == T(0)) return T(0);

    const T scale = maximum(largest, fabs(head)), first = head / scale;
    below([&](uint32_t, T value) { squares += square(value / scale); });
    squares = combine_all(squares, totals.squares, [](T x, T y) { return x + y; });
    const T norm = copysign(sqrt(first * first + squares), first), lead = first + norm;
    below([&](uint32_t row, T value) { panel.at(row, k) = value / scale / lead; });
    if (threadIdx.x == 0) panel.at(k, k) = -norm * scale;
    return lead / norm;
}

template <class T> DEVICE void reflect(const PanelView<T>& panel, uint32_t k, T tau, Totals<T>& totals) {
    struct Pair {
        T v, value;
    };
    const uint32_t threads = blockDim.x / panel.width, column = threadIdx.x / threads;
    const auto rows = [&](auto use) {
        const auto read = [&](uint32_t row) { return Pair{row == k ? T(1) : panel.at(row, k), panel.at(row, column)}; };
        for_rows(k + threadIdx.x % threads, panel.height, threads, read, use);
    };
    if (column > k) {
        T along = T(0);
        rows([&](uint32_t, Pair pair) { along += pair.v * pair.value; });
        along = warp_reduce(along, [](T x, T y) { return x + y; });
        if (threadIdx.x % WARP_SIZE == 0) totals.products[threadIdx.x / WARP_SIZE] = along;
    }
    sync_block();
    if (column <= k) return;
    const uint32_t warps = threads / WARP_SIZE;
    T along = T(0);
    for (uint32_t warp = 0; warp < warps; ++warp) along += totals.products[column * warps + warp];
    along *= tau;
    rows([&](uint32_t row, Pair pair) { panel.at(row, column) = pair.value - along * pair.v; });
}

// For a panel whose strips do not fit the registers. All the threads make each reflection, and each column then has the
// same number of warps to apply it.
template <class T> DEVICE void tall_qr_panel(const QrArgs& args) {
    const PanelView<T> panel(args.panel);
    SHARED Totals<T> totals;
    NO_UNROLL
    for (uint32_t k = 0; k < minimum(panel.width, panel.height); ++k) {
        const T tau = make_reflection(panel, k, totals);
        if (threadIdx.x == 0) *pointer<T>(args.taus, panel.diagonal_offset + k) = tau;
        sync_block();
        if (tau != T(0)) reflect(panel, k, tau, totals);
        sync_block();
    }
}

}  // namespace

COOPERATIVE_KERNEL(qr_panel_f32, QrArgs, STRIP_THREADS, 1) { qr_panel<float>(args); }
COOPERATIVE_KERNEL(qr_panel_f64, QrArgs, STRIP_THREADS, 1) { qr_panel<double>(args); }
COOPERATIVE_KERNEL(tall_qr_panel_f32, QrArgs, TALL_PANEL_THREADS, 1) { tall_qr_panel<float>(args); }
COOPERATIVE_KERNEL(tall_qr_panel_f64, QrArgs, TALL_PANEL_THREADS, 1) { tall_qr_panel<double>(args); }

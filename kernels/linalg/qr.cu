// One panel of a QR factorisation by Householder's reflections. One block has the panel, and each warp a column of it.
#include "linalg/panel.cuh"

namespace {

template <class T> DEVICE T warp_sum(T value) {
    return warp_reduce(value, [](T x, T y) { return x + y; });
}

// Replaces column k below the diagonal with the v of the reflection 1 - tau v v' that clears it, and returns tau. The
// signs are LAPACK's. Everything is divided by the largest magnitude first, so that no square overflows or vanishes.
template <class T> DEVICE T make_reflection(const PanelView<T>& panel, uint32_t k, uint32_t lane) {
    const T head = panel.at(k, k);
    T largest = T(0);
    for (int64_t row = k + 1 + lane; row < panel.height; row += WARP_SIZE) {
        largest = maximum(largest, fabs(panel.at(row, k)));
    }
    largest = warp_reduce(largest, [](T x, T y) { return maximum(x, y); });
    if (largest == T(0)) return T(0);

    const T scale = maximum(largest, fabs(head));
    T squares = T(0);
    for (int64_t row = k + 1 + lane; row < panel.height; row += WARP_SIZE) {
        const T value = panel.at(row, k) / scale;
        squares += value * value;
    }
    const T first = head / scale;
    const T norm = copysign(sqrt(first * first + warp_sum(squares)), first);
    const T lead = first + norm;
    for (int64_t row = k + 1 + lane; row < panel.height; row += WARP_SIZE) {
        panel.at(row, k) = panel.at(row, k) / scale / lead;
    }
    if (lane == 0) panel.at(k, k) = -norm * scale;
    return lead / norm;
}

template <class T> DEVICE void reflect(const PanelView<T>& panel, uint32_t k, T tau, uint32_t column, uint32_t lane) {
    const auto v = [&](int64_t row) { return row == k ? T(1) : panel.at(row, k); };
    T along = T(0);
    for (int64_t row = k + lane; row < panel.height; row += WARP_SIZE) along += v(row) * panel.at(row, column);
    along = tau * warp_sum(along);
    for (int64_t row = k + lane; row < panel.height; row += WARP_SIZE) panel.at(row, column) -= along * v(row);
}

template <class T> DEVICE void qr_panel(const QrArgs& args) {
    const PanelView<T> panel(args.panel);
    const uint32_t column = threadIdx.x / WARP_SIZE, lane = threadIdx.x % WARP_SIZE;
    SHARED T taus[PANEL_WIDTH];
    for (uint32_t k = 0; k < minimum<int64_t>(panel.width, panel.height); ++k) {
        if (column == k) {
            const T tau = make_reflection(panel, k, lane);
            if (lane == 0) taus[k] = *pointer<T>(args.taus, panel.diagonal_offset + k) = tau;
        }
        sync_block();
        if (column > k && taus[k] != T(0)) reflect(panel, k, taus[k], column, lane);
        // The warp that has the next column goes straight on, but its lanes then take other rows.
        sync_warp();
    }
}

}  // namespace

COOPERATIVE_KERNEL(qr_panel_f32, QrArgs, PANEL_WIDTH * WARP_SIZE, 1) { qr_panel<float>(args); }
COOPERATIVE_KERNEL(qr_panel_f64, QrArgs, PANEL_WIDTH * WARP_SIZE, 1) { qr_panel<double>(args); }

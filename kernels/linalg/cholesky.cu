// One panel of a Cholesky factorisation, with a row of it in each thread's registers.
//
// The first warp of every block factorises the same square on the diagonal, so no block waits for another. The other
// warps have the block's share of the rows below.
#include "linalg/panel.cuh"

template <class T> static DEVICE void cholesky_panel(const CholeskyArgs& args) {
    const PanelView<T> panel(args.panel);
    const uint32_t thread = threadIdx.x;
    const bool is_in_square = thread < PANEL_WIDTH;
    const uint32_t row = is_in_square ? thread : thread + panel.block * (blockDim.x - PANEL_WIDTH);
    const auto is_stored = [&](uint32_t column) { return row < panel.height && column <= row && column < panel.width; };

    T values[PANEL_WIDTH];
    UNROLL
    for (uint32_t k = 0; k < PANEL_WIDTH; ++k) values[k] = is_stored(k) ? panel.at(row, k) : T(0);

    SHARED T root;
    SHARED T column[PANEL_WIDTH];
    uint32_t failure = 0;
    UNROLL
    for (uint32_t k = 0; k < PANEL_WIDTH; ++k) {
        if (k >= panel.width) break;
        if (thread == k) root = sqrt(values[k]);
        sync_block();
        if (failure == 0 && !(root > T(0))) failure = k + 1;
        values[k] = thread == k ? root : values[k] / root;
        if (is_in_square) column[thread] = values[k];
        sync_block();
        UNROLL
        for (uint32_t j = k + 1; j < PANEL_WIDTH; ++j) values[j] -= values[k] * column[j];
    }

    if (is_in_square && panel.block > 0) return;
    T* const factor = pointer<T>(args.factors, panel.offset + row);
    UNROLL
    for (uint32_t k = 0; k < PANEL_WIDTH; ++k) {
        if (is_stored(k)) factor[int64_t(k) * panel.stride] = values[k];
    }
    int32_t& reported = *pointer<int32_t>(args.failures, panel.matrix);
    if (thread == 0 && failure > 0 && reported == 0) reported = int32_t(args.panel.start + failure);
}

COOPERATIVE_KERNEL(cholesky_panel_f32, CholeskyArgs, THREADS, 1) { cholesky_panel<float>(args); }
COOPERATIVE_KERNEL(cholesky_panel_f64, CholeskyArgs, THREADS, 1) { cholesky_panel<double>(args); }

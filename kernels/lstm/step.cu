// One time step of an LSTM: fused with its recurrent product, or the cells alone after a GEMM.
#include "lstm/cell.cuh"
#include "lstm/products.cuh"

namespace {

constexpr uint32_t GATES = 4, TILE_CELLS = LSTM_TILE * LSTM_TILE;
static_assert(GATES * TILE_CELLS == THREADS, "a thread for each gate of each cell");

template <template <class> class Cell, class T> DEVICE void fused_step(const typename Cell<T>::Args& args) {
    const LstmStep& step = args.step;
    const uint32_t unit_tiles = (step.units + LSTM_TILE - 1) / LSTM_TILE;
    const uint32_t top = blockIdx.x / unit_tiles * LSTM_TILE, left = blockIdx.x % unit_tiles * LSTM_TILE;
    const uint32_t gate = threadIdx.x / TILE_CELLS, place = threadIdx.x % TILE_CELLS;
    const uint32_t example = top + place / LSTM_TILE, unit = left + place % LSTM_TILE;

    const bool has_cell = gate == 0 && example < step.batch && unit < step.units;
    Cell<T> cell;
    if (has_cell) cell.load(args, example, unit);

    SHARED T products[THREADS];
    const uint32_t warp_top = top + place / WARP_SIZE * WARP_EXAMPLES;
    products[threadIdx.x] = args.products.is_packed
                                ? warp_products<T, VEC_SIZE>(args.products, step, gate, warp_top, left)
                                : warp_products<T, 1>(args.products, step, gate, warp_top, left);
    sync_block();
    if (has_cell) cell.finish(args, read_gates(products + place, step.rule.order, TILE_CELLS));
}

template <template <class> class Cell, class T> DEVICE void cells_alone(const typename Cell<T>::Args& args) {
    const uint32_t number = thread_number();
    const uint32_t example = number / args.step.units;
    if (example >= args.step.batch) return;
    Cell<T> cell;
    cell.load(args, example, number % args.step.units);
    cell.finish(args, {});
}

}  // namespace

COOPERATIVE_KERNEL(lstm_forward_f32, LstmForwardArgs, THREADS, 1) { fused_step<ForwardCell, float>(args); }
COOPERATIVE_KERNEL(lstm_forward_f64, LstmForwardArgs, THREADS, 1) { fused_step<ForwardCell, double>(args); }
COOPERATIVE_KERNEL(lstm_backward_f32, LstmBackwardArgs, THREADS, 1) { fused_step<BackwardCell, float>(args); }
COOPERATIVE_KERNEL(lstm_backward_f64, LstmBackwardArgs, THREADS, 1) { fused_step<BackwardCell, double>(args); }

KERNEL(lstm_forward_cells_f32, LstmForwardArgs, THREADS) { cells_alone<ForwardCell, float>(args); }
KERNEL(lstm_forward_cells_f64, LstmForwardArgs, THREADS) { cells_alone<ForwardCell, double>(args); }
KERNEL(lstm_backward_cells_f32, LstmBackwardArgs, THREADS) { cells_alone<BackwardCell, float>(args); }
KERNEL(lstm_backward_cells_f64, LstmBackwardArgs, THREADS) { cells_alone<BackwardCell, double>(args); }

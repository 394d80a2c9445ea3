// The time steps of an LSTM: fused with their recurrent products, or the cells of one alone after a GEMM.
#include "lstm/cell.cuh"
#include "lstm/chain.cuh"
#include "lstm/products.cuh"

namespace {

constexpr uint32_t GATES = 4, TILE_CELLS = LSTM_TILE * LSTM_TILE;
static_assert(GATES * TILE_CELLS == THREADS, "a thread for each gate of each cell");

DEVICE uint32_t tiles_over(uint32_t size) { return (size + LSTM_TILE - 1) / LSTM_TILE; }

// A thread's part in a tile: one gate's product for one cell, and for the first gate's threads the cell itself.
struct TilePlace {
    uint32_t gate, place, top, left, example, unit;
    bool has_cell;

    DEVICE TilePlace(const LstmStep& step, uint32_t tile) {
        gate = threadIdx.x / TILE_CELLS;
        place = threadIdx.x % TILE_CELLS;
        top = tile / tiles_over(step.units) * LSTM_TILE;
        left = tile % tiles_over(step.units) * LSTM_TILE;
        example = top + place / LSTM_TILE;
        unit = left + place % LSTM_TILE;
        has_cell = gate == 0 && example < step.batch && unit < step.units;
    }

    template <class T, class Await>
    DEVICE T product(const GateProducts& products, const LstmStep& step, int64_t first_row, Await await_rows) const {
        const uint32_t warp_top = top + place / WARP_SIZE * WARP_EXAMPLES;
        return products.is_packed
                   ? WarpProducts<T, VEC_SIZE>{products, step, gate, warp_top, left}.run(first_row, await_rows)
                   : WarpProducts<T, 1>{products, step, gate, warp_top, left}.run(first_row, await_rows);
    }

    // Hands each thread's product to its cell's thread.
    template <class T> DEVICE PerGate<T> gather(T product, const GateOrder& order) const {
        SHARED T products[THREADS];
        products[threadIdx.x] = product;
        sync_block();
        return read_gates(products + place, order, TILE_CELLS);
    }
};

template <template <class> class Cell, class T> DEVICE void chained_steps(const typename Cell<T>::Args& args) {
    const LstmStep& step = args.step;
    const ChainLink link(args.chain, tiles_over(step.batch), tiles_over(step.units));
    const TilePlace own(step, link.tile);
    const int64_t first_row = link.step * args.chain.rows_per_step;
    Cell<T> cell;
    const T product = own.product<T>(args.products, step, first_row, [&] {
        link.await_previous_step();
        if (own.has_cell) cell.load(args, first_row, own.example, own.unit);
    });
    const PerGate<T> products = own.gather(product, step.rule.order);
    if (own.has_cell) cell.finish(args, products);
    link.finish();
}

template <class T> DEVICE void single_step(const LstmSingleArgs& args) {
    const LstmForwardArgs& forward = args.forward;
    const TilePlace own(forward.step, blockIdx.x);
    ForwardCell<T> cell;
    if (own.has_cell) cell.load(forward, 0, own.example, own.unit);
    T product = 0;
    NO_UNROLL
    for (uint32_t term = 0; term < 2; ++term) {
        product += own.product<T>(term == 0 ? args.input_products : forward.products, forward.step, 0, [] {});
    }
    const PerGate<T> products = own.gather(product, forward.step.rule.order);
    if (!own.has_cell) return;
    cell.finish(forward, products);
    *pointer<T>(args.sequence, cell.in.at) = *pointer<T>(forward.hidden, cell.in.at);
}

template <template <class> class Cell, class T> DEVICE void cells_alone(const typename Cell<T>::Args& args) {
    const uint32_t number = thread_number();
    const uint32_t example = number / args.step.units;
    if (example >= args.step.batch) return;
    Cell<T> cell;
    cell.load(args, 0, example, number % args.step.units);
    cell.finish(args, {});
}

}  // namespace

COOPERATIVE_KERNEL(lstm_forward_f32, LstmForwardArgs, THREADS, 1) { chained_steps<ForwardCell, float>(args); }
COOPERATIVE_KERNEL(lstm_forward_f64, LstmForwardArgs, THREADS, 1) { chained_steps<ForwardCell, double>(args); }
COOPERATIVE_KERNEL(lstm_backward_f32, LstmBackwardArgs, THREADS, 1) { chained_steps<BackwardCell, float>(args); }
COOPERATIVE_KERNEL(lstm_backward_f64, LstmBackwardArgs, THREADS, 1) { chained_steps<BackwardCell, double>(args); }

// For a step with more tiles than the GPU has multiprocessors. Two blocks fit on one, at the price of a few spills.
COOPERATIVE_KERNEL(lstm_forward_paired, LstmForwardArgs, THREADS, 2) { chained_steps<ForwardCell, float>(args); }
COOPERATIVE_KERNEL(lstm_backward_paired, LstmBackwardArgs, THREADS, 2) { chained_steps<BackwardCell, float>(args); }

COOPERATIVE_KERNEL(lstm_single_f32, LstmSingleArgs, THREADS, 1) { single_step<float>(args); }
COOPERATIVE_KERNEL(lstm_single_f64, LstmSingleArgs, THREADS, 1) { single_step<double>(args); }

KERNEL(lstm_forward_cells_f32, LstmForwardArgs, THREADS) { cells_alone<ForwardCell, float>(args); }
KERNEL(lstm_forward_cells_f64, LstmForwardArgs, THREADS) { cells_alone<ForwardCell, double>(args); }
KERNEL(lstm_backward_cells_f32, LstmBackwardArgs, THREADS) { cells_alone<BackwardCell, float>(args); }
KERNEL(lstm_backward_cells_f64, LstmBackwardArgs, THREADS) { cells_alone<BackwardCell, double>(args); }

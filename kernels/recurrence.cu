// The steps of plain recurrent layers, of GRUs and of projected LSTMs, and linear recurrences.
#include "common/access.cuh"

#include "abi/recurrence.h"

namespace {

static_assert(BLOCK_EXAMPLES == VEC_SIZE);

template <class T> DEVICE T* slice(const Sequence& sequence, int64_t step, int64_t offset) {
    return pointer<T>(sequence.address, step * sequence.step_stride + offset);
}

template <class T> DEVICE T bounded(T value, double bound) {
    return bound > 0 ? clamp(value, -T(bound), T(bound)) : value;
}

template <class T, class Product>
DEVICE void lstm_cell(const RecurrenceArgs& args, int64_t step, int64_t example, uint32_t unit, Product product) {
    const int64_t units = args.units, at = example * units + unit;
    const auto sum = [&](uint32_t gate) {
        return *slice<T>(args.gates, step, (4 * example + gate) * units + unit) + product(gate);
    };
    const auto gate = [&](uint32_t index, uint32_t peephole, T cell) {
        const T seen = args.peepholes == 0 ? T(0) : cell * *pointer<T>(args.peepholes, peephole * units + unit);
        return sigmoid(sum(index) + seen);
    };
    const T before = *slice<T>(args.cells, step, at);
    const T cell = bounded(gate(1, 1, before) * before + gate(0, 0, before) * tanh(sum(2)), args.bounds[0]);
    const T hidden = gate(3, 2, cell) * tanh(cell);
    *slice<T>(args.cells, step + 1, at) = cell;
    *(args.carried == 0 ? slice<T>(args.messages, step + 1, at) : pointer<T>(args.carried, at)) = hidden;
}

// One unit of one example in one step. `product(gate)` is its part of the message times the weights.
template <class T, class Product>
DEVICE void run_cell(const RecurrenceArgs& args, int64_t step, int64_t example, uint32_t unit, Product product) {
    const int64_t units = args.units, at = example * units + unit, gates_at = 3 * example * units + unit;
    if (args.cell == CellKind::ProjectedLstm) return lstm_cell<T>(args, step, example, unit, product);
    if (args.cell == CellKind::Tanh) {
        const bool is_active = args.active.address == 0 || *slice<uint8_t>(args.active, step, example);
        T& output = *slice<T>(args.gates, step, at);
        const T state = is_active ? tanh(output + product(0)) : *slice<T>(args.messages, step, at);
        output = is_active ? state : T(0);
        *slice<T>(args.messages, step + 1, at) = state;
        return;
    }

    T* const gates = slice<T>(args.gates, step, gates_at);
    T reset = gates[0], update = gates[units], candidate = gates[2 * units];
    if (args.cell == CellKind::Gru) {
        const T before = *slice<T>(args.messages, step, at), recalled = product(2);
        gates[0] = reset = sigmoid(reset + product(0));
        gates[units] = update = sigmoid(update + product(1));
        gates[2 * units] = candidate = tanh(candidate + reset * recalled);
        *slice<T>(args.recalled, step, at) = recalled;
        *slice<T>(args.messages, step + 1, at) = candidate + update * (before - candidate);
        return;
    }

    const T before = *slice<T>(args.states_before, step, at), recalled = *slice<T>(args.recalled, step, at);
    T& carried = *pointer<T>(args.carried, at);
    const T total = carried + product(0) + *slice<T>(args.gradient, step, at);
    const T of_candidate = total * (T(1) - update) * (T(1) - candidate * candidate);
    T* const deltas = slice<T>(args.messages, step + 1, gates_at);
    deltas[0] = of_candidate * recalled * reset * (T(1) - reset);
    deltas[units] = total * (before - candidate) * update * (T(1) - update);
    deltas[2 * units] = of_candidate * reset;
    *slice<T>(args.candidate_deltas, step, at) = of_candidate;
    carried = total * update;
}

template <class T> DEVICE void one_step(const RecurrenceArgs& args) {
    const int64_t index = int64_t(blockIdx.x) * THREADS + threadIdx.x, example = index / args.units;
    if (example >= args.batch) return;
    const uint32_t unit = uint32_t(index - example * args.units);
    const T* const products = pointer<T>(args.products, example * args.weights.columns + unit);
    run_cell<T>(args, args.step, example, unit, [&](uint32_t gate) { return products[gate * args.units]; });
}

// The block multiplies the packed rows of its examples by a matrix. A thread sums one column over a slice of the depth.
// `shared` first holds the rows, and then each thread's sums. In both, a lane is an example.
template <class T> DEVICE void multiply(const T* rows, uint32_t examples, const Weights& matrix, Vec<T>* shared) {
    constexpr uint32_t LOADS_IN_FLIGHT = 8;
    const uint32_t thread = threadIdx.x, depth = matrix.depth, columns = matrix.columns;
    for (uint32_t k = thread; k < depth; k += blockDim.x) {
        Vec<T> values;
        FOR_EACH_LANE(j) values.lane[j] = j < examples ? rows[j * depth + k] : T(0);
        shared[k] = values;
    }
    sync_block();

    Vec<T> sums = {};
    const auto add = [&](T weight, const Vec<T> values) { FOR_EACH_LANE(j) sums.lane[j] += weight * values.lane[j]; };
    const T* const column = pointer<T>(matrix.address, thread % columns);
    const uint32_t share = (depth + matrix.slices - 1) / matrix.slices;
    uint32_t k = thread / columns * share;
    const uint32_t end = minimum(k + share, depth);
    NO_UNROLL
    for (; k + LOADS_IN_FLIGHT <= end; k += LOADS_IN_FLIGHT) {
        T weights[LOADS_IN_FLIGHT];
        UNROLL
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) weights[i] = column[(k + i) * columns];
        UNROLL
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; ++i) add(weights[i], shared[k + i]);
    }
    NO_UNROLL
    for (; k < end; ++k) add(column[k * columns], shared[k]);
    sync_block();
    shared[thread] = sums;
    sync_block();
}

// One element of that product.
template <class T> DEVICE T product_at(const Vec<T>* shared, const Weights& matrix, uint32_t example, uint32_t column) {
    T sum = T(0);
    NO_UNROLL
    for (uint32_t i = 0; i < matrix.slices; ++i) sum += shared[i * matrix.columns + column].lane[example];
    return sum;
}

// Examples do not depend on each other, so a block that has all the units of a few needs no other block, and takes them
// through the whole sequence. The weights stay in the caches.
template <class T> DEVICE void all_steps(const RecurrenceArgs& args) {
    const int64_t first = int64_t(blockIdx.x) * BLOCK_EXAMPLES;
    const uint32_t examples = uint32_t(minimum<int64_t>(args.batch - first, BLOCK_EXAMPLES));
    const uint32_t width = args.weights.depth, units = args.units;
    SHARED Vec<T> shared[RECURRENCE_THREADS];
    for (int64_t step = 0; step < args.step; ++step) {
        multiply(slice<T>(args.messages, step, first * width), examples, args.weights, shared);
        for (uint32_t i = threadIdx.x; i < examples * units; i += blockDim.x) {
            const uint32_t example = i / units, unit = i % units;
            const auto product = [&](uint32_t gate) {
                return product_at(shared, args.weights, example, gate * units + unit);
            };
            run_cell<T>(args, step, first + example, unit, product);
        }
        sync_block();
        if (args.projection.address == 0) continue;

        multiply(pointer<T>(args.carried, first * units), examples, args.projection, shared);
        for (uint32_t i = threadIdx.x; i < examples * width; i += blockDim.x) {
            const T projected = product_at(shared, args.projection, i / width, i % width);
            *slice<T>(args.messages, step + 1, first * width + i) = bounded(projected, args.bounds[1]);
        }
        sync_block();
    }
}

template <class T, bool MERGES> DEVICE void linear_recurrence(const LinearRecurrenceArgs& args) {
    constexpr int64_t LOADS_IN_FLIGHT = 8;
    const int64_t thread = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const int64_t chunk = thread / args.count, at = thread % args.count;
    const int64_t start = chunk * args.chunk_steps, end = minimum(start + args.chunk_steps, args.steps);
    if (start >= end) return;
    T state = MERGES ? T(0) : *slice<T>(args.starts, chunk, at), gain = 1;
    for (int64_t first = start; first < end; first += LOADS_IN_FLIGHT) {
        T factors[LOADS_IN_FLIGHT], terms[LOADS_IN_FLIGHT];
        UNROLL
        for (int64_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
            const int64_t step = minimum(first + i, end - 1);
            factors[i] = *slice<T>(args.factors, step, at);
            terms[i] = *slice<T>(args.terms, step, at);
        }
        UNROLL
        for (int64_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
            if (first + i >= end) break;
            state = factors[i] * state + terms[i];
            gain *= factors[i];
            if (!MERGES) *slice<T>(args.states, first + i + 1, at) = state;
        }
    }
    if (!MERGES) return;
    *slice<T>(args.merged[0], chunk, at) = gain;
    *slice<T>(args.merged[1], chunk, at) = state;
}

}  // namespace

KERNEL(recurrent_step_f32, RecurrenceArgs, THREADS) { one_step<float>(args); }
KERNEL(recurrent_step_f64, RecurrenceArgs, THREADS) { one_step<double>(args); }
COOPERATIVE_KERNEL(recurrent_steps_f32, RecurrenceArgs, RECURRENCE_THREADS, 1) { all_steps<float>(args); }
COOPERATIVE_KERNEL(recurrent_steps_f64, RecurrenceArgs, RECURRENCE_THREADS, 1) { all_steps<double>(args); }
KERNEL(linear_recurrence_f32, LinearRecurrenceArgs, THREADS) { linear_recurrence<float, false>(args); }
KERNEL(linear_recurrence_f64, LinearRecurrenceArgs, THREADS) { linear_recurrence<double, false>(args); }
KERNEL(merge_linear_steps_f32, LinearRecurrenceArgs, THREADS) { linear_recurrence<float, true>(args); }
KERNEL(merge_linear_steps_f64, LinearRecurrenceArgs, THREADS) { linear_recurrence<double, true>(args); }

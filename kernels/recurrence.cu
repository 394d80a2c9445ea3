// The steps of plain recurrent layers and of GRUs, and linear recurrences.
#include "common/access.cuh"

#include "abi/recurrence.h"

namespace {

static_assert(BLOCK_EXAMPLES == VEC_SIZE);

template <class T> DEVICE T* slice(const Sequence& sequence, int64_t step, int64_t offset) {
    return pointer<T>(sequence.address, step * sequence.step_stride + offset);
}

// One unit of one example in one step. `product(gate)` is its part of the message times the weights.
template <class T, class Product>
DEVICE void run_cell(const RecurrenceArgs& args, int64_t step, int64_t example, uint32_t unit, Product product) {
    const int64_t units = args.units, at = example * units + unit, gates_at = 3 * example * units + unit;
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
    const T* const products = pointer<T>(args.products, example * args.columns + unit);
    run_cell<T>(args, args.step, example, unit, [&](uint32_t gate) { return products[gate * args.units]; });
}

// Examples do not depend on each other, so a block that has all the units of a few needs no other block, and takes them
// through the whole sequence. The weights stay in the caches. A thread sums one column over a slice of the depth.
template <class T> DEVICE void all_steps(const RecurrenceArgs& args) {
    constexpr uint32_t LOADS_IN_FLIGHT = 8;
    const uint32_t thread = threadIdx.x, depth = args.depth, columns = args.columns;
    const int64_t first_example = int64_t(blockIdx.x) * BLOCK_EXAMPLES;
    const uint32_t examples = uint32_t(minimum<int64_t>(args.batch - first_example, BLOCK_EXAMPLES));
    const uint32_t share = (depth + args.slices - 1) / args.slices;
    const uint32_t start = thread / columns * share, end = minimum(start + share, depth);
    const T* const column = pointer<T>(args.weights, thread % columns);

    // First the messages, and then each thread's sums. A lane is an example.
    SHARED Vec<T> shared[RECURRENCE_THREADS];
    for (int64_t step = 0; step < args.step; ++step) {
        const T* const messages = slice<T>(args.messages, step, first_example * depth);
        for (uint32_t k = thread; k < depth; k += blockDim.x) {
            Vec<T> message;
            FOR_EACH_LANE(j) message.lane[j] = j < examples ? messages[j * depth + k] : T(0);
            shared[k] = message;
        }
        sync_block();
        Vec<T> sums = {};
        const auto add = [&](T weight, const Vec<T> message) {
            FOR_EACH_LANE(j) sums.lane[j] += weight * message.lane[j];
        };
        uint32_t k = start;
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

        for (uint32_t cell = thread; cell < examples * args.units; cell += blockDim.x) {
            const uint32_t example = cell / args.units, unit = cell % args.units;
            run_cell<T>(args, step, first_example + example, unit, [&](uint32_t gate) {
                T sum = T(0);
                NO_UNROLL
                for (uint32_t i = 0; i < args.slices; ++i) {
                    sum += shared[i * columns + gate * args.units + unit].lane[example];
                }
                return sum;
            });
        }
        sync_block();
    }
}

template <class T> DEVICE void linear_recurrence(const LinearRecurrenceArgs& args) {
    constexpr int64_t LOADS_IN_FLIGHT = 8;
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= args.count) return;
    T state = *slice<T>(args.states, 0, at);
    for (int64_t first = 0; first < args.steps; first += LOADS_IN_FLIGHT) {
        T factors[LOADS_IN_FLIGHT], terms[LOADS_IN_FLIGHT];
        UNROLL
        for (int64_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
            const int64_t step = minimum(first + i, args.steps - 1);
            factors[i] = *slice<T>(args.factors, step, at);
            terms[i] = *slice<T>(args.terms, step, at);
        }
        UNROLL
        for (int64_t i = 0; i < LOADS_IN_FLIGHT; ++i) {
            state = factors[i] * state + terms[i];
            if (first + i < args.steps) *slice<T>(args.states, first + i + 1, at) = state;
        }
    }
}

}  // namespace

KERNEL(recurrent_step_f32, RecurrenceArgs, THREADS) { one_step<float>(args); }
KERNEL(recurrent_step_f64, RecurrenceArgs, THREADS) { one_step<double>(args); }
COOPERATIVE_KERNEL(recurrent_steps_f32, RecurrenceArgs, RECURRENCE_THREADS, 1) { all_steps<float>(args); }
COOPERATIVE_KERNEL(recurrent_steps_f64, RecurrenceArgs, RECURRENCE_THREADS, 1) { all_steps<double>(args); }
KERNEL(linear_recurrence_f32, LinearRecurrenceArgs, THREADS) { linear_recurrence<float>(args); }
KERNEL(linear_recurrence_f64, LinearRecurrenceArgs, THREADS) { linear_recurrence<double>(args); }

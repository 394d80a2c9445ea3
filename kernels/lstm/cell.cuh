// One unit of one example, for one time step, in each direction.
//
// `load` and `finish` are apart so that the recurrent product, in between, hides the latency of the loads.
#pragma once

#include "common/access.cuh"
#include "lstm/activation.cuh"

template <class T> struct PerGate {
    T input, forget, candidate, output;
};

template <class T> DEVICE T read_or(uint64_t address, int64_t offset, T absent) {
    return address == 0 ? absent : *pointer<T>(address, offset);
}

// `first` is a unit's place in the first quarter of a row, and `stride` the distance between quarters.
template <class T> DEVICE PerGate<T> read_gates(const T* first, const GateOrder& order, int64_t stride) {
    return {first[order.input * stride], first[order.forget * stride], first[order.candidate * stride],
            first[order.output * stride]};
}

template <class T> DEVICE void write_gates(T* first, const GateOrder& order, int64_t stride, const PerGate<T>& gates) {
    first[order.input * stride] = gates.input;
    first[order.forget * stride] = gates.forget;
    first[order.candidate * stride] = gates.candidate;
    first[order.output * stride] = gates.output;
}

// What both directions load.
template <class T> struct CellOperands {
    int64_t at, gates_at;
    PerGate<T> sums, peepholes;
    T cell_before, mask;

    // `row` counts examples from the first of the launch's first step.
    DEVICE void load(const LstmStep& step, int64_t row, uint32_t unit) {
        const int64_t units = step.units;
        at = row * units + unit;
        gates_at = row * 4 * units + unit;
        sums = {};
        if (step.gates != 0) sums = read_gates(pointer<T>(step.gates, gates_at), step.rule.order, units);
        const auto peephole = [&](int gate) { return read_or(step.peepholes, gate * units + unit, T(0)); };
        peepholes = {peephole(0), peephole(1), T(0), peephole(2)};
        cell_before = *pointer<T>(step.cell_before, at);
        mask = read_or(step.mask, row, T(1));
    }

    DEVICE bool is_skipped(const CellRule& rule) const { return rule.masking == Masking::Skip && mask == T(0); }
};

template <class T> struct ForwardCell {
    using Args = LstmForwardArgs;
    CellOperands<T> in;
    PerGate<T> bias;

    DEVICE void load(const Args& args, int64_t first_row, uint32_t example, uint32_t unit) {
        in.load(args.step, first_row + example, unit);
        bias = {};
        if (args.bias != 0) bias = read_gates(pointer<T>(args.bias, unit), args.step.rule.order, args.step.units);
    }

    // `products` is the recurrent term of each gate, unless the sums have it already.
    DEVICE void finish(const Args& args, const PerGate<T>& products) const {
        const CellRule& rule = args.step.rule;
        T *const new_cell = pointer<T>(args.step.cell, in.at), *const new_hidden = pointer<T>(args.hidden, in.at);
        if (in.is_skipped(rule)) {
            *new_cell = in.cell_before;
            *new_hidden = *pointer<T>(args.hidden_before, in.at);
            return;
        }
        PerGate<T> sums = {
            in.sums.input + products.input + bias.input + in.peepholes.input * in.cell_before,
            in.sums.forget + products.forget + bias.forget + in.peepholes.forget * in.cell_before,
            in.sums.candidate + products.candidate + bias.candidate,
            in.sums.output + products.output + bias.output,
        };
        T cell = activate(rule.gate, sums.forget).value * in.cell_before +
                 activate(rule.gate, sums.input).value * activate(rule.candidate, sums.candidate).value;
        if (T(rule.clip) > T(0)) cell = clamp(cell, -T(rule.clip), T(rule.clip));
        sums.output += in.peepholes.output * cell;

        if (args.step.gates != 0) {
            write_gates(pointer<T>(args.step.gates, in.gates_at), rule.order, args.step.units, sums);
        }
        *new_cell = cell * in.mask;
        *new_hidden = activate(rule.gate, sums.output).value * activate(rule.output, cell).value * in.mask;
    }
};

template <class T> struct BackwardCell {
    using Args = LstmBackwardArgs;
    CellOperands<T> in;
    // In the two gradients that all steps share.
    int64_t state_at;
    T cell, output_gradient, hidden_gradient, cell_gradient;

    DEVICE void load(const Args& args, int64_t first_row, uint32_t example, uint32_t unit) {
        in.load(args.step, first_row + example, unit);
        state_at = int64_t(example) * args.step.units + unit;
        cell = *pointer<T>(args.step.cell, in.at);
        output_gradient = read_or(args.output_gradient, in.at, T(0));
        hidden_gradient = *pointer<T>(args.hidden_gradient, state_at);
        cell_gradient = *pointer<T>(args.cell_gradient, state_at);
    }

    // `products` is what each gate of the following step sends back, unless the hidden gradient has it already.
    DEVICE void finish(const Args& args, const PerGate<T>& products) const {
        const CellRule& rule = args.step.rule;
        T* const deltas = pointer<T>(args.deltas, in.gates_at);
        T hidden_delta = hidden_gradient + (products.input + products.forget) + (products.candidate + products.output);
        if (in.is_skipped(rule)) {
            *pointer<T>(args.hidden_gradient, state_at) = hidden_delta;
            write_gates(deltas, rule.order, args.step.units, PerGate<T>{});
            return;
        }
        hidden_delta += output_gradient;

        const auto input = activate(rule.gate, in.sums.input), forget = activate(rule.gate, in.sums.forget);
        const auto output = activate(rule.gate, in.sums.output);
        const auto candidate = activate(rule.candidate, in.sums.candidate);
        auto squashed = activate(rule.output, cell);
        // DL4J takes the slope at the masked state, but the value from before the mask.
        if (rule.masking == Masking::Scale) {
            squashed.value = activate(rule.output, forget.value * in.cell_before + input.value * candidate.value).value;
        }

        PerGate<T> delta;
        delta.output = hidden_delta * squashed.value * output.slope;
        T cell_delta = cell_gradient + hidden_delta * output.value * squashed.slope;
        cell_delta += delta.output * in.peepholes.output;
        if (T(rule.clip) > T(0) && fabs(cell) >= T(rule.clip)) cell_delta = 0;
        delta.input = cell_delta * candidate.value * input.slope;
        delta.forget = cell_delta * in.cell_before * forget.slope;
        delta.candidate = cell_delta * input.value * candidate.slope;

        write_gates(deltas, rule.order, args.step.units, delta);
        *pointer<T>(args.hidden_gradient, state_at) = 0;
        *pointer<T>(args.cell_gradient, state_at) =
            cell_delta * forget.value + delta.input * in.peepholes.input + delta.forget * in.peepholes.forget;
    }
};

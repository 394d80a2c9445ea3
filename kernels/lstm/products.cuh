// The recurrent product of a small step, arranged for latency rather than throughput.
//
// A tiled product would leave most of the GPU idle and pay a barrier per panel. Here the lanes of a warp share the
// inner axis instead: each reads its part of 4 examples and 8 units straight from the caches, many loads at a time.
#pragma once

#include "common/access.cuh"

#include "abi/lstm.h"

constexpr uint32_t WARP_UNITS = LSTM_TILE, WARP_EXAMPLES = WARP_SIZE / WARP_UNITS;

template <class T, uint32_t WIDTH> struct alignas(sizeof(T) * WIDTH < 16 ? sizeof(T) * WIDTH : 16) Run {
    T lane[WIDTH];
};

// Sums 2 HALF values over the warp, so that each lane ends with one total. Every exchange halves the values per lane.
template <uint32_t HALF, class T> DEVICE T sum_across_lanes(T (&values)[WARP_SIZE], uint32_t lane) {
    const bool is_upper = (lane & HALF) != 0;
    UNROLL
    for (uint32_t i = 0; i < HALF; ++i) {
        const T lower = values[i], upper = values[i + HALF];
        values[i] = (is_upper ? upper : lower) + shuffle_xor(is_upper ? lower : upper, HALF);
    }
    if constexpr (HALF == 1) return values[0];
    else return sum_across_lanes<HALF / 2>(values, lane);
}

// A warp's share of one gate's products: WARP_EXAMPLES examples by WARP_UNITS units.
template <class T, uint32_t WIDTH> struct WarpProducts {
    using Part = Run<T, WIDTH>;
    static constexpr uint32_t STRIDE = WARP_SIZE * WIDTH;
    // So many strides of the weights are loaded before the rows are ready.
    static constexpr uint32_t EARLY = sizeof(T) == sizeof(float) ? 2 : 1;

    const GateProducts& products;
    const LstmStep& step;
    uint32_t gate, first_example, first_unit;

    // Past the edges, the last unit or example stands in. Nothing uses those results.
    DEVICE void load_weights(uint32_t k, Part (&weights)[WARP_UNITS]) const {
        const T* const first = pointer<T>(products.weights, gate * products.weight_gate_stride + k);
        UNROLL
        for (uint32_t i = 0; i < WARP_UNITS; ++i) {
            const uint32_t unit = minimum(first_unit + i, step.units - 1);
            weights[i] = *reinterpret_cast<const Part*>(first + unit * products.unit_stride);
        }
    }

    DEVICE void load_rows(int64_t first_row, uint32_t k, Part (&rows)[WARP_EXAMPLES]) const {
        const T* const first = pointer<T>(products.rows, gate * products.row_gate_stride + k);
        UNROLL
        for (uint32_t i = 0; i < WARP_EXAMPLES; ++i) {
            const int64_t row = first_row + minimum(first_example + i, step.batch - 1);
            rows[i] = *reinterpret_cast<const Part*>(first + row * products.row_stride);
        }
    }

    static DEVICE void add(const Part (&rows)[WARP_EXAMPLES], const Part (&weights)[WARP_UNITS],
                           T (&totals)[WARP_SIZE]) {
        UNROLL
        for (uint32_t i = 0; i < WARP_SIZE; ++i) {
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) {
                totals[i] += rows[i / WARP_UNITS].lane[j] * weights[i % WARP_UNITS].lane[j];
            }
        }
    }

    // Lane l gets the product for example `first_example + l / WARP_UNITS` and unit `first_unit + l % WARP_UNITS`.
    // No row is read until `await_rows` has returned.
    template <class Await> DEVICE T run(int64_t first_row, Await await_rows) const {
        const uint32_t lane = threadIdx.x % WARP_SIZE, first_k = lane * WIDTH;
        Part weights[EARLY][WARP_UNITS] = {}, rows[EARLY][WARP_EXAMPLES] = {};
        UNROLL
        for (uint32_t i = 0; i < EARLY; ++i) {
            if (first_k + i * STRIDE < products.depth) load_weights(first_k + i * STRIDE, weights[i]);
        }
        await_rows();
        UNROLL
        for (uint32_t i = 0; i < EARLY; ++i) {
            if (first_k + i * STRIDE < products.depth) load_rows(first_row, first_k + i * STRIDE, rows[i]);
        }
        T totals[WARP_SIZE] = {};
        UNROLL
        for (uint32_t i = 0; i < EARLY; ++i) add(rows[i], weights[i], totals);
        for (uint32_t k = first_k + EARLY * STRIDE; k < products.depth; k += STRIDE) {
            load_weights(k, weights[0]);
            load_rows(first_row, k, rows[0]);
            add(rows[0], weights[0], totals);
        }
        return sum_across_lanes<WARP_SIZE / 2>(totals, lane);
    }
};

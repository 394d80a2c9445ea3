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

// Lane l gets the product for example `first_example + l / WARP_UNITS` and unit `first_unit + l % WARP_UNITS`.
template <class T, uint32_t WIDTH>
DEVICE T warp_products(const GateProducts& products, const LstmStep& step, uint32_t gate, uint32_t first_example,
                       uint32_t first_unit) {
    using Part = Run<T, WIDTH>;
    const uint32_t lane = threadIdx.x % WARP_SIZE;
    const T* const rows = pointer<T>(products.rows, gate * products.row_gate_stride);
    const T* const weights = pointer<T>(products.weights, gate * products.weight_gate_stride);

    T totals[WARP_SIZE] = {};
    for (uint32_t k = lane * WIDTH; k < step.units; k += WARP_SIZE * WIDTH) {
        // Past the edges, the last example or unit stands in. Nothing uses those results.
        Part left[WARP_EXAMPLES], right[WARP_UNITS];
        UNROLL
        for (uint32_t i = 0; i < WARP_EXAMPLES; ++i) {
            const uint32_t example = minimum(first_example + i, step.batch - 1);
            left[i] = *reinterpret_cast<const Part*>(rows + example * products.row_stride + k);
        }
        UNROLL
        for (uint32_t i = 0; i < WARP_UNITS; ++i) {
            const uint32_t unit = minimum(first_unit + i, step.units - 1);
            right[i] = *reinterpret_cast<const Part*>(weights + unit * products.unit_stride + k);
        }
        UNROLL
        for (uint32_t i = 0; i < WARP_SIZE; ++i) {
            UNROLL
            for (uint32_t j = 0; j < WIDTH; ++j) {
                totals[i] += left[i / WARP_UNITS].lane[j] * right[i % WARP_UNITS].lane[j];
            }
        }
    }
    return sum_across_lanes<WARP_SIZE / 2>(totals, lane);
}

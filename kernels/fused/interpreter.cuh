// Runs a Program on one vector of elements.
//
// The last step's result stays in registers, and other values in shared memory, where a thread has slots of its own. So
// no thread waits for another. Each result is rounded as a store and a load would round it, and the compiler cannot
// contract across steps, so a value has the same bits whichever steps share a launch with it.
#pragma once

// The families that can be fused. The build reads these lines.
#define FORMULAS_ONLY
#include "map/activations.cu"
#include "map/arithmetic.cu"
#include "map/comparison.cu"
#include "map/gradients.cu"
#include "map/losses.cu"
#include "map/rounding.cu"
#include "map/transcendental.cu"
#include "map/updaters.cu"

#include "fused/indexer.cuh"
#include "platform/matrix.cuh"

#include "abi/fused.h"

DEFINE_EVALUATE(FUSED_FORMULAS)

// Where the elements of one vector are in an operand.
struct Run {
    int64_t offset, stride;
    uint32_t valid;
    // If not, the vector may cross the end of the fastest axis, and each element has to be located.
    bool is_regular;
};

static DEVICE Run run_of(const Program& program, const Operand& operand, uint32_t first, uint32_t valid) {
    valid = first < operand.length ? minimum(valid, operand.length - first) : 0;
    if (operand.indexer == CONTIGUOUS) return {first, 1, valid, true};
    const Indexer& indexer = program.indexers[operand.indexer];
    const bool is_regular = indexer.rank == 1 || (indexer.sizes[0].divisor | first) % VEC_SIZE == 0;
    return {offset_of(indexer, first), indexer.strides[0], valid, is_regular};
}

template <class T>
DEVICE Vec<T> load_operand(const Program& program, const Operand& operand, uint32_t first, uint32_t valid) {
    const Array array = {operand.address, 0, operand.dtype};
    const Run run = run_of(program, operand, first, valid);
    if (run.is_regular) return load_vec<T>(array, run.offset, run.stride, run.valid);
    const Indexer& indexer = program.indexers[operand.indexer];
    Vec<T> vec;
    FOR_EACH_LANE(j) vec.lane[j] = j < run.valid ? load<T>(array, offset_of(indexer, first + j)) : T(0);
    return vec;
}

template <class T>
DEVICE void store_operand(const Program& program, const Operand& operand, uint32_t first, uint32_t valid,
                          const Vec<T>& vec) {
    const Array array = {operand.address, 0, operand.dtype};
    const Run run = run_of(program, operand, first, valid);
    if (run.is_regular) return store_vec(array, run.offset, run.stride, run.valid, vec);
    const Indexer& indexer = program.indexers[operand.indexer];
    FOR_EACH_LANE(j) if (j < run.valid) store(array, offset_of(indexer, first + j), vec.lane[j]);
}

template <class T> DEVICE Vec<T> rounded(Type dtype, const Vec<T>& vec) {
    switch (dtype) {
        case Type::Bool: return convert_vec<T>(vec, [](T x) { return x != T(0); });
        case Type::F16: return convert_vec<T>(vec, [](T x) { return half_to_float(float_to_half(float(x))); });
        case Type::BF16: return convert_vec<T>(vec, [](T x) { return bfloat16_to_float(float_to_bfloat16(float(x))); });
        default: return convert_vec<T>(vec, [](T x) { return float(x); });
    }
}

template <class T, uint32_t BLOCK> struct Slots {
    Vec<T> slot[MAX_SLOTS][BLOCK];
};

// Returns the last step's result for `valid` elements from number `first` on. BLOCK is the number of threads.
template <class T, uint32_t BLOCK> DEVICE Vec<T> interpret(const Program& program, uint32_t first, uint32_t valid) {
    using Memory = Slots<T, BLOCK>;
    SHARED_BY_LAUNCH(Memory, memory);
    const auto slot = [&](uint32_t number) -> Vec<T>& { return memory.slot[number][threadIdx.x]; };

    // No branch on a type or an edge may come between the vector loads, or each would wait for the one before it.
    const bool is_whole = valid == VEC_SIZE && first % VEC_SIZE == 0 && first + VEC_SIZE <= program.vector_length;
    const uint32_t vector_loads = is_whole ? program.vector_loads : 0;
    Vec<T> in_flight[MAX_VECTOR_LOADS];
    UNROLL
    for (uint32_t i = 0; i < MAX_VECTOR_LOADS; ++i) {
        if (i < vector_loads) in_flight[i] = *reinterpret_cast<Vec<T>*>(pointer<T>(program.loads[i].address, first));
    }
    NO_UNROLL
    for (uint32_t i = vector_loads; i < program.load_count; ++i) {
        slot(i) = load_operand<T>(program, program.loads[i], first, valid);
    }
    UNROLL
    for (uint32_t i = 0; i < MAX_VECTOR_LOADS; ++i) {
        if (i < vector_loads) slot(i) = in_flight[i];
    }

    Vec<T> result = {};
    NO_UNROLL
    for (uint32_t number = 0; number < program.step_count; ++number) {
        const Step& step = program.steps[number];
        const auto input = [&](uint32_t source) {
            if (source == FROM_LAST_STEP) return result;
            if (source < FROM_CONSTANT) return slot(source);
            const T value = from_bits<T>(program.constants[source - FROM_CONSTANT]);
            return Vec<T>{{value, value, value, value}};
        };
        Operands<T> in = {input(step.inputs[0]), input(step.inputs[1]), input(step.inputs[2]), {}, {}, 0};
        UNROLL
        for (uint32_t i = 0; i < MAP_PARAMETERS; ++i) {
            in.parameters[i] = from_bits<T>(program.constants[step.parameters + i]);
        }
        result = in.x;
        if (step.formula != COPY) evaluate(step.formula, in, result);
        if (step.output.dtype != TYPE_OF<T>) result = rounded(step.output.dtype, result);
        if (step.slot != NO_SLOT) slot(step.slot) = result;
        if (step.output.address != 0) store_operand(program, step.output, first, valid, result);
    }
    return result;
}

template <class T> DEVICE void fused_map(const Program& program) {
    const uint32_t first = (blockIdx.x * FUSED_THREADS + threadIdx.x) * VEC_SIZE;
    if (first < program.length) interpret<T, FUSED_THREADS>(program, first, VEC_SIZE);
}

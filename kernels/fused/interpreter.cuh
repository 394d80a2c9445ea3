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

#include "fused/program.cuh"
#include "platform/async_copy.cuh"
#include "platform/matrix.cuh"
#include "platform/registers.cuh"

#include "abi/fused.h"

DEFINE_EVALUATE(FUSED_FORMULAS)

// Where the elements of one vector are in an operand.
struct Run {
    int32_t offset, stride;
    uint32_t valid;
    // If not, the vector may cross the end of the fastest axis, and only `offsets_of` can locate its elements.
    bool is_regular;
};

static DEVICE Run run_of(const Program& program, const Operand& operand, uint32_t first, uint32_t valid) {
    valid = first < operand.length ? minimum(valid, operand.length - first) : 0;
    if (operand.indexer == CONTIGUOUS) return {int32_t(first), 1, valid, true};
    const Indexer& indexer = program.indexers[operand.indexer];
    const Divisor& size = indexer.sizes[0];
    // Then some thread of each warp crosses, and the others would only add a second route to its own.
    const bool is_short = size.divisor % VEC_SIZE != 0 && size.divisor < WARP_SIZE * VEC_SIZE;
    if (is_short || first - divide(first, size) * size.divisor + valid > size.divisor) return {0, 0, valid, false};
    return {int32_t(offset_of(indexer, first)), indexer.strides[0], valid, true};
}

// Only the offsets of valid elements mean anything. The others may wrap.
static DEVICE Vec<int32_t> offsets_of(const Program& program, const Operand& operand, const Run& run, uint32_t first) {
    Vec<uint32_t> offsets, elements;
    FOR_EACH_LANE(j) {
        offsets.lane[j] = uint32_t(run.offset) + j * uint32_t(run.stride);
        elements.lane[j] = first + j;
    }
    if (!run.is_regular) {
        const Indexer& indexer = program.indexers[operand.indexer];
        NO_UNROLL
        for (uint32_t axis = 0; axis < indexer.rank; ++axis) {
            const Divisor size = indexer.sizes[axis];
            const uint32_t stride = uint32_t(indexer.strides[axis]);
            FOR_EACH_LANE(j) {
                const uint32_t above = divide(elements.lane[j], size);
                offsets.lane[j] += (elements.lane[j] - above * size.divisor) * stride;
                elements.lane[j] = above;
            }
        }
    }
    return convert_vec<int32_t>(offsets, [](uint32_t offset) { return offset; });
}

// For the types that a mask, an index or an activation has, no load waits for the one before it.
template <class T> DEVICE_NOINLINE Vec<T> gather_any(uint64_t address, Type dtype, Vec<int32_t> at, uint32_t valid) {
    const auto gather = [&](auto zero, auto convert) {
        Vec<decltype(zero)> stored;
        FOR_EACH_LANE(j) stored.lane[j] = j < valid ? *pointer<decltype(zero)>(address, at.lane[j]) : zero;
        return convert_vec<T>(stored, convert);
    };
    const auto same = [](auto x) { return x; };
    switch (dtype) {
        case Type::Bool: return gather(uint8_t(0), [](uint8_t x) { return x != 0; });
        case Type::F16: return gather(uint16_t(0), [](uint16_t x) { return half_to_float(x); });
        case Type::BF16: return gather(uint16_t(0), [](uint16_t x) { return bfloat16_to_float(x); });
        case Type::F32: return gather(0.0f, same);
        case Type::U8: return gather(uint8_t(0), same);
        case Type::I32: return gather(int32_t(0), same);
        case Type::I64: return gather(int64_t(0), same);
        default:
            Vec<T> vec;
            FOR_EACH_LANE(j) vec.lane[j] = j < valid ? load_any<T>(address, dtype, at.lane[j]) : T(0);
            return vec;
    }
}

// Only starts the load, unless it has to convert. A small launch spends most of its time waiting for memory.
template <class T>
DEVICE void load_operand(const Program& program, const Operand& operand, uint32_t first, uint32_t valid, Vec<T>& slot) {
    const Run run = run_of(program, operand, first, valid);
    const Type dtype = operand.dtype;
    const T* const source = pointer<T>(operand.address, run.offset);
    if (dtype == TYPE_OF<T> && is_vector(source, run.stride, run.valid)) {
        return copy_async(slot, reinterpret_cast<const Vec<T>*>(source));
    }
    const bool is_narrower = IS_SAME<T, float> ? dtype == Type::F16 || dtype == Type::BF16 : dtype == Type::F32;
    if (is_narrower && run.is_regular) {
        slot = load_vec<T>({operand.address, 0, dtype}, run.offset, run.stride, run.valid);
        return;
    }
    const Vec<int32_t> offsets = offsets_of(program, operand, run, first);
    if (dtype != TYPE_OF<T>) {
        slot = gather_any<T>(operand.address, dtype, offsets, run.valid);
        return;
    }
    FOR_EACH_LANE(j) {
        if (j < run.valid) copy_async(slot.lane[j], pointer<T>(operand.address, offsets.lane[j]));
        else slot.lane[j] = T(0);
    }
}

template <class T>
DEVICE void store_operand(const Program& program, const Operand& operand, uint32_t first, uint32_t valid,
                          const Vec<T>& vec) {
    const Array array = {operand.address, 0, operand.dtype};
    const Run run = run_of(program, operand, first, valid);
    if (run.is_regular) return store_vec(array, run.offset, run.stride, run.valid, vec);
    const Vec<int32_t> offsets = offsets_of(program, operand, run, first);
    FOR_EACH_LANE(j) if (j < run.valid) store(array, offsets.lane[j], vec.lane[j]);
}

template <class T> DEVICE Vec<T> rounded(Type dtype, const Vec<T>& vec) {
    switch (dtype) {
        case Type::Bool: return convert_vec<T>(vec, [](T x) { return x != T(0); });
        case Type::F16: return convert_vec<T>(vec, [](T x) { return half_to_float(float_to_half(float(x))); });
        case Type::BF16: return convert_vec<T>(vec, [](T x) { return bfloat16_to_float(float_to_bfloat16(float(x))); });
        default: return convert_vec<T>(vec, [](T x) { return float(x); });
    }
}

// Arithmetic, and what the usual activations, losses and updaters are made of. These lie in the loop over the steps.
#define COMMON_FORMULAS(CASE)                                                                                     \
    CASE(Add) CASE(Subtract) CASE(Multiply) CASE(Divide) CASE(MultiplyAdd) CASE(Affine) CASE(Maximum) CASE(Clamp) \
    CASE(Exp) CASE(Log) CASE(Tanh) CASE(Sigmoid) CASE(ReluGradient) CASE(TanhGradientFromOutput)                  \
    CASE(SigmoidGradientFromOutput) CASE(RunningMean) CASE(RunningSquare) CASE(AdamStep)

// The others are far larger than the instruction cache, and the search for one misses it at each branch.
template <class T> DEVICE_NOINLINE Vec<T> evaluate_rare(uint32_t formula, Vec<T> x, Vec<T> y, Vec<T> z, Vec<T> p) {
    static_assert(MAP_PARAMETERS == VEC_SIZE);
#define LEAVE_OUT(Name) case CODE_##Name:
    switch (formula) { COMMON_FORMULAS(LEAVE_OUT) return x; }
    const Operands<T> in = {x, y, z, {p.lane[0], p.lane[1], p.lane[2], p.lane[3]}, {}, 0};
    evaluate(formula, in, x);
    return x;
}

// A whole vector meets at most two channels, so it is located once for all these loads, and by no branch.
template <class T, class Slot> DEVICE void load_channels(const Program& program, uint32_t first, Slot slot) {
    const Indexer& indexer = program.indexers[program.loads[program.vector_loads].indexer];
    const uint32_t run = divide(first, indexer.sizes[0]), left = (run + 1) * indexer.sizes[0].divisor - first;
    const uint32_t channels = indexer.sizes[1].divisor, channel = run - divide(run, indexer.sizes[1]) * channels;
    const uint32_t last = left >= VEC_SIZE ? channel : channel + 1 == channels ? 0 : channel + 1;
    NO_UNROLL
    for (uint32_t i = program.vector_loads; i < program.vector_loads + program.channel_loads; ++i) {
        const T* const values = pointer<T>(program.loads[i].address);
        const T own = values[int32_t(channel) * indexer.strides[1]], next = values[int32_t(last) * indexer.strides[1]];
        Vec<T> vec;
        FOR_EACH_LANE(j) vec.lane[j] = j < left ? own : next;
        slot(i) = vec;
    }
}

template <class T, uint32_t BLOCK> struct Slots {
    Vec<T> slot[MAX_SLOTS * BLOCK];
};

// Returns the last step's result for `valid` elements from number `first` on. BLOCK is the number of threads.
template <class T, uint32_t BLOCK> DEVICE Vec<T> interpret(const Program& program, uint32_t first, uint32_t valid) {
    using Memory = Slots<T, BLOCK>;
    SHARED_BY_LAUNCH(Memory, memory);
    Vec<T>* const own = held(memory.slot + threadIdx.x);
    const auto slot = [&](uint32_t number) -> Vec<T>& { return own[number * BLOCK]; };
    const auto constant = [&](uint32_t number) { return from_bits<T>(program.constants[number]); };
    const uint32_t end = valid == VEC_SIZE && first % VEC_SIZE == 0 ? first + VEC_SIZE : ~0u;
    const auto is_within = [&](uint32_t length) { return end <= length; };

    // No branch on a type or an edge may come between the vector loads, or each would wait for the one before it.
    const bool is_whole = is_within(program.vector_length);
    const uint32_t vector_loads = is_whole ? program.vector_loads : 0;
    Vec<T> in_flight[MAX_VECTOR_LOADS];
    UNROLL
    for (uint32_t i = 0; i < MAX_VECTOR_LOADS; ++i) {
        if (i < vector_loads) in_flight[i] = *reinterpret_cast<Vec<T>*>(pointer<T>(program.loads[i].address, first));
    }
    const uint32_t channel_loads = is_whole ? program.channel_loads : 0;
    NO_UNROLL
    for (uint32_t i = vector_loads + channel_loads; i < program.load_count; ++i) {
        load_operand(program, program.loads[i], first, valid, slot(i));
    }
    if (channel_loads > 0) load_channels<T>(program, first, slot);
    UNROLL
    for (uint32_t i = 0; i < MAX_VECTOR_LOADS; ++i) {
        if (i < vector_loads) slot(i) = in_flight[i];
    }
    wait_for_copies();

    Vec<T> result = {};
    NO_UNROLL
    for (uint32_t number = 0; number < program.step_count; ++number) {
        const Step step = load_whole(program.steps[number]);
        const auto input = [&](uint32_t source) {
            Vec<T> vec = result;
            if (source < FROM_LAST_STEP) vec = slot(source);
            if (source >= FROM_CONSTANT) FOR_EACH_LANE(j) vec.lane[j] = constant(source - FROM_CONSTANT);
            return vec;
        };
        const Vec<T> x = input(step.inputs[0]), y = input(step.inputs[1]);
        const auto parameter = [&](uint32_t i) { return constant(step.parameters + i); };
        // What a formula does not use is not fetched.
        const auto apply = [&](auto formula) {
            const Operands<T> in = {
                x, y, input(step.inputs[2]), {parameter(0), parameter(1), parameter(2), parameter(3)}, {}, 0};
            apply_to_vec<decltype(formula)>(in, result);
        };
#define APPLY(Name) \
    case CODE_##Name: apply(Name{}); break;
        switch (step.formula) {
            COMMON_FORMULAS(APPLY)
            case COPY: result = x; break;
            default:
                result = evaluate_rare<T>(step.formula, x, y, input(step.inputs[2]),
                                          {parameter(0), parameter(1), parameter(2), parameter(3)});
        }
        const Operand& output = program.outputs[number];
        if (step.ending == Ending::Vector && is_within(output.length)) {
            *reinterpret_cast<Vec<T>*>(pointer<T>(output.address, first)) = result;
        } else if (step.ending != Ending::Nothing) {
            if (output.dtype != TYPE_OF<T>) result = rounded(output.dtype, result);
            if (output.address != 0) store_operand(program, output, first, valid, result);
        }
        if (step.slot != NO_SLOT) slot(step.slot) = result;
    }
    return result;
}

template <class T> DEVICE void fused_map(const Program& program) {
    const uint32_t first = (blockIdx.x * FUSED_THREADS + threadIdx.x) * VEC_SIZE;
    if (first < program.length) interpret<T, FUSED_THREADS>(program, first, VEC_SIZE);
}

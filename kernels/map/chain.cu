// Several maps in one launch. A thread takes the same vector of every operand, so it needs no other's results.
#include "map/formula.cuh"

#include "abi/chain.h"

// Of each family, only the formulas are wanted.
#undef MAP_KERNELS
#undef REAL_MAP_KERNELS
#define MAP_KERNELS(family) static_assert(__LINE__ <= FAMILY_LINES, "this family has outgrown its codes in a chain");
#define REAL_MAP_KERNELS MAP_KERNELS

#undef FAMILY_START
#define FAMILY_START ARITHMETIC_START
#include "map/arithmetic.cu"

#undef FAMILY_START
#define FAMILY_START ROUNDING_START
#include "map/rounding.cu"

#undef FAMILY_START
#define FAMILY_START TRANSCENDENTAL_START
#include "map/transcendental.cu"

#undef FAMILY_START
#define FAMILY_START ACTIVATIONS_START
#include "map/activations.cu"

// Whether `address`, as an operand of `step`, is the very run that `writer` writes.
static DEVICE bool is_output_of(const ChainStep& writer, const ChainStep& step, uint64_t address) {
    return address == writer.output && step.length == writer.length;
}

// A result stays in registers for the next step, and is not stored at all if that step overwrites it.
KERNEL(chain_f32, ChainArgs, THREADS) {
    const uint32_t first = thread_number() * VEC_SIZE;
    Vec<float> result = {};
    NO_UNROLL
    for (uint32_t number = 0; number < args.count; ++number) {
        const ChainStep& step = args.steps[number];
        if (first >= step.length) continue;
        const uint32_t valid = minimum<uint32_t>(step.length - first, VEC_SIZE);
        const auto input = [&](uint32_t i) {
            const uint64_t address = step.inputs[i];
            if (address == 0) return Vec<float>{{step.values[i], step.values[i], step.values[i], step.values[i]}};
            if (number > 0 && is_output_of(args.steps[number - 1], step, address)) return result;
            return read_vec(pointer<float>(address, first), 1, valid);
        };
        Operands<float> in = {input(0), input(1), input(2), {}, {}, 0};
        UNROLL
        for (uint32_t i = 0; i < MAP_PARAMETERS; ++i) in.parameters[i] = step.parameters[i];
        evaluate<float, 0, CHAIN_LINES>(step.formula, in, result);
        if (number + 1 < args.count && is_output_of(step, args.steps[number + 1], args.steps[number + 1].output)) {
            continue;
        }
        write_vec(pointer<float>(step.output, first), 1, valid, result);
    }
}

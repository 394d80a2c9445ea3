// Runs a Program on 16-bit arrays, eight elements to a thread, and gives the bits that the general interpreter would.
//
// That one spends more on decoding than such arrays take to move. This one has only the formulas that lie between a
// network's layers, and operands whose octets are whole and aligned. `src/queue/octets.rs` says which programs suit.
#define FORMULAS_ONLY
#include "map/activations.cu"
#include "map/arithmetic.cu"

#include "common/octets.cuh"
#include "fused/program.cuh"
#include "platform/cached_copy.cuh"

#include "abi/fused.h"

namespace {

DEVICE int64_t offset_in(const Program& program, const Operand& operand, uint32_t element) {
    return operand.indexer == CONTIGUOUS ? element : offset_of(program.indexers[operand.indexer], element);
}

struct Slots {
    Words slot[MAX_SLOTS][FUSED_THREADS];
};

template <Type DTYPE> DEVICE void interpret(const Program& program) {
    SHARED_BY_LAUNCH(Slots, memory);
    const uint32_t first = (blockIdx.x * FUSED_THREADS + threadIdx.x) * OCTET;
    if (first >= program.length) return;
    const auto slot = [&](uint32_t number) -> Words& { return memory.slot[number][threadIdx.x]; };

    // Eight floats do not fit a slot, so they are read when they are used. This has a bit for each such slot.
    uint32_t in_memory = 0;
    NO_UNROLL
    for (uint32_t i = 0; i < program.load_count; ++i) {
        const Operand& load = program.loads[i];
        const auto source = [&] { return &words_at(load.address, offset_in(program, load, first)); };
        if (load.dtype != DTYPE) in_memory |= 1 << i;
        else if (load.indexer == CONTIGUOUS) cp_async(&slot(i), source(), sizeof(Words));
        else cp_async_cached(&slot(i), source(), sizeof(Words));
    }
    cp_async_commit_group();
    cp_async_wait_group<0>();

    Words result = {};
    NO_UNROLL
    for (uint32_t number = 0; number < program.step_count; ++number) {
        const Step& step = program.steps[number];
        const auto input = [&](uint32_t place) {
            const uint32_t source = step.inputs[place];
            Octet octet;
            if (source >= FROM_CONSTANT) {
                FOR_EACH_OF_OCTET(j) octet.lane[j] = from_bits<float>(program.constants[source - FROM_CONSTANT]);
            } else if (in_memory >> source & 1) {
                const Operand& load = program.loads[source];
                octet = *reinterpret_cast<const Octet*>(pointer<float>(load.address, offset_in(program, load, first)));
            } else {
                octet = widen(source == FROM_LAST_STEP ? result : slot(source), DTYPE);
            }
            return octet;
        };
        Octet x = input(0);
        const Octet y = input(1);
        const auto apply = [&](auto formula, const Octet& z) {
            const float parameter = from_bits<float>(program.constants[step.parameters]);
            FOR_EACH_OF_OCTET(j) x.lane[j] = formula.apply(x.lane[j], y.lane[j], z.lane[j], &parameter, Site{});
        };
        // The build reads these cases, to tell the host which formulas there are.
        switch (step.formula) {
            case CODE_Add: apply(Add{}, y); break;
            case CODE_Subtract: apply(Subtract{}, y); break;
            case CODE_Multiply: apply(Multiply{}, y); break;
            case CODE_MultiplyAdd: apply(MultiplyAdd{}, input(2)); break;
            case CODE_Maximum: apply(Maximum{}, y); break;
            case CODE_ReluGradient: apply(ReluGradient{}, y); break;
            case CODE_LeakyRelu: apply(LeakyRelu{}, y); break;
            case CODE_LeakyReluGradient: apply(LeakyReluGradient{}, input(2)); break;
            case CODE_Relu6: apply(Relu6{}, y); break;
            case CODE_Relu6Gradient: apply(Relu6Gradient{}, input(2)); break;
            default: break;
        }
        result = narrow(x, DTYPE);
        if (step.slot != NO_SLOT) {
            slot(step.slot) = result;
            in_memory &= ~(1 << step.slot);
        }
        const Operand& output = program.outputs[number];
        if (output.address != 0) words_at(output.address, offset_in(program, output, first)) = result;
    }
}

}  // namespace

KERNEL(fused_map_half, Program, FUSED_THREADS) FROM_SM_80(interpret<Type::F16>(args))
KERNEL(fused_map_bfloat16, Program, FUSED_THREADS) FROM_SM_80(interpret<Type::BF16>(args))

// A total in FLOAT, with the maps that make its input in the same launch.
#include "fused/interpreter.cuh"
#include "reduce/total.cuh"

struct FromProgram {
    static constexpr bool IS_MEMORY = false;
    const Program& program;

    DEVICE Vec<float> read(int64_t offset, int64_t, uint32_t valid) const {
        return interpret<float, THREADS>(program, uint32_t(offset), valid);
    }
};

#define FUSED_REDUCE_KERNEL(name, OUTPUTS)                                                   \
    COOPERATIVE_KERNEL(name, FusedReduceArgs, THREADS, 3) {                                  \
        reduce_block<float, Total<float>, OUTPUTS>(args.reduce, FromProgram{args.program}); \
    }

FUSED_REDUCE_KERNEL(fused_total_rows, 1)
FUSED_REDUCE_KERNEL(fused_total_columns, VEC_SIZE)

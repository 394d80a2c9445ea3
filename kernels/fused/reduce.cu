// A total in FLOAT, with the maps that make its input in the same launch.
#include "fused/interpreter.cuh"
#include "platform/prefetch.cuh"
#include "reduce/total.cuh"

struct FromProgram {
    static constexpr bool IS_MEMORY = false;
    static constexpr uint32_t NONE = ~0u;
    // Memory is fetched 64 bytes at a time, so one thread in four asks.
    static constexpr uint32_t FLOATS_OF_FETCH = 16;
    const Program& program;
    mutable uint32_t previous = NONE;

    DEVICE Vec<float> read(int64_t offset, int64_t, uint32_t valid) const {
        // A thread's vectors are mostly evenly spaced, so the next can be on its way while this one is computed.
        const uint32_t first = uint32_t(offset), next = 2 * first - previous;
        if (previous != NONE && next < program.vector_length && next % FLOATS_OF_FETCH == 0) {
            UNROLL
            for (uint32_t i = 0; i < MAX_VECTOR_LOADS; ++i) {
                if (i < program.vector_loads) prefetch(program.loads[i].address + uint64_t(next) * sizeof(float));
            }
        }
        previous = first;
        return interpret<float, THREADS>(program, first, valid);
    }
};

#define FUSED_REDUCE_KERNEL(name, OUTPUTS, RESIDENT_BLOCKS)                                 \
    COOPERATIVE_KERNEL(name, FusedReduceArgs, THREADS, RESIDENT_BLOCKS) {                   \
        reduce_block<float, Total<float>, OUTPUTS>(args.reduce, FromProgram{args.program}); \
    }

FUSED_REDUCE_KERNEL(fused_total_rows, 1, 4)
FUSED_REDUCE_KERNEL(fused_total_columns, VEC_SIZE, 3)

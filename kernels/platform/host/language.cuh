// How functions, kernels and storage are declared for the emulator.
//
// The emulator runs one block at a time, on one host thread. So shared memory and the thread indices can be plain
// statics, which the compiler keeps in registers through the loops below.
#pragma once

#include "platform/host/runtime.h"

#define DEVICE inline __attribute__((always_inline))
#define DEVICE_NOINLINE __attribute__((noinline))
#define SHARED __attribute__((aligned(16))) static
#define UNROLL
#define NO_UNROLL
// A static that outlives a block. The emulator takes any other that starts as zeros for shared memory.
#define PLATFORM_KEPT __attribute__((section(".data"))) static

PLATFORM_KEPT emulator::Index threadIdx, blockIdx, blockDim, gridDim;

namespace platform {

// The running thread's place in its block. Only cooperative kernels keep it.
PLATFORM_KEPT uint32_t thread;
// How many shuffles each thread has entered. A lane that is behind the others has exited.
PLATFORM_KEPT uint32_t shuffles[MAX_BLOCK_THREADS];
// How many asynchronous copies each thread has in flight.
PLATFORM_KEPT uint32_t pending_copies[MAX_BLOCK_THREADS];
PLATFORM_KEPT bool is_reversed;

// Field by field and in place. A struct assignment or a reference would take the variable's address, after which the
// compiler must assume that any store of the kernel changes it.
#define PLATFORM_SET(index, new_x, new_y, new_z) (index.x = new_x, index.y = new_y, index.z = new_z)
#define PLATFORM_COPY(index, source) PLATFORM_SET(index, source.x, source.y, source.z)

template <class Args, void (*body)(const Args&)> void run_grid(const emulator::Invocation* invocation) {
    // Local copies, which no store of the kernel can alias.
    const Args args = *static_cast<const Args*>(invocation->args);
    const emulator::Index grid = invocation->grid, block = invocation->block;
    PLATFORM_COPY(gridDim, grid);
    PLATFORM_COPY(blockDim, block);
    is_reversed = invocation->is_reversed;
    pending_copies[thread] = 0;
    const auto turn = [](uint32_t i, uint32_t count) { return is_reversed ? count - 1 - i : i; };
    for (uint32_t bz = 0; bz < grid.z; ++bz)
        for (uint32_t by = 0; by < grid.y; ++by)
            for (uint32_t bx = 0; bx < grid.x; ++bx) {
                PLATFORM_SET(blockIdx, turn(bx, grid.x), turn(by, grid.y), turn(bz, grid.z));
                for (uint32_t z = 0; z < block.z; ++z)
                    for (uint32_t y = 0; y < block.y; ++y)
                        for (uint32_t x = 0; x < block.x; ++x) {
                            PLATFORM_SET(threadIdx, turn(x, block.x), turn(y, block.y), turn(z, block.z));
                            body(args);
                        }
            }
}

template <class Args, void (*body)(const Args&)> void run_thread(const emulator::Invocation* invocation) {
    PLATFORM_COPY(gridDim, invocation->grid);
    PLATFORM_COPY(blockDim, invocation->block);
    PLATFORM_COPY(blockIdx, invocation->block_index);
    PLATFORM_COPY(threadIdx, invocation->thread_index);
    thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    shuffles[thread] = pending_copies[thread] = 0;
    is_reversed = invocation->is_reversed;
    body(*static_cast<const Args*>(invocation->args));
}

}  // namespace platform

#define PLATFORM_KERNEL(name, Args, max_threads, runner, cooperative)                                     \
    DEVICE void name##_body(const Args& __restrict__ args);                                               \
    const emulator::Kernel name##_entry = {MODULE_NAME,  #name,       platform::runner<Args, name##_body>, \
                                           sizeof(Args), max_threads, cooperative};                       \
    const bool name##_registered = emulator::emulator_register_kernel(&name##_entry);                     \
    DEVICE void name##_body(const Args& __restrict__ args)

#define PLATFORM_GLOBAL(Type, name, value)                                            \
    Type name = value;                                                                \
    const emulator::Global name##_entry = {MODULE_NAME, #name, &name, sizeof(Type)}; \
    const bool name##_registered = emulator::emulator_register_global(&name##_entry)

// The extra level expands a name that is itself a macro call, before it is pasted.
#define KERNEL(name, Args, max_threads) PLATFORM_KERNEL(name, Args, max_threads, run_grid, false)
#define COOPERATIVE_KERNEL(name, Args, max_threads, min_blocks_per_sm) \
    PLATFORM_KERNEL(name, Args, max_threads, run_thread, true)
#define DEVICE_GLOBAL(Type, name, value) PLATFORM_GLOBAL(Type, name, value)

DEVICE void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }

template <class To, class From> DEVICE To bit_cast(const From& from) { return __builtin_bit_cast(To, from); }

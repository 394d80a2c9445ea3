// What host-compiled kernels and the emulator know of each other. crates/emulator/src/kernels.rs is the other half.
#pragma once

// The instrumentation does not see into the calls that the compiler makes for copies and fills.
#ifdef EMULATOR_MEMCHECK
extern "C" void* memcpy(void*, const void*, __SIZE_TYPE__) __asm__("__tsan_memcpy");
extern "C" void* memmove(void*, const void*, __SIZE_TYPE__) __asm__("__tsan_memcpy");
extern "C" void* memset(void*, int, __SIZE_TYPE__) __asm__("__tsan_memset");
#endif

namespace emulator {

struct Index {
    unsigned x, y, z;
};

// A plain kernel runs its whole grid in one call. A cooperative one runs only the thread that is named here.
struct Invocation {
    const void* args;
    Index grid, block, block_index, thread_index;
    // Whether the last block and the last thread run first, and asynchronous copies finish late.
    bool is_reversed;
};

struct Kernel {
    const char* module;
    const char* name;
    void (*run)(const Invocation*);
    unsigned args_size, max_threads;
    bool cooperative;
};

struct Global {
    const char* module;
    const char* name;
    void* address;
    unsigned size;
};

enum class Scope : unsigned { Warp, Block };

extern "C" {
bool emulator_register_kernel(const Kernel*);
bool emulator_register_global(const Global*);
// Returns once every live thread of the scope has called it.
void emulator_wait(Scope);
// Of the device that runs the kernel, as 10 * major + minor.
unsigned emulator_capability();
// Abandons the launch.
[[noreturn]] void emulator_fault(const char* reason);
}

}  // namespace emulator

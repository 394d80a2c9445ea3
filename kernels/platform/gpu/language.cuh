// How functions, kernels and storage are declared on a GPU.
#pragma once

#define DEVICE __device__ __forceinline__
#define DEVICE_NOINLINE __device__ __noinline__
#define SHARED __shared__ __align__(16)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

// Without this, taking the address of the arguments makes every thread copy them to local memory.
#if __CUDA_ARCH__ >= 700
#define PLATFORM_IN_PLACE __grid_constant__
#else
#define PLATFORM_IN_PLACE
#endif

// A kernel whose threads never wait for one another.
#define KERNEL(name, Args, max_threads) \
    extern "C" __global__ void __launch_bounds__(max_threads) name(const PLATFORM_IN_PLACE Args args)

// A kernel with barriers, shuffles or reductions.
#define COOPERATIVE_KERNEL(name, Args, max_threads, min_blocks_per_sm) \
    extern "C" __global__ void __launch_bounds__(max_threads, min_blocks_per_sm) name(const PLATFORM_IN_PLACE Args args)

// A variable that the host finds by name.
#define DEVICE_GLOBAL(Type, name, value) \
    extern "C" {                         \
    __device__ Type name = value;        \
    }                                    \
    static_assert(true)

template <class To, class From> DEVICE To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

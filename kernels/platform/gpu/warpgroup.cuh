// See platform/warpgroup.cuh.
#pragma once

// Split products need more shared memory than a GeForce card gives a block, and would be slower there.
constexpr bool HAS_SPLIT_PRODUCTS = __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10;

DEVICE void require_split_products() {
    if (!HAS_SPLIT_PRODUCTS) __trap();
}

// For memory that the kernel does not write. The compiler cannot tell that an address in the arguments is global.
DEVICE float load_global(const float* at) { return __ldg(at); }

// The same value, which every lane must hold, in a form that lets the compiler see that.
DEVICE uint32_t warp_uniform(uint32_t value) { return shuffle_from(value, 0); }

// A barrier for the block, which its warps may reach at different places in the code.
DEVICE void sync_block_anywhere() { asm volatile("bar.sync 1;" ::: "memory"); }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

namespace platform {

// Keeps the compiler from moving a use of the totals across this point.
DEVICE void pin(Totals& totals) {
    UNROLL
    for (uint32_t i = 0; i < Totals::COUNT; ++i) asm volatile("" : "+f"(totals.value[i])::"memory");
}

}  // namespace platform

DEVICE uint32_t a_line(uint32_t i) { return platform::WgmmaShape::a_line(i); }
DEVICE uint32_t b_line(uint32_t i) { return platform::WgmmaShape::b_line(i); }

DEVICE void fence_panels() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void warpgroup_begin(Totals& totals) {
    platform::pin(totals);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void warpgroup_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

DEVICE void warpgroup_wait(Totals& totals) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    platform::pin(totals);
}

#define PLATFORM_4(i) \
    "+f"(totals.value[i]), "+f"(totals.value[i + 1]), "+f"(totals.value[i + 2]), "+f"(totals.value[i + 3])
#define PLATFORM_16(i) PLATFORM_4(i), PLATFORM_4(i + 4), PLATFORM_4(i + 8), PLATFORM_4(i + 12)
#define PLATFORM_WGMMA(type)                                                                                   \
    asm volatile(                                                                                              \
        "{ .reg .pred adds; setp.ne.b32 adds, %66, 0; "                                                        \
        "wgmma.mma_async.sync.aligned.m64n128k16.f32." type "." type " "                                       \
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "                              \
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "                     \
        "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "                     \
        "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "                    \
        "%64, %65, adds, 1, 1, %67, %68; }"                                                                    \
        : PLATFORM_16(0), PLATFORM_16(16), PLATFORM_16(32), PLATFORM_16(48)                                    \
        : "l"(a_descriptor), "l"(b_descriptor), "r"(int(adds)),                                                \
          "n"(int(A == Major::LINES)), "n"(int(B == Major::LINES)))

// Multiplies MMA_DEPTH values from `depth` on. The product replaces the totals, unless it `adds` to them.
template <Format FORMAT, Major A, Major B>
DEVICE void warpgroup_mma(Totals& totals, const Words* a, const Words* b, uint32_t depth, bool adds) {
    const uint64_t a_descriptor = platform::descriptor<A>(shared_address(a), depth);
    const uint64_t b_descriptor = platform::descriptor<B>(shared_address(b), depth);
    if constexpr (FORMAT == Format::HALF) PLATFORM_WGMMA("f16");
    else PLATFORM_WGMMA("bf16");
}

#else

DEVICE uint32_t a_line(uint32_t i) { return platform::ComposedShape::a_line(i); }
DEVICE uint32_t b_line(uint32_t i) { return platform::ComposedShape::b_line(i); }

DEVICE void fence_panels() {}
DEVICE void warpgroup_begin(Totals&) {}
DEVICE void warpgroup_commit() {}
DEVICE void warpgroup_wait(Totals&) {}

template <Format FORMAT, Major A, Major B>
DEVICE void warpgroup_mma(Totals& totals, const Words* a, const Words* b, uint32_t depth, bool adds) {
    platform::composed_mma<FORMAT, A, B>(totals, a, b, depth, adds);
}

#endif

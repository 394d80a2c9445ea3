// See platform/fragments.cuh.
#pragma once

// Two or four floats, as `load_global` of one.
template <class Run> DEVICE Run load_global(const Run* at) {
    if constexpr (sizeof(Run) == sizeof(float2)) return bit_cast<Run>(__ldg(reinterpret_cast<const float2*>(at)));
    else return bit_cast<Run>(__ldg(reinterpret_cast<const float4*>(at)));
}

// Barriers 0 and 1 are those of the whole block. With a number in a register, the kernel would reserve all sixteen.
DEVICE void await_turn(uint32_t warpgroup) {
    if (warpgroup == 0) asm volatile("bar.sync 2, 256;" ::: "memory");
    else asm volatile("bar.sync 3, 256;" ::: "memory");
}

DEVICE void pass_turn(uint32_t warpgroup) {
    if (warpgroup == 0) asm volatile("bar.arrive 3, 256;" ::: "memory");
    else asm volatile("bar.arrive 2, 256;" ::: "memory");
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

namespace platform {

template <uint32_t LINES> DEVICE void pin(Sums<LINES>& sums) {
    UNROLL
    for (float& value : sums.value) asm volatile("" : "+f"(value)::"memory");
}

}  // namespace platform

template <uint32_t LINES, uint32_t COUNT> DEVICE void warpgroup_begin(Sums<LINES>& sums, Words (&fragments)[COUNT]) {
    platform::pin(sums);
    UNROLL
    for (uint32_t i = 0; i < 4 * COUNT; ++i) asm volatile("" : "+r"(fragments[i / 4].word[i % 4])::"memory");
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

// Leaves the last committed products of panels running.
DEVICE void warpgroup_wait_previous(Totals&) { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

template <uint32_t LINES> DEVICE void warpgroup_wait(Sums<LINES>& sums) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    platform::pin(sums);
}

#define FRAGMENT_4(i) "+f"(sums.value[i]), "+f"(sums.value[i + 1]), "+f"(sums.value[i + 2]), "+f"(sums.value[i + 3])
#define FRAGMENT_16(i) FRAGMENT_4(i), FRAGMENT_4(i + 4), FRAGMENT_4(i + 8), FRAGMENT_4(i + 12)
#define FRAGMENT_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define FRAGMENT_NAMES_32 \
    FRAGMENT_NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define FRAGMENT_NAMES_64                                                                                 \
    FRAGMENT_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
                      ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define FRAGMENT_WGMMA(type, lines, names, a_and_b, adds_name, major_name, ...)                                   \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, " adds_name ", 0; "                                        \
                 "wgmma.mma_async.sync.aligned.m64n" lines "k16.f32." type "." type " {" names "}, " a_and_b      \
                 ", adds, 1, 1, " major_name "; }"                                                                \
                 : __VA_ARGS__                                                                                    \
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "l"(descriptor), "r"(int(adds)), \
                   "n"(int(B == Major::LINES)))
#define FRAGMENT_WGMMAS(type)                                                                                       \
    if constexpr (LINES == 32) {                                                                                    \
        FRAGMENT_WGMMA(type, "32", FRAGMENT_NAMES_16, "{%16, %17, %18, %19}, %20", "%21", "%22", FRAGMENT_16(0));   \
    } else if constexpr (LINES == 64) {                                                                             \
        FRAGMENT_WGMMA(type, "64", FRAGMENT_NAMES_32, "{%32, %33, %34, %35}, %36", "%37", "%38", FRAGMENT_16(0),    \
                       FRAGMENT_16(16));                                                                            \
    } else {                                                                                                        \
        FRAGMENT_WGMMA(type, "128", FRAGMENT_NAMES_64, "{%64, %65, %66, %67}, %68", "%69", "%70", FRAGMENT_16(0),   \
                       FRAGMENT_16(16), FRAGMENT_16(32), FRAGMENT_16(48));                                          \
    }

// Multiplies MMA_DEPTH values of the panel, from `depth` on. The product replaces the sums, unless it `adds` to them.
template <Format FORMAT, Major B, uint32_t LINES>
DEVICE void warpgroup_mma(Sums<LINES>& sums, const Words& a, const Words* b, uint32_t depth, bool adds) {
    const uint64_t descriptor = platform::descriptor<B>(shared_address(b), depth);
    if constexpr (FORMAT == Format::HALF) {
        FRAGMENT_WGMMAS("f16")
    } else {
        FRAGMENT_WGMMAS("bf16")
    }
}

#else

template <uint32_t LINES, uint32_t COUNT> DEVICE void warpgroup_begin(Sums<LINES>&, Words (&)[COUNT]) {}
DEVICE void warpgroup_wait_previous(Totals&) {}
template <uint32_t LINES> DEVICE void warpgroup_wait(Sums<LINES>&) {}

template <Format FORMAT, Major B, uint32_t LINES>
DEVICE void warpgroup_mma(Sums<LINES>& sums, const Words& a, const Words* b, uint32_t depth, bool adds) {
    platform::composed_mma<FORMAT, B>(sums, a, b, depth, adds);
}

#endif

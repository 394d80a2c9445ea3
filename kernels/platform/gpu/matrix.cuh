// See platform/matrix.cuh.
#pragma once

// The swizzled layouts of `wgmma` repeat every 1,024 bytes.
extern __shared__ __align__(1024) Words shared_by_launch[];

#define SHARED_BY_LAUNCH(Type, name) Type& name = *reinterpret_cast<Type*>(shared_by_launch)

#if __CUDA_ARCH__ >= 800

constexpr bool HAS_TENSOR_CORES = true;

DEVICE void require_tensor_cores() {}

DEVICE uint32_t shared_address(const void* pointer) { return uint32_t(__cvta_generic_to_shared(pointer)); }

// Starts copying `bytes`, at most 16, from global to shared memory. The rest of the target becomes zero.
DEVICE void cp_async(Words* target, const void* source, uint32_t bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(target)), "l"(source),
                 "r"(bytes));
}

DEVICE void cp_async_commit_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most PENDING of this thread's groups are unfinished.
template <int PENDING> DEVICE void cp_async_wait_group() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Each eight lanes name the rows of a matrix of 8 x 4 words in shared memory. A lane gets word (g, t) of all four.
DEVICE Words ldmatrix(const Words* row) {
    Words out;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(out.word[0]), "=r"(out.word[1]), "=r"(out.word[2]), "=r"(out.word[3])
                 : "r"(shared_address(row)));
    return out;
}

// The same for the transposes of four 8 x 8 matrices of 16-bit values: a lane gets value g of rows 2t and 2t + 1.
DEVICE Words ldmatrix_trans(const Words* row) {
    Words out;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(out.word[0]), "=r"(out.word[1]), "=r"(out.word[2]), "=r"(out.word[3])
                 : "r"(shared_address(row)));
    return out;
}

// Two values in a word, each rounded to nearest.
template <Format FORMAT> DEVICE uint32_t pack_pair(float low, float high) {
    uint32_t pair;
    if constexpr (FORMAT == Format::HALF) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

DEVICE uint32_t round_to_tf32(uint32_t bits) {
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
    return bits;
}

#define PLATFORM_MMA(shape, type)                                                                     \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "                               \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                             \
        : "+f"(totals[0]), "+f"(totals[1]), "+f"(totals[2]), "+f"(totals[3])                          \
        : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b_low), "r"(b_high))

template <Format FORMAT>
DEVICE void mma_sync(float (&totals)[4], const Words& a, uint32_t b_low, uint32_t b_high) {
    if constexpr (FORMAT == Format::HALF) PLATFORM_MMA("m16n8k16", "f16");
    else if constexpr (FORMAT == Format::BFLOAT16) PLATFORM_MMA("m16n8k16", "bf16");
    else PLATFORM_MMA("m16n8k8", "tf32");
}

#else

constexpr bool HAS_TENSOR_CORES = false;

DEVICE void require_tensor_cores() { __trap(); }
DEVICE void cp_async(Words*, const void*, uint32_t) {}
DEVICE void cp_async_commit_group() {}
template <int PENDING> DEVICE void cp_async_wait_group() {}
DEVICE Words ldmatrix(const Words*) { return {}; }
DEVICE Words ldmatrix_trans(const Words*) { return {}; }
template <Format FORMAT> DEVICE uint32_t pack_pair(float, float) { return 0; }
DEVICE uint32_t round_to_tf32(uint32_t bits) { return bits; }
template <Format FORMAT> DEVICE void mma_sync(float (&)[4], const Words&, uint32_t, uint32_t) {}

#endif

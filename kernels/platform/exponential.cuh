// The hardware's own power of two, in one instruction.
#pragma once

#include "platform.cuh"

// As accurate as `exp2`, but zero where that would be subnormal.
DEVICE float exp2_flushed(float x) {
#ifdef __CUDACC__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return x < -126 ? 0 : exp2(x);
#endif
}

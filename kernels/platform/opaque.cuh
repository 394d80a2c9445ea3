// A hint, which the emulator has no use for.
#pragma once

#include "platform.cuh"

// The same value, which the compiler then keeps in a register. Otherwise it may compute it anew from the thread's index
// in each turn of a loop. The whole warp must call this.
DEVICE uint32_t opaque(uint32_t value) {
#ifdef __CUDACC__
    return shuffle_xor(value, 0);
#else
    return value;
#endif
}

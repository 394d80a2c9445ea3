// Tensor cores, and the copies that feed them. They need sm_80.
//
// Every image must hold every kernel, so those for earlier GPUs get empty functions. A kernel that uses tensor cores
// starts with `require_tensor_cores()`, which traps there, so that launching it by mistake cannot pass for a result.
//
// In words of 32 bits the operands look alike in every format. With g = lane / 4 and t = lane % 4:
//   a is 16 x 8 words, of which a lane holds (g, t), (g + 8, t), (g, t + 4) and (g + 8, t + 4);
//   b is 8 x 8 words, one row for each column of the result, of which a lane holds (g, t) and (g, t + 4);
//   the totals are 16 x 8 floats, of which a lane holds (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).
#pragma once

#include "platform.cuh"

enum class Format { HALF, BFLOAT16, TF32 };

struct alignas(16) Words {
    uint32_t word[4];
};

// SHARED_BY_LAUNCH(Type, name) declares a `Type&` in shared memory. Unlike SHARED it may pass 48 KiB, and the host
// must give its size with the launch.

#ifdef __CUDACC__
#include "platform/gpu/matrix.cuh"
#else
#include "platform/host/matrix.cuh"
#endif

#include "attention/flash.cuh"

ATTENTION_KERNELS(4, 3, 2, BFLOAT16, false, 64, bfloat16_64)
ATTENTION_KERNELS(3, 2, 2, BFLOAT16, false, 128, bfloat16_128)

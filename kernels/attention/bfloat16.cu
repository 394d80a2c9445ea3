#include "attention/flash.cuh"

ATTENTION_KERNELS(BFLOAT16, false, 64, bfloat16_64)
ATTENTION_KERNELS(BFLOAT16, false, 128, bfloat16_128)

#include "attention/flash.cuh"

ATTENTION_KERNELS(HALF, false, 64, half_64)
ATTENTION_KERNELS(HALF, false, 128, half_128)

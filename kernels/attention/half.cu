#include "attention/flash.cuh"

ATTENTION_KERNELS(4, 3, 2, HALF, false, 64, half_64)
ATTENTION_KERNELS(3, 2, 2, HALF, false, 128, half_128)

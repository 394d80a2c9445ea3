#include "attention/flash.cuh"

ATTENTION_KERNELS(3, 3, 2, TF32, false, 64, tf32_64)
ATTENTION_KERNELS(2, 2, 2, TF32, false, 128, tf32_128)

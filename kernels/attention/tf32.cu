#include "attention/flash.cuh"

ATTENTION_KERNELS(TF32, false, 64, tf32_64)
ATTENTION_KERNELS(TF32, false, 128, tf32_128)

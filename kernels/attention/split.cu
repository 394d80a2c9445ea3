#include "attention/flash.cuh"

ATTENTION_KERNELS(3, 3, 2, TF32, true, 64, split_64)
ATTENTION_KERNELS(2, 2, 2, TF32, true, 128, split_128)

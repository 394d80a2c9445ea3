#include "attention/flash.cuh"

ATTENTION_KERNELS(TF32, true, 64, split_64)
ATTENTION_KERNELS(TF32, true, 128, split_128)

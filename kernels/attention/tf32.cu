#include "attention/flash.cuh"
#include "attention/tf32_tiles.cuh"

ATTENTION_KERNELS(3, 3, 2, tf32_64, Tf32Tiles<false, 64>)
ATTENTION_KERNELS(2, 2, 2, tf32_128, Tf32Tiles<false, 128>)

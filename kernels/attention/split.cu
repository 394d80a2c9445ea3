#include "attention/flash.cuh"
#include "attention/tf32_tiles.cuh"

ATTENTION_KERNELS(3, 3, 2, split_64, Tf32Tiles<true, 64>)
ATTENTION_KERNELS(2, 2, 2, split_128, Tf32Tiles<true, 128>)

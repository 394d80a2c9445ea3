#include "attention/flash.cuh"
#include "attention/half_tiles.cuh"

ATTENTION_KERNELS(4, 3, 3, bfloat16_64, HalfTiles<Format::BFLOAT16, 64>)
ATTENTION_KERNELS(3, 3, 2, bfloat16_128, HalfTiles<Format::BFLOAT16, 128>)

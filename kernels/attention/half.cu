#include "attention/flash.cuh"
#include "attention/half_tiles.cuh"

ATTENTION_KERNELS(4, 3, 3, half_64, HalfTiles<Format::HALF, 64>)
ATTENTION_KERNELS(3, 3, 2, half_128, HalfTiles<Format::HALF, 128>)

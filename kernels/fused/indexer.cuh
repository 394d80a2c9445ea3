// Finds an element of a fused program's operand.
#pragma once

#include "platform.cuh"

#include "abi/fused.h"

static DEVICE int64_t offset_of(const Indexer& indexer, uint32_t element) {
    int32_t offset = 0;
    NO_UNROLL
    for (uint32_t axis = 0; axis < indexer.rank; ++axis) {
        const Divisor& size = indexer.sizes[axis];
        const uint32_t above = (mul_high(element, size.multiplier) + element) >> size.shift;
        offset += int32_t(element - above * size.divisor) * indexer.strides[axis];
        element = above;
    }
    return offset;
}

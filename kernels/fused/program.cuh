// What both interpreters need to read a Program: the numbers of its formulas, and where an operand's elements are.
#pragma once

#include "platform.cuh"

#include "abi/formulas.h"
#include "abi/fused.h"

#define FORMULA_CODE(number, Name) CODE_##Name = number,
enum Code { FUSED_FORMULAS(FORMULA_CODE) };

static DEVICE uint32_t divide(uint32_t element, const Divisor& size) {
    return (mul_high(element, size.multiplier) + element) >> size.shift;
}

static DEVICE int64_t offset_of(const Indexer& indexer, uint32_t element) {
    int32_t offset = 0;
    NO_UNROLL
    for (uint32_t axis = 0; axis < indexer.rank; ++axis) {
        const Divisor& size = indexer.sizes[axis];
        const uint32_t above = divide(element, size);
        offset += int32_t(element - above * size.divisor) * indexer.strides[axis];
        element = above;
    }
    return offset;
}

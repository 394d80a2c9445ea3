// What the softmax leaves for each query.
#pragma once

#include "platform/exponential.cuh"

struct alignas(8) Statistics {
    float highest, highest_weight;
};

// Of a score less the highest. A weight too small for a normal float is zero, which no sum with 1 can tell.
DEVICE float exponential(float x) { return exp2_flushed(x * 1.4426950408889634f); }

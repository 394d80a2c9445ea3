// Turns positions in a grid into their numbers in c order.
#pragma once

#include "common/access.cuh"

#include "abi/index.h"

// For one vector of the list. A position outside the grid is posted, and becomes `args.outside`.
static DEVICE Vec<int64_t> flat_indices(const FlattenArgs& args, const Place<2>& place) {
    Vec<int64_t> flat = {};
    uint32_t bad_lanes = 0;
    NO_UNROLL
    for (uint32_t axis = 0; axis < args.depth; ++axis) {
        const int64_t first = place.at[0] + axis * args.coordinate_stride;
        const Vec<int64_t> along = load_vec<int64_t>(args.coordinates, first, args.offsets.strides[0][0], place.valid);
        FOR_EACH_LANE(j) {
            if (j >= place.valid) continue;
            if (!check_index(along.lane[j], args.sizes[axis], args.assert_slot)) bad_lanes |= 1 << j;
            else flat.lane[j] = flat.lane[j] * args.sizes[axis] + along.lane[j];
        }
    }
    FOR_EACH_LANE(j) if (bad_lanes >> j & 1) flat.lane[j] = args.outside;
    return flat;
}

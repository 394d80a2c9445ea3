// Copies by index. A bad index is posted, and gives zeros.
#include "common/access.cuh"

#include "abi/index.h"

template <class Word> static DEVICE void gather_pack(const GatherArgs& args) {
    if (thread_number() >= args.walk.count) return;
    const auto place = locate(args.walk, thread_number(), PACK);
    const int64_t* const strides = args.walk.strides[0];
    const Word* const source = pointer<Word>(args.source, place.at[1]);

    Pack<Word> pack = {};
    if (strides[2] == 0) {
        const int64_t index = load<int64_t>(args.indices, place.at[2]);
        if (check_index(index, args.axis_size, args.fault)) {
            pack = read_pack(source + index * args.axis_stride, strides[1], place.valid);
        }
    } else {
        const Pack<int64_t> indices = load_pack<int64_t>(args.indices, place.at[2], strides[2], place.valid);
        FOR_EACH_LANE(j) {
            if (j < place.valid && check_index(indices.lane[j], args.axis_size, args.fault)) {
                pack.lane[j] = source[indices.lane[j] * args.axis_stride + j * strides[1]];
            }
        }
    }
    write_pack(pointer<Word>(args.target, place.at[0]), strides[0], place.valid, pack);
}

KERNEL(gather_1, GatherArgs, THREADS) { gather_pack<uint8_t>(args); }
KERNEL(gather_2, GatherArgs, THREADS) { gather_pack<uint16_t>(args); }
KERNEL(gather_4, GatherArgs, THREADS) { gather_pack<uint32_t>(args); }
KERNEL(gather_8, GatherArgs, THREADS) { gather_pack<uint64_t>(args); }

KERNEL(flatten_indices, FlattenArgs, THREADS) {
    if (thread_number() >= args.walk.count) return;
    const auto place = locate(args.walk, thread_number());
    int64_t flat = 0;
    for (uint32_t axis = 0; axis < args.depth; ++axis) {
        const int64_t coordinate = load<int64_t>(args.coordinates, place.at[1] + axis * args.coordinate_stride);
        if (!check_index(coordinate, args.sizes[axis], args.fault)) {
            flat = args.outside;
            break;
        }
        flat = flat * args.sizes[axis] + coordinate;
    }
    store(args.target, place.at[0], flat);
}

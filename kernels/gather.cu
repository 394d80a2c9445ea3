// Copies by index. A bad index is posted, and gives zeros.
#include "coordinates.cuh"

template <class Word> static DEVICE void gather_vec(const GatherArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), VEC_SIZE);
    const int64_t* const strides = args.offsets.strides[0];
    const Word* const source = pointer<Word>(args.source, place.at[1]);

    Vec<Word> vec = {};
    if (strides[2] == 0) {
        const int64_t index = load<int64_t>(args.indices, place.at[2]);
        if (check_index(index, args.axis_size, args.assert_slot)) {
            vec = read_vec(source + index * args.axis_stride, strides[1], place.valid);
        }
    } else {
        const Vec<int64_t> indices = load_vec<int64_t>(args.indices, place.at[2], strides[2], place.valid);
        FOR_EACH_LANE(j) {
            if (j < place.valid && check_index(indices.lane[j], args.axis_size, args.assert_slot)) {
                vec.lane[j] = source[indices.lane[j] * args.axis_stride + j * strides[1]];
            }
        }
    }
    write_vec(pointer<Word>(args.target, place.at[0]), strides[0], place.valid, vec);
}

KERNEL(gather_1, GatherArgs, THREADS) { gather_vec<uint8_t>(args); }
KERNEL(gather_2, GatherArgs, THREADS) { gather_vec<uint16_t>(args); }
KERNEL(gather_4, GatherArgs, THREADS) { gather_vec<uint32_t>(args); }
KERNEL(gather_8, GatherArgs, THREADS) { gather_vec<uint64_t>(args); }

KERNEL(flatten_indices, FlattenArgs, THREADS) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), VEC_SIZE);
    store_vec(args.target, place.at[1], args.offsets.strides[0][1], place.valid, flat_indices(args, place));
}

// The updaters. Each reads a gradient and its states once, and writes the update and the new states.
#include "common/access.cuh"

#include "abi/update.h"

// Turns `gradient` into the update. The rules' states and parameters are listed in `Rule`.
template <class T> static DEVICE void apply(Rule rule, const T* p, T& gradient, T& first, T& second, [[maybe_unused]] T& third) {
    switch (rule) {
        case Rule::Adam:
            first = p[2] * first + (T(1) - p[2]) * gradient * gradient;
            second = p[1] * second + (T(1) - p[1]) * gradient;
            gradient = p[0] * second / (sqrt(first) + p[3]);
            break;
    }
}

template <class T> static DEVICE void update_pack(const UpdateArgs& args) {
    if (thread_number() >= args.walk.count) return;
    const auto place = locate(args.walk, thread_number(), PACK);
    const int64_t* const strides = args.walk.strides[0];

    T parameters[UPDATE_PARAMETERS];
    UNROLL
    for (uint32_t i = 0; i < UPDATE_PARAMETERS; ++i) parameters[i] = from_bits<T>(args.parameters[i]);
    Pack<T> packs[UPDATE_ARRAYS];
    UNROLL
    for (uint32_t i = 0; i < UPDATE_ARRAYS; ++i) {
        packs[i] = load_pack<T>(args.inputs[i], place.at[UPDATE_ARRAYS + i], strides[UPDATE_ARRAYS + i], place.valid);
    }
    FOR_EACH_LANE(j) apply(args.rule, parameters, packs[0].lane[j], packs[1].lane[j], packs[2].lane[j], packs[3].lane[j]);
    UNROLL
    for (uint32_t i = 0; i < UPDATE_ARRAYS; ++i) {
        if (args.outputs[i].address != 0) store_pack(args.outputs[i], place.at[i], strides[i], place.valid, packs[i]);
    }
}

KERNEL(update_f32, UpdateArgs, THREADS) { update_pack<float>(args); }
KERNEL(update_f64, UpdateArgs, THREADS) { update_pack<double>(args); }

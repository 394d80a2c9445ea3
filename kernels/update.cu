// The updaters. Each reads a gradient and its states once, and writes the update and the new states.
#include "common/access.cuh"

#include "abi/update.h"

constexpr float MIN_HALF = 0x1p-24f, MAX_HALF = 65504.0f;

// Moves a running mean towards `value`.
template <class T> static DEVICE T blend(T mean, T value, T decay) { return decay * mean + (T(1) - decay) * value; }

// Returns the update for gradient g. The rules' states and parameters are listed in `Rule`.
template <class T> static DEVICE T apply(const UpdateArgs& args, const T* p, T g, T& first, T& second, T& third) {
    // A state that later steps divide by must survive being stored. Squares leave the range of HALF easily, and a
    // mean divided by epsilon alone would wreck the weights.
    const auto divisor = [&](T value) {
        const bool is_narrow = args.outputs[1].dtype == Type::F16 && value > T(0);
        return is_narrow ? clamp(value, T(MIN_HALF), T(MAX_HALF)) : value;
    };
    T scale, update;
    switch (args.rule) {
        case Rule::Nesterovs: {
            const T coasting = p[1] * first;
            first = coasting - p[0] * g;
            return coasting - (T(1) + p[1]) * first;
        }
        case Rule::AdaGrad:
            scale = first + g * g;
            update = p[0] * g / (sqrt(scale) + p[1]);
            break;
        case Rule::RmsProp:
            scale = blend(first, g * g, p[1]);
            update = p[0] * g / (sqrt(scale) + p[2]);
            break;
        case Rule::AdaDelta:
            scale = blend(first, g * g, p[0]);
            update = g * (sqrt(second + p[1]) / sqrt(scale + p[1]));
            second = divisor(blend(second, update * update, p[0]));
            break;
        case Rule::AdaMax:
            second = blend(second, g, p[1]);
            scale = maximum(p[2] * first, fabs(g)) + T(1e-32);
            update = p[0] * second / scale;
            break;
        default: {
            second = blend(second, g, p[1]);
            scale = args.rule == Rule::AdaBelief ? blend(first, square(g - second), p[2]) + p[3]
                                                 : blend(first, g * g, p[2]);
            const T mean = args.rule == Rule::Nadam ? blend(second, g, p[1]) : second;
            const T peak = args.rule == Rule::AmsGrad ? maximum(third, scale) : scale;
            update = p[0] * mean / (sqrt(peak) + p[3]);
            third = divisor(peak);
        }
    }
    first = divisor(scale);
    return update;
}

template <class T> static DEVICE void update_vec(const UpdateArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), VEC_SIZE);
    const int64_t* const strides = args.offsets.strides[0];

    T parameters[UPDATE_PARAMETERS];
    UNROLL
    for (uint32_t i = 0; i < UPDATE_PARAMETERS; ++i) parameters[i] = from_bits<T>(args.parameters[i]);
    Vec<T> vecs[UPDATE_ARRAYS];
    UNROLL
    for (uint32_t i = 0; i < UPDATE_ARRAYS; ++i) {
        vecs[i] = load_vec<T>(args.inputs[i], place.at[UPDATE_ARRAYS + i], strides[UPDATE_ARRAYS + i], place.valid);
    }
    FOR_EACH_LANE(j) {
        T& gradient = vecs[0].lane[j];
        gradient = apply(args, parameters, gradient, vecs[1].lane[j], vecs[2].lane[j], vecs[3].lane[j]);
    }
    UNROLL
    for (uint32_t i = 0; i < UPDATE_ARRAYS; ++i) {
        if (args.outputs[i].address != 0) store_vec(args.outputs[i], place.at[i], strides[i], place.valid, vecs[i]);
    }
}

KERNEL(update_f32, UpdateArgs, THREADS) { update_vec<float>(args); }
KERNEL(update_f64, UpdateArgs, THREADS) { update_vec<double>(args); }

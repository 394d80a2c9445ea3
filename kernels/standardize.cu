// (x - mean) / deviation * gain + bias over groups of elements, and its gradient.
//
// A group is read once for each sum and once more for the result. All but the first of those reads hit the caches.
#include "common/access.cuh"
#include "common/group.cuh"

#include "abi/standardize.h"

namespace {

template <class T> struct Group {
    const StandardizeArgs& args;
    Place<5> origin;
    uint32_t lane, vecs;
    T mean, scale;

    DEVICE explicit Group(const StandardizeArgs& arguments) : args(arguments) {
        const uint32_t span = args.lanes * args.lane_step;
        const uint32_t in_block = threadIdx.x / span * args.lane_step + threadIdx.x % args.lane_step;
        const uint32_t number = blockIdx.x * (THREADS / args.lanes) + in_block;
        const bool is_live = number < args.groups.count;
        origin = locate(args.groups, is_live ? number : 0);
        lane = threadIdx.x % span / args.lane_step;
        vecs = is_live ? args.members.count : 0;

        // Measured from one of its elements, a constant group has exactly its mean and no deviation.
        const T pivot = is_live ? load<T>(args.operands[STANDARDIZE_X], origin.at[STANDARDIZE_X]) : T(0);
        mean = pivot + average_of_x([&](T x) { return x - pivot; });
        const T variance = average_of_x([&](T x) { return square(x - mean); });
        scale = T(1) / sqrt(args.epsilon < 0 ? variance : variance + T(args.epsilon));
    }

    // ND4J adds no epsilon. Instead it gives zero for NaN, which is what a group with no deviation comes to.
    DEVICE T or_zero(T x) const { return args.epsilon < 0 && is_nan(x) ? T(0) : x; }

    template <class Visit> DEVICE void for_each_vec(Visit visit) const {
        for (uint32_t vec = lane; vec < vecs; vec += args.lanes) visit(locate(args.members, vec, VEC_SIZE));
    }

    DEVICE Vec<T> read(size_t operand, const Place<5>& place) const {
        const int64_t offset = origin.at[operand] + place.at[operand];
        return load_vec<T>(args.operands[operand], offset, args.members.strides[0][operand], place.valid);
    }

    DEVICE void write(size_t operand, const Place<5>& place, const Vec<T>& vec) const {
        const int64_t offset = origin.at[operand] + place.at[operand];
        store_vec(args.operands[operand], offset, args.members.strides[0][operand], place.valid, vec);
    }

    DEVICE Vec<T> standardized(const Place<5>& place) const {
        return convert_vec<T>(read(STANDARDIZE_X, place), [&](T x) { return (x - mean) * scale; });
    }

    DEVICE T average(T partial_sum) const {
        const auto add = [](T one, T other) { return one + other; };
        return group_reduce(partial_sum, args.lanes, args.lane_step, add) / T(args.count);
    }

    template <class Term> DEVICE T average_of_x(Term term) const {
        T sum = 0;
        for_each_vec([&](const Place<5>& place) {
            const Vec<T> x = read(STANDARDIZE_X, place);
            FOR_EACH_LANE(j) if (j < place.valid) sum += term(x.lane[j]);
        });
        return average(sum);
    }
};

template <class T> DEVICE void forward(const StandardizeArgs& args) {
    const Group<T> group(args);
    group.for_each_vec([&](const Place<5>& place) {
        const Vec<T> gain = group.read(STANDARDIZE_GAIN, place), bias = group.read(STANDARDIZE_OTHER, place);
        Vec<T> y = group.standardized(place);
        FOR_EACH_LANE(j) y.lane[j] = group.or_zero(y.lane[j]) * gain.lane[j] + bias.lane[j];
        group.write(STANDARDIZE_RESULT, place, y);
    });
}

// With y the standardized x and g its gradient, that of x is (g - mean(g) - y mean(g y)) / deviation.
template <class T> DEVICE void backward(const StandardizeArgs& args) {
    const Group<T> group(args);
    T sum = 0, weighted_sum = 0;
    group.for_each_vec([&](const Place<5>& place) {
        const Vec<T> gain = group.read(STANDARDIZE_GAIN, place), gradient = group.read(STANDARDIZE_OTHER, place);
        const Vec<T> y = group.standardized(place);
        FOR_EACH_LANE(j) {
            if (j >= place.valid) continue;
            sum += gradient.lane[j] * gain.lane[j];
            weighted_sum += gradient.lane[j] * gain.lane[j] * y.lane[j];
        }
    });
    const T mean = group.average(sum), weighted_mean = group.average(weighted_sum);

    group.for_each_vec([&](const Place<5>& place) {
        const Vec<T> gain = group.read(STANDARDIZE_GAIN, place), gradient = group.read(STANDARDIZE_OTHER, place);
        const Vec<T> y = group.standardized(place);
        Vec<T> result, gain_terms;
        FOR_EACH_LANE(j) {
            const T centred = gradient.lane[j] * gain.lane[j] - mean;
            result.lane[j] = group.or_zero((centred - y.lane[j] * weighted_mean) * group.scale);
            gain_terms.lane[j] = gradient.lane[j] * group.or_zero(y.lane[j]);
        }
        group.write(STANDARDIZE_RESULT, place, result);
        if (args.operands[STANDARDIZE_GAIN_TERMS].address != 0) group.write(STANDARDIZE_GAIN_TERMS, place, gain_terms);
    });
}

}  // namespace

COOPERATIVE_KERNEL(standardize_f32, StandardizeArgs, THREADS, 4) { forward<float>(args); }
COOPERATIVE_KERNEL(standardize_f64, StandardizeArgs, THREADS, 2) { forward<double>(args); }
COOPERATIVE_KERNEL(standardize_gradient_f32, StandardizeArgs, THREADS, 3) { backward<float>(args); }
COOPERATIVE_KERNEL(standardize_gradient_f64, StandardizeArgs, THREADS, 2) { backward<double>(args); }

// The elementwise kernel. A family's file lists formulas, and ends with MAP_KERNELS(its name).
//
//     FORMULA(Softsign, REAL) { return x / (T(1) + fabs(x)); }
//
// A formula sees its inputs x, y and z, its parameters p[0] to p[3], and `site`. The build makes each a
// constant in Rust that holds its line number. The kernel picks one by that number at run time, which costs nothing
// beside the memory traffic.
#pragma once

#include "common/access.cuh"
#include "common/generator.cuh"

#include "abi/map.h"

// The compute types for which a formula is compiled. A REAL formula takes integers as doubles.
enum class Domain { NONE, ANY, REAL, INTEGER };

// Which element this is, for formulas that make values rather than transform them.
struct Site {
    uint64_t index, length;
    Generator random;
};

#define FORMULA_PARAMETERS                                                                         \
    [[maybe_unused]] T x, [[maybe_unused]] T y, [[maybe_unused]] T z, [[maybe_unused]] const T* p, \
        [[maybe_unused]] const Site& site

// Only the module that gathers several families gives them other starts.
#define FAMILY_START 0

#define FORMULA(Name, DOMAIN)                                         \
    namespace {                                                       \
    struct Name {                                                     \
        static constexpr Domain domain = Domain::DOMAIN;              \
        template <class T> static DEVICE T apply(FORMULA_PARAMETERS); \
    };                                                                \
    template <> struct OnLine<FAMILY_START + __LINE__> : Name {};     \
    }                                                                 \
    template <class T> DEVICE T Name::apply(FORMULA_PARAMETERS)

namespace {

template <uint32_t LINE> struct OnLine {
    static constexpr Domain domain = Domain::NONE;
};

// Whether the lines [FROM, TO) have a formula that is compiled for T.
template <class T, uint32_t FROM, uint32_t TO> DEVICE constexpr bool has_formula() {
    if constexpr (TO - FROM > 1)
        return has_formula<T, FROM, (FROM + TO) / 2>() || has_formula<T, (FROM + TO) / 2, TO>();
    else
        return OnLine<FROM>::domain == Domain::ANY ||
               OnLine<FROM>::domain == (IS_REAL<T> ? Domain::REAL : Domain::INTEGER);
}

template <class T> struct Operands {
    Vec<T> x, y, z;
    T parameters[MAP_PARAMETERS];
    Site site;
    int64_t index_stride;
};

// A binary search among the lines [FROM, TO). Every thread takes the same branches.
template <class T, uint32_t FROM, uint32_t TO>
DEVICE void evaluate(uint32_t formula, const Operands<T>& in, Vec<T>& out) {
    if constexpr (TO - FROM > 1) {
        constexpr uint32_t MIDDLE = (FROM + TO) / 2;
        if constexpr (!has_formula<T, FROM, MIDDLE>()) evaluate<T, MIDDLE, TO>(formula, in, out);
        else if constexpr (!has_formula<T, MIDDLE, TO>()) evaluate<T, FROM, MIDDLE>(formula, in, out);
        else if (formula < MIDDLE) evaluate<T, FROM, MIDDLE>(formula, in, out);
        else evaluate<T, MIDDLE, TO>(formula, in, out);
    } else if constexpr (has_formula<T, FROM, TO>()) {
        FOR_EACH_LANE(j) {
            const Site site = {in.site.index + j * in.index_stride, in.site.length, in.site.random};
            out.lane[j] =
                OnLine<FROM>::template apply<T>(in.x.lane[j], in.y.lane[j], in.z.lane[j], in.parameters, site);
        }
    }
}

template <class T, uint32_t LINES> DEVICE void map_vec(const MapArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number(), VEC_SIZE);
    const int64_t* const strides = args.offsets.strides[0];

    Operands<T> in;
    in.x = load_vec<T>(args.inputs[0], place.at[1], strides[1], place.valid);
    in.y = load_vec<T>(args.inputs[1], place.at[2], strides[2], place.valid);
    in.z = load_vec<T>(args.inputs[2], place.at[3], strides[3], place.valid);
    UNROLL
    for (uint32_t i = 0; i < MAP_PARAMETERS; ++i) in.parameters[i] = from_bits<T>(args.parameters[i]);
    in.site = {uint64_t(place.at[4]), args.length, {args.random_root, args.random_node}};
    in.index_stride = strides[4];

    Vec<T> out = {};
    evaluate<T, 0, LINES>(args.formula, in, out);
    store_vec(args.output, place.at[0], strides[0], place.valid, out);
}

}  // namespace

// For a family whose formulas are all REAL.
#define REAL_MAP_KERNELS(family)                                                    \
    KERNEL(family##_f32, MapArgs, THREADS) { map_vec<float, __LINE__>(args); }     \
    KERNEL(family##_f64, MapArgs, THREADS) { map_vec<double, __LINE__>(args); }

#define MAP_KERNELS(family)                                                         \
    REAL_MAP_KERNELS(family)                                                        \
    KERNEL(family##_i64, MapArgs, THREADS) { map_vec<int64_t, __LINE__>(args); }   \
    KERNEL(family##_u64, MapArgs, THREADS) { map_vec<uint64_t, __LINE__>(args); }

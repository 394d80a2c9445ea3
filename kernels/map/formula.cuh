// The elementwise kernel. A family's file lists formulas, and ends with MAP_KERNELS(its name).
//
//     FORMULA(Softsign, REAL) { return x / (T(1) + fabs(x)); }
//
// A formula sees its inputs x, y and z, its parameters p[0] to p[3], and `site`. The build numbers the
// formulas, in a header for the kernels and in a constant for Rust. The kernel picks one by that number at run time,
// which costs nothing beside the memory traffic.
#pragma once

#include "common/access.cuh"
#include "common/generator.cuh"

#include "abi/formulas.h"
#include "abi/map.h"

// The compute types for which a formula is compiled. A REAL formula takes integers as doubles.
enum class Domain { ANY, REAL, INTEGER };

// Which element this is, for formulas that make values rather than transform them.
struct Site {
    uint64_t index, length;
    Generator random;
};

#define FORMULA_PARAMETERS                                                                         \
    [[maybe_unused]] T x, [[maybe_unused]] T y, [[maybe_unused]] T z, [[maybe_unused]] const T* p, \
        [[maybe_unused]] const Site& site

#define FORMULA(Name, DOMAIN)                                         \
    namespace {                                                       \
    struct Name {                                                     \
        static constexpr Domain domain = Domain::DOMAIN;              \
        template <class T> static DEVICE T apply(FORMULA_PARAMETERS); \
    };                                                                \
    }                                                                 \
    template <class T> DEVICE T Name::apply(FORMULA_PARAMETERS)

namespace {

template <class T> struct Operands {
    Vec<T> x, y, z;
    T parameters[MAP_PARAMETERS];
    Site site;
    int64_t index_stride;
};

// Does nothing unless the formula is compiled for T.
template <class Formula, class T> DEVICE void apply_to_vec(const Operands<T>& in, Vec<T>& out) {
    if constexpr (Formula::domain == Domain::ANY || Formula::domain == (IS_REAL<T> ? Domain::REAL : Domain::INTEGER)) {
        FOR_EACH_LANE(j) {
            const Site site = {in.site.index + j * in.index_stride, in.site.length, in.site.random};
            out.lane[j] = Formula::template apply<T>(in.x.lane[j], in.y.lane[j], in.z.lane[j], in.parameters, site);
        }
    }
}

// Applies one of the module's formulas. Every thread takes the same one.
template <class T> DEVICE void evaluate(uint32_t formula, const Operands<T>& in, Vec<T>& out);

#define FORMULA_CASE(number, Name) \
    case number: return apply_to_vec<Name>(in, out);

// Defines `evaluate` over one of the lists in formulas.h.
#define DEFINE_EVALUATE(LIST)                                                                       \
    namespace {                                                                                     \
    template <class T> DEVICE void evaluate(uint32_t formula, const Operands<T>& in, Vec<T>& out) { \
        switch (formula) { LIST(FORMULA_CASE) }                                                     \
    }                                                                                               \
    }

template <class T> DEVICE void map_vec(const MapArgs& args) {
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
    evaluate(args.formula, in, out);
    store_vec(args.output, place.at[0], strides[0], place.valid, out);
}

}  // namespace

#define MAP_KERNEL(name, T) \
    KERNEL(name, MapArgs, THREADS) { map_vec<T>(args); }

// The interpreter gathers the formulas of several families, and wants none of their kernels.
#ifdef FORMULAS_ONLY
#define REAL_MAP_KERNELS(family)
#define MAP_KERNELS(family)
#else
// For a family whose formulas are all REAL.
#define REAL_MAP_KERNELS(family) \
    DEFINE_EVALUATE(FORMULAS_OF_##family) MAP_KERNEL(family##_f32, float) MAP_KERNEL(family##_f64, double)
#define MAP_KERNELS(family) \
    REAL_MAP_KERNELS(family) MAP_KERNEL(family##_i64, int64_t) MAP_KERNEL(family##_u64, uint64_t)
#endif

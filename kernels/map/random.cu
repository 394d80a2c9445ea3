// Values made from an element's index, with or without ND4J's generator.
#include "map/formula.cuh"

// p0, p0 + p1, p0 + 2 p1, and so on.
FORMULA(Sequence, ANY) { return p[0] + T(site.index) * p[1]; }
// From p0 to p1, or from p0 in steps of p2 unless that is zero.
FORMULA(Linspace, REAL) {
    if (p[2] != T(0)) return p[0] + T(site.index) * p[2];
    const T share = site.length > 1 ? T(site.index) / T(site.length - 1) : T(0);
    return p[0] * (T(1) - share) + p[1] * share;
}
// y where the index is x, else z.
FORMULA(OneHot, ANY) { return T(site.index) == x ? y : z; }
FORMULA(IndexBelow, ANY) { return T(site.index) < x; }
// x on the diagonals that are numbered, else y. An index before the first wraps, and so is beyond the last.
FORMULA(InBand, ANY) { return site.index < site.length ? x : y; }

FORMULA(Uniform, REAL) { return site.random.between(site.index, p[0], p[1]); }
// Mean x, standard deviation p1.
FORMULA(Gaussian, REAL) { return site.random.normal<T>(site.index, site.length) * p[1] + x; }
// 1 with probability x.
FORMULA(Bernoulli, REAL) { return site.random.unit<T>(site.index) <= x; }
// Keeps x with probability p0.
FORMULA(Dropout, REAL) { return site.random.unit<T>(site.index) < p[0] ? x : T(0); }
FORMULA(InvertedDropout, REAL) { return site.random.unit<T>(site.index) < p[0] ? x / p[0] : T(0); }

MAP_KERNELS(random)

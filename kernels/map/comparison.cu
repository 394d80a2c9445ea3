// Comparisons, logic, and ND4J's numbered conditions.
#include "map/formula.cuh"

// The gap between two 64-bit integers fits only an unsigned one.
template <class T> static DEVICE bool is_within(T x, T y, T tolerance) {
    if constexpr (IS_REAL<T>) return x == y || fabs(x - y) <= tolerance;
    else return (x > y ? uint64_t(x) - uint64_t(y) : uint64_t(y) - uint64_t(x)) <= uint64_t(magnitude(tolerance));
}

// `mode` is the index of one of org.nd4j.linalg.indexing.conditions.
template <class T> static DEVICE bool matches(T x, T mode, T reference, T tolerance) {
    switch (int(mode)) {
        case 0: return is_within(x, reference, tolerance);
        case 1: return !is_within(x, reference, tolerance) && !is_nan(x) && !is_nan(reference);
        case 2: return x < reference;
        case 3: return x > reference;
        case 4: return x <= reference;
        case 5: return x >= reference;
        case 6: return magnitude(x) < reference;
        case 7: return magnitude(x) > reference;
        case 8: return is_infinite(x);
        case 9: return is_nan(x);
        case 10: return x == reference;
        case 11: return x != reference;
        case 12: return magnitude(x) >= reference;
        case 13: return magnitude(x) <= reference;
        case 14: return is_finite(x);
        case 15: return !is_finite(x);
        default: return false;
    }
}

template <class T> static DEVICE T relative_error(T x, T y) {
    return x == y ? T(0) : fabs(x - y) / (fabs(x) + fabs(y));
}

FORMULA(Equal, ANY) { return x == y; }
FORMULA(NotEqual, ANY) { return x != y; }
FORMULA(Less, ANY) { return x < y; }
FORMULA(LessOrEqual, ANY) { return x <= y; }
FORMULA(Greater, ANY) { return x > y; }
FORMULA(GreaterOrEqual, ANY) { return x >= y; }
FORMULA(AlmostEqual, ANY) { return is_within(x, y, T(1e-12)); }
// Whether x and y are further apart than p2: absolutely and, unless they are integers, relatively too.
FORMULA(Differs, ANY) {
    if constexpr (IS_REAL<T>) {
        const T tolerance = fabs(p[2]) * maximum(T(1), maximum(fabs(x), fabs(y)));
        return x != y && !(is_finite(x) && is_finite(y) && fabs(x - y) <= tolerance);
    } else {
        return !is_within(x, y, p[2]);
    }
}

FORMULA(IsNan, ANY) { return is_nan(x); }
FORMULA(IsInfinite, ANY) { return is_infinite(x); }
FORMULA(IsFinite, ANY) { return is_finite(x); }
FORMULA(IsNotFinite, ANY) { return !is_finite(x); }
FORMULA(IsPositive, ANY) { return x > T(0); }
FORMULA(IsNegative, ANY) { return is_negative(x); }

// In these four, p0 is the value that counts as false.
FORMULA(Not, ANY) { return x == p[0]; }
FORMULA(And, ANY) { return x != p[0] && y != p[0]; }
FORMULA(Or, ANY) { return x != p[0] || y != p[0]; }
FORMULA(Xor, ANY) { return (x != p[0]) != (y != p[0]); }
// ND4J's "logical" ops on numbers work on the bits of their integer parts.
FORMULA(IntegerAnd, ANY) { return T(to_integer(x) & to_integer(y)); }
FORMULA(IntegerOr, ANY) { return T(to_integer(x) | to_integer(y)); }
FORMULA(IntegerXor, ANY) { return T(to_integer(x) ^ to_integer(y)); }
FORMULA(Nand, ANY) { return to_integer(x) == 0 || to_integer(y) == 0; }

// Parameters: reference, tolerance, mode.
FORMULA(Matches, ANY) { return matches(x, p[2], p[0], p[1]); }
// The same, with y as the reference.
FORMULA(MatchesOperand, ANY) { return matches(x, p[2], y, p[1]); }
// Parameters of these three: reference, replacement, tolerance, mode.
FORMULA(SetWhereMatches, ANY) { return matches(x, p[3], p[0], p[2]) ? p[1] : x; }
FORMULA(ReplaceWhereMatches, ANY) { return matches(x, p[3], p[0], p[2]) ? y : x; }
FORMULA(TakeWhereMatches, ANY) { return matches(y, p[3], p[0], p[2]) ? y : x; }
FORMULA(ReplaceNan, ANY) { return is_nan(x) ? y : x; }

FORMULA(RelativeError, REAL) { return relative_error(x, y); }
FORMULA(RelativeErrorAbove, REAL) { return relative_error(x, y) > p[0]; }
FORMULA(BothErrorsAbove, REAL) { return relative_error(x, y) > p[0] && fabs(x - y) >= p[1]; }

MAP_KERNELS(comparison)

// Rounding, remainders and powers.
#include "map/formula.cuh"

template <class T> static DEVICE T power(T base, T exponent) {
    if constexpr (IS_REAL<T>) {
        return exponent == T(2) ? base * base : pow(base, exponent);
    } else {
        if (is_negative(exponent) && magnitude(base) != 1) return 0;
        uint64_t result = 1, factor = base;
        for (uint64_t rest = magnitude(exponent); rest != 0; rest /= 2, factor *= factor) {
            result *= rest % 2 ? factor : 1;
        }
        return T(result);
    }
}

FORMULA(Floor, ANY) {
    if constexpr (IS_REAL<T>) return floor(x);
    else return x;
}
FORMULA(Ceiling, ANY) {
    if constexpr (IS_REAL<T>) return ceil(x);
    else return x;
}
// Ties go away from zero.
FORMULA(Round, ANY) {
    if constexpr (IS_REAL<T>) return round(x);
    else return x;
}
// Ties go to the even neighbour.
FORMULA(RoundToEven, REAL) { return rint(x); }

FORMULA(FloorDivide, ANY) { return floored_quotient(x, y); }
FORMULA(FloorMod, ANY) { return floored_remainder(x, y); }
FORMULA(FMod, ANY) { return truncated_remainder(x, y); }
// IEEE 754's: x less the nearest multiple of y.
FORMULA(Remainder, ANY) {
    if constexpr (IS_REAL<T>) {
        return remainder(x, y);
    } else {
        const T rest = truncated_remainder(x, y);
        const uint64_t near = magnitude(rest), far = uint64_t(magnitude(y)) - near;
        if (near < far || (near == far && quotient(x, y) % 2 == 0)) return rest;
        return T(is_negative(rest) ? far : 0 - far);
    }
}
// ND4J's `mod`: it has the sign of y for floats, and of x for integers.
FORMULA(Mod, ANY) {
    if constexpr (IS_REAL<T>) return floored_remainder(x, y);
    else return truncated_remainder(x, y);
}
// These three cut both operands to integers first, as ND4J does.
FORMULA(TruncateDivide, ANY) {
    if constexpr (IS_REAL<T>) return T(quotient(to_integer(x), to_integer(y)));
    else return quotient(x, y);
}
FORMULA(TruncateMod, ANY) {
    if constexpr (IS_REAL<T>) return fmod(trunc(x), trunc(y));
    else return truncated_remainder(x, y);
}
FORMULA(ReverseTruncateMod, ANY) { return TruncateMod::apply(y, x, z, p, site); }

FORMULA(Power, ANY) { return power(x, y); }
FORMULA(ReversePower, ANY) { return power(y, x); }
FORMULA(PowerDerivative, ANY) { return y * power(x, y - T(1)); }

MAP_KERNELS(rounding)

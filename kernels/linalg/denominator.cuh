// Division with no branch, and with most of its work done before the dividend is known.
#pragma once

#include "common/access.cuh"

// A product with the reciprocal would not do: equal rows must cancel exactly for a singular matrix to be noticed.
template <class T> class Denominator {
    // Lifts a subnormal divisor, whose reciprocal may overflow.
    T scale, value, reciprocal;

  public:
    DEVICE explicit Denominator(T divisor)
        : scale(fabs(divisor) < T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022) ? T(0x1p64) : T(1)),
          value(divisor * scale),
          reciprocal(T(1) / value) {}

    DEVICE T divide(T dividend) const {
        const T scaled = dividend * scale, estimate = scaled * reciprocal;
        const T corrected = fma(fma(-estimate, value, scaled), reciprocal, estimate);
        // The remainder is not finite if the divisor or the estimate is not, and the estimate is then right.
        return isfinite(corrected) ? corrected : estimate;
    }
};

// The plane rotations of Jacobi's method, for matrices whose largest elements are about 1.
#pragma once

#include "common/access.cuh"

// In Rutishauser's form. A cosine near 1 would be rounded the same way time after time, and the columns would grow.
struct Rotation {
    double sine, half_tangent;

    DEVICE void apply(double& x, double& y) const {
        const double turned = x - sine * (y + half_tangent * x);
        y += sine * (x - half_tangent * y);
        x = turned;
    }
};

// An element off the diagonal of a symmetric matrix, and the two on it in its row and its column.
struct Coupling {
    // One that is this many times smaller than the tolerance is left alone.
    static constexpr double NEGLIGIBLE = 32;

    double value, gap, squared_limit;

    // Leaving one within the limit costs at most the tolerance times the matrix's norm, and rounding alone never makes
    // it look large.
    DEVICE Coupling(double between, double one, double other, bool is_gram, double tolerance)
        : value(between), gap(other - one) {
        const double large = maximum(fabs(one), fabs(other)), small = minimum(fabs(one), fabs(other));
        squared_limit = square(tolerance) * (is_gram ? large * maximum(small, 1.0) : square(maximum(large, 1.0)));
    }

    DEVICE bool is_negligible() const { return !(square(NEGLIGIBLE * value) > squared_limit); }
    DEVICE bool is_too_large() const { return square(value) > squared_limit; }

    // The smaller of the two rotations that clear it. Every step waits for this, so it has only one division.
    DEVICE Rotation clearing() const {
        const double inverse_length = rsqrt(gap * gap + 4 * value * value);
        const double squared_cosine = 0.5 + 0.5 * fabs(gap) * inverse_length, secant = rsqrt(squared_cosine);
        const double sine = value * copysign(inverse_length, gap) * secant;
        return {sine, sine / (1 + squared_cosine * secant)};
    }
};

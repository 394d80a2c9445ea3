// Shifts and rotations. Narrow integers are widened to 64 bits here, and cut back when they are stored.
#include "map/formula.cuh"

static DEVICE uint64_t rotated_left(uint64_t bits, uint64_t count, uint64_t width) {
    const uint64_t own = bits & ~0ull >> (64 - width), turn = count & (width - 1);
    return turn == 0 ? own : own << turn | own >> (width - turn);
}

// In these two, a count that is negative or beyond the width shifts every bit out.
FORMULA(ShiftLeft, INTEGER) { return uint64_t(y) < 64 ? T(uint64_t(x) << y) : T(0); }
// Keeps the sign.
FORMULA(ShiftRight, INTEGER) { return uint64_t(y) < 64 ? x >> y : is_negative(x) ? ~T(0) : T(0); }
// p0 is the width of x's type, in bits.
FORMULA(RotateLeft, INTEGER) { return T(rotated_left(x, y, p[0])); }
// p0 is the width of x's type, in bits.
FORMULA(RotateRight, INTEGER) { return T(rotated_left(x, 0 - uint64_t(y), p[0])); }

FORMULA(DifferingBits, INTEGER) { return T(count_ones(uint64_t(x ^ y))); }

MAP_KERNELS(bits)

// Factorisations of tiny matrices, with a thread for each, in LAPACK's conventions.
//
// A thread works on a copy in its local memory. There the same element of a warp's 32 matrices lies together, and the
// loops need no unrolling.
#include "linalg/rotation.cuh"

#include "abi/small_matrices.h"

namespace {

template <class T> struct Matrix {
    T* elements;
    uint32_t rows, columns;

    DEVICE T& operator()(uint32_t row, uint32_t column) const { return elements[row + column * rows]; }
};

template <class To, class From> DEVICE void convert(To* to, const From* from, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) to[i] = To(from[i]);
}

// `routine(matrix, first)` is also told where its matrix's extras start.
template <class T, class Routine> DEVICE void update(const SmallMatrixArgs& args, Routine routine) {
    const int64_t index = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= args.count) return;
    const uint32_t size = args.rows * args.columns;
    const bool is_single = args.matrices.dtype == Type::F32;
    float* const singles = pointer<float>(args.matrices.address, index * size);
    double* const doubles = pointer<double>(args.matrices.address, index * size);

    T elements[SMALL_MATRIX];
    if (is_single) convert(elements, singles, size);
    else convert(elements, doubles, size);
    routine(Matrix<T>{elements, args.rows, args.columns}, index * args.steps);
    if (is_single) convert(singles, elements, size);
    else convert(doubles, elements, size);
}

// Returns the order of the first leading minor that is not positive, or 0.
template <class T> DEVICE int32_t cholesky(const Matrix<T>& a) {
    int32_t failure = 0;
    NO_UNROLL
    for (uint32_t k = 0; k < a.rows; ++k) {
        T root = T(0);
        NO_UNROLL
        for (uint32_t row = k; row < a.rows; ++row) {
            T value = a(row, k);
            NO_UNROLL
            for (uint32_t j = 0; j < k; ++j) value -= a(row, j) * a(k, j);
            if (row == k) root = sqrt(value);
            a(k, row) = T(0);
            a(row, k) = row == k ? root : value / root;
        }
        if (failure == 0 && !(root > T(0))) failure = k + 1;
    }
    return failure;
}

template <class T> DEVICE void small_cholesky(const SmallMatrixArgs& args) {
    update<T>(args, [&](Matrix<T> a, int64_t first) { *pointer<int32_t>(args.extras.address, first) = cholesky(a); });
}

// The first row of the largest magnitude. NaN counts as infinite, so that it is chosen and spreads.
DEVICE uint32_t choose_pivot(const Matrix<double>& a, uint32_t k) {
    uint32_t pivot = k;
    double largest = -1;
    NO_UNROLL
    for (uint32_t row = k; row < a.rows; ++row) {
        const double size = isnan(a(row, k)) ? highest<double>() : fabs(a(row, k));
        if (size > largest) pivot = row;
        largest = maximum(largest, size);
    }
    return pivot;
}

DEVICE void eliminate(const Matrix<double>& a, uint32_t k, uint32_t pivot) {
    NO_UNROLL
    for (uint32_t column = 0; column < a.columns; ++column) {
        const double displaced = a(k, column);
        a(k, column) = a(pivot, column);
        a(pivot, column) = displaced;
    }
    NO_UNROLL
    for (uint32_t row = k + 1; row < a.rows; ++row) {
        const double factor = a(row, k) = a(k, k) == 0 ? a(row, k) : a(row, k) / a(k, k);
        NO_UNROLL
        for (uint32_t column = k + 1; column < a.columns; ++column) a(row, column) -= factor * a(k, column);
    }
}

// Replaces column k below the diagonal with the v of the reflection that clears it, and returns its tau.
DEVICE double make_reflection(const Matrix<double>& a, uint32_t k) {
    double largest = 0, squares = 0;
    NO_UNROLL
    for (uint32_t row = k + 1; row < a.rows; ++row) largest = maximum(largest, fabs(a(row, k)));
    if (largest == 0) return 0;
    const double scale = maximum(largest, fabs(a(k, k)));
    NO_UNROLL
    for (uint32_t row = k; row < a.rows; ++row) squares += square(a(row, k) /= scale);
    const double norm = copysign(sqrt(squares), a(k, k)), lead = a(k, k) + norm;
    NO_UNROLL
    for (uint32_t row = k + 1; row < a.rows; ++row) a(row, k) /= lead;
    a(k, k) = -norm * scale;
    return lead / norm;
}

// Applies the reflection in column k to the columns after it.
DEVICE void reflect(const Matrix<double>& a, uint32_t k, double tau) {
    NO_UNROLL
    for (uint32_t column = k + 1; column < a.columns && tau != 0; ++column) {
        double along = a(k, column);
        NO_UNROLL
        for (uint32_t row = k + 1; row < a.rows; ++row) along += a(row, k) * a(row, column);
        along *= tau;
        a(k, column) -= along;
        NO_UNROLL
        for (uint32_t row = k + 1; row < a.rows; ++row) a(row, column) -= along * a(row, k);
    }
}

// A sweep of the one-sided Jacobi method. Returns whether it found two columns coupled by more than the tolerance.
DEVICE bool sweep(const Matrix<double>& a, double tolerance) {
    bool is_unsettled = false;
    NO_UNROLL
    for (uint32_t left = 0; left < a.columns; ++left) {
        NO_UNROLL
        for (uint32_t right = left + 1; right < a.columns; ++right) {
            double one = 0, other = 0, between = 0;
            NO_UNROLL
            for (uint32_t row = 0; row < a.rows; ++row) {
                one += square(a(row, left));
                other += square(a(row, right));
                between += a(row, left) * a(row, right);
            }
            const Coupling coupling(between, one, other, true, tolerance);
            if (coupling.is_negligible()) continue;
            is_unsettled |= coupling.is_too_large();
            const Rotation rotation = coupling.clearing();
            NO_UNROLL
            for (uint32_t row = 0; row < a.rows; ++row) rotation.apply(a(row, left), a(row, right));
        }
    }
    return is_unsettled;
}

}  // namespace

KERNEL(small_cholesky_f32, SmallMatrixArgs, THREADS) { small_cholesky<float>(args); }
KERNEL(small_cholesky_f64, SmallMatrixArgs, THREADS) { small_cholesky<double>(args); }

KERNEL(small_lu, SmallMatrixArgs, THREADS) {
    update<double>(args, [&](Matrix<double> a, int64_t first) {
        NO_UNROLL
        for (uint32_t k = 0; k < args.steps; ++k) {
            const uint32_t pivot = choose_pivot(a, k);
            *pointer<int32_t>(args.extras.address, first + k) = pivot + 1;
            eliminate(a, k, pivot);
        }
    });
}

KERNEL(small_qr, SmallMatrixArgs, THREADS) {
    update<double>(args, [&](Matrix<double> a, int64_t first) {
        NO_UNROLL
        for (uint32_t k = 0; k < args.steps; ++k) {
            const double tau = make_reflection(a, k);
            store(args.extras, first + k, tau);
            reflect(a, k, tau);
        }
    });
}

// From the last column back, each becomes its own reflection's, and then goes through those before it.
KERNEL(small_multiply_reflections, SmallMatrixArgs, THREADS) {
    update<double>(args, [&](Matrix<double> a, int64_t first) {
        NO_UNROLL
        for (uint32_t k = a.columns; k-- > 0;) {
            const double tau = k < args.steps ? load<double>(args.extras, first + k) : 0;
            reflect(a, k, tau);
            NO_UNROLL
            for (uint32_t row = 0; row < a.rows; ++row) {
                a(row, k) = row == k ? 1 - tau : row < k || tau == 0 ? 0 : -tau * a(row, k);
            }
        }
    });
}

KERNEL(small_jacobi, SmallJacobiArgs, THREADS) {
    update<double>(args.batch, [&](Matrix<double> a, int64_t) {
        NO_UNROLL
        for (uint32_t count = 0; count < args.max_sweeps; ++count) {
            if (!sweep(a, args.tolerance)) return;
        }
        *pointer<int32_t>(args.batch.extras.address) = 1;
    });
}

// What becomes of a product's FLOAT sums: C = activation(alpha sums + beta addend) + residual.
#pragma once

#include "gemm/placement.cuh"
#include "platform/matrix.cuh"

// A thread's vectors in a matrix of C's shape. They lie above one another, a fixed number of rows apart.
class Column {
    enum class Kind { Absent, Floats, Bfloat16s, Halves, Repeated, Ragged };

    uint64_t address;
    int64_t step;
    Kind kind;
    const Matrices& matrices;

    static DEVICE_NOINLINE Vec<float> load_ragged(const Matrices& from, uint64_t address, uint32_t valid) {
        return load_vec<float>({address, 0, from.dtype}, 0, from.column_stride, valid);
    }

    static DEVICE_NOINLINE void store_ragged(const Matrices& to, uint64_t address, uint32_t valid, Vec<float> vec) {
        store_vec<float>({address, 0, to.dtype}, 0, to.column_stride, valid, vec);
    }

    template <Format FORMAT> static DEVICE void store_narrowed(uint64_t address, const Vec<float>& vec) {
        if constexpr (HAS_TENSOR_CORES) {
            const uint64_t high = pack_pair<FORMAT>(vec.lane[2], vec.lane[3]);
            *pointer<uint64_t>(address) = high << 32 | pack_pair<FORMAT>(vec.lane[0], vec.lane[1]);
        } else {
            const auto narrow = [](float x) {
                return FORMAT == Format::HALF ? float_to_half(x) : float_to_bfloat16(x);
            };
            *pointer<Vec<uint16_t>>(address) = convert_vec<uint16_t>(vec, narrow);
        }
    }

  public:
    DEVICE Column(const Matrices& matrices, int64_t row, int64_t column, uint32_t valid, uint32_t row_step,
                  int64_t further = 0)
        : address(0), step(0), kind(Kind::Absent), matrices(matrices) {
        if (matrices.address == 0) return;
        const bool is_float = matrices.dtype == Type::F32;
        const uint32_t size = is_float ? sizeof(float) : sizeof(uint16_t);
        const int64_t offset = blockIdx.z * matrices.batch_stride + row * matrices.row_stride;
        address = matrices.address + (offset + column * matrices.column_stride + further) * size;
        step = row_step * size * matrices.row_stride;
        if (matrices.column_stride == 1 && valid == VEC_SIZE && ((address | step) & (VEC_SIZE * size - 1)) == 0) {
            kind = is_float ? Kind::Floats : matrices.dtype == Type::BF16 ? Kind::Bfloat16s : Kind::Halves;
        } else {
            kind = is_float && matrices.column_stride == 0 ? Kind::Repeated : Kind::Ragged;
        }
    }

    DEVICE bool is_present() const { return kind != Kind::Absent; }

    // Reads the next vectors, of which `count` exist. Their loads are in flight together.
    template <uint32_t COUNT> DEVICE void load(Vec<float> (&vecs)[COUNT], uint32_t count, uint32_t valid) {
        const auto load_each = [&](auto load) {
            UNROLL
            for (uint32_t i = 0; i < COUNT; ++i) vecs[i] = load(i < count ? address + i * step : address);
        };
        if (kind == Kind::Floats) {
            load_each([](uint64_t at) { return *pointer<Vec<float>>(at); });
        } else if (kind == Kind::Bfloat16s) {
            const auto widen = [](uint16_t x) { return bfloat16_to_float(x); };
            load_each([&](uint64_t at) {
                return convert_vec<float>(Vec<uint16_t>(*pointer<Vec<uint16_t>>(at)), widen);
            });
        } else if (kind == Kind::Repeated) {
            load_each([](uint64_t at) {
                const float x = *pointer<float>(at);
                return Vec<float>{{x, x, x, x}};
            });
        } else {
            load_each([&](uint64_t at) { return load_ragged(matrices, at, valid); });
        }
        address += COUNT * step;
    }

    template <uint32_t COUNT> DEVICE void store(const Vec<float> (&vecs)[COUNT], uint32_t count, uint32_t valid) {
        const auto store_each = [&](auto store) {
            UNROLL
            for (uint32_t i = 0; i < COUNT; ++i) {
                if (i == 0 || i < count) store(address + i * step, vecs[i]);
            }
        };
        if (kind == Kind::Floats) {
            store_each([](uint64_t at, const Vec<float>& vec) { *pointer<Vec<float>>(at) = vec; });
        } else if (kind == Kind::Bfloat16s) {
            store_each([](uint64_t at, const Vec<float>& vec) { store_narrowed<Format::BFLOAT16>(at, vec); });
        } else if (kind == Kind::Halves) {
            store_each([](uint64_t at, const Vec<float>& vec) { store_narrowed<Format::HALF>(at, vec); });
        } else {
            store_each([&](uint64_t at, const Vec<float>& vec) { store_ragged(matrices, at, valid, vec); });
        }
        address += COUNT * step;
    }
};

// Finishes a thread's column of results, COUNT vectors at a time. The first must lie in C.
//
// The addends are loaded a batch ahead. So a kernel should make this as early as it has the registers.
template <uint32_t COUNT> class Epilogue {
    const GemmArgs& args;
    // The lanes of a vector that lie in C, and the vectors that are left.
    uint32_t valid, count;
    Column c, addend, residual;
    Vec<float> addends[COUNT], residuals[COUNT];

    DEVICE void fetch(bool is_first) {
        if (addend.is_present() && (is_first || args.addend.row_stride != 0)) addend.load(addends, count, valid);
        if (residual.is_present()) residual.load(residuals, count, valid);
    }

  public:
    DEVICE Epilogue(const GemmArgs& args, int64_t row, int64_t column, uint32_t row_step = 0, uint32_t count = 1)
        : args(args), valid(uint32_t(minimum<int64_t>(args.n - column, VEC_SIZE))), count(count),
          c(args.c, row, column, valid, row_step, blockIdx.y * args.split_stride),
          addend(args.addend, row, column, valid, row_step), residual(args.residual, row, column, valid, row_step) {
        if (count > 0) fetch(true);
    }

    DEVICE bool is_done() const { return count == 0; }

    DEVICE void finish(Vec<float> (&sums)[COUNT]) {
        constexpr float HALF_ROOT_2 = 0.70710678f, ROOT_2_OVER_PI = 0.79788456f, CUBIC = 0.044715f;
        const auto for_each = [&](auto function) {
            UNROLL
            for (uint32_t i = 0; i < COUNT; ++i) FOR_EACH_LANE(j) sums[i].lane[j] = function(sums[i].lane[j], i, j);
        };
        const float alpha = from_bits<float>(args.alpha), beta = from_bits<float>(args.beta);
        for_each([&](float x, auto...) { return alpha * x; });
        if (addend.is_present()) for_each([&](float x, auto i, auto j) { return x + beta * addends[i].lane[j]; });
        if (args.activation == GemmActivation::Relu) {
            for_each([](float x, auto...) { return maximum(x, 0.0f); });
        } else if (args.activation == GemmActivation::Gelu) {
            for_each([&](float x, auto...) { return 0.5f * x * (1 + erf(HALF_ROOT_2 * x)); });
        } else if (args.activation == GemmActivation::GeluTanh) {
            for_each([&](float x, auto...) { return 0.5f * x * (1 + tanh(ROOT_2_OVER_PI * x * (1 + CUBIC * x * x))); });
        }
        if (residual.is_present()) for_each([&](float x, auto i, auto j) { return x + residuals[i].lane[j]; });

        const uint32_t stored = minimum(count, COUNT);
        count -= stored;
        if (count > 0) fetch(false);
        c.store(sums, stored, valid);
    }
};

// Finishes one vector of C's own type, with C as the only addend.
template <class T> struct PlainEpilogue {
    const GemmArgs& args;
    int64_t row, column;

    DEVICE void finish(const Vec<T> (&sums)[1]) const {
        const T alpha = from_bits<T>(args.alpha), beta = from_bits<T>(args.beta);
        const uint32_t valid = uint32_t(minimum<int64_t>(args.n - column, VEC_SIZE));
        T* const target = element<T>(args.c, row, column) + blockIdx.y * args.split_stride;
        // With a beta of zero, C may hold anything, NaN included.
        Vec<T> vec = beta == T(0) ? Vec<T>{} : read_vec(target, args.c.column_stride, valid);
        FOR_EACH_LANE(j) vec.lane[j] = alpha * sums[0].lane[j] + beta * vec.lane[j];
        write_vec(target, args.c.column_stride, valid, vec);
    }
};

// For kernels that would otherwise repeat all of that for each of a thread's vectors.
DEVICE_NOINLINE inline void finish_any_vec(const GemmArgs& args, int64_t row, int64_t column, Vec<float> vec) {
    Vec<float> sums[] = {vec};
    Epilogue<1>(args, row, column).finish(sums);
}

// Most products have no epilogue, and need not pay for the call.
DEVICE void finish_vec(const GemmArgs& args, int64_t row, int64_t column, Vec<float> vec) {
    float* const target = element<float>(args.c, row, column) + blockIdx.y * args.split_stride;
    const bool is_plain = (args.addend.address | args.residual.address) == 0 && args.c.dtype == Type::F32
                          && args.activation == GemmActivation::None;
    if (!is_plain || column + int64_t(VEC_SIZE) > args.n || !is_vector(target, args.c.column_stride, VEC_SIZE)) {
        return finish_any_vec(args, row, column, vec);
    }
    FOR_EACH_LANE(j) vec.lane[j] *= from_bits<float>(args.alpha);
    *reinterpret_cast<Vec<float>*>(target) = vec;
}

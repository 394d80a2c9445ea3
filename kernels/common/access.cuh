// Loads and stores. A kernel computes in one type T, and its operands may be of any type.
//
// The types that matter for speed are moved inline, in vectors. The rest share one function, which keeps kernels small.
#pragma once

#include "common/numbers.cuh"
#include "common/offsets.cuh"

template <class T> struct alignas(sizeof(T) * VEC_SIZE < 16 ? sizeof(T) * VEC_SIZE : 16) Vec {
    T lane[VEC_SIZE];
};

#define FOR_EACH_LANE(j) \
    UNROLL               \
    for (uint32_t j = 0; j < VEC_SIZE; ++j)

template <class T>
constexpr Type TYPE_OF = IS_SAME<T, float>     ? Type::F32
                         : IS_SAME<T, double>  ? Type::F64
                         : IS_SAME<T, int64_t> ? Type::I64
                                               : Type::U64;

template <class S> DEVICE S* pointer(uint64_t address, int64_t offset = 0) {
    return reinterpret_cast<S*>(address) + offset;
}

template <class S> DEVICE bool is_vector(const S* first, int64_t stride, uint32_t valid) {
    return stride == 1 && valid == VEC_SIZE && reinterpret_cast<uint64_t>(first) % alignof(Vec<S>) == 0;
}

// Lanes that do not exist are zero.
template <class S> DEVICE Vec<S> read_vec(const S* first, int64_t stride, uint32_t valid) {
    if (is_vector(first, stride, valid)) return *reinterpret_cast<const Vec<S>*>(first);
    Vec<S> vec;
    FOR_EACH_LANE(j) vec.lane[j] = j < valid ? first[j * stride] : S(0);
    return vec;
}

template <class S> DEVICE void write_vec(S* first, int64_t stride, uint32_t valid, const Vec<S>& vec) {
    if (is_vector(first, stride, valid)) {
        *reinterpret_cast<Vec<S>*>(first) = vec;
    } else {
        FOR_EACH_LANE(j) if (j < valid) first[j * stride] = vec.lane[j];
    }
}

template <class To, class From, class Convert> DEVICE Vec<To> convert_vec(const Vec<From>& from, Convert convert) {
    Vec<To> to;
    FOR_EACH_LANE(j) to.lane[j] = To(convert(from.lane[j]));
    return to;
}

// Truncates and saturates, and takes NaN to zero: what a GPU does, made explicit for the host.
template <class T> DEVICE int64_t to_integer(T x) {
    if constexpr (!IS_REAL<T>) return int64_t(x);
    else if (fabs(x) < T(9223372036854775808.0)) return int64_t(x);
    else return isnan(x) ? 0 : x > 0 ? highest<int64_t>() : lowest<int64_t>();
}

template <class T> DEVICE uint64_t to_unsigned(T x) {
    if constexpr (IS_REAL<T>) {
        if (x >= T(9223372036854775808.0)) return x < T(18446744073709551616.0) ? uint64_t(x) : highest<uint64_t>();
    }
    return uint64_t(to_integer(x));
}

template <class T> DEVICE_NOINLINE T load_any(uint64_t address, Type dtype, int64_t offset) {
    switch (dtype) {
        case Type::Bool: return T(*pointer<uint8_t>(address, offset) != 0);
        case Type::F16: return T(half_to_float(*pointer<uint16_t>(address, offset)));
        case Type::BF16: return T(bfloat16_to_float(*pointer<uint16_t>(address, offset)));
        case Type::F32: return T(*pointer<float>(address, offset));
        case Type::F64: return T(*pointer<double>(address, offset));
        case Type::I8: return T(*pointer<int8_t>(address, offset));
        case Type::I16: return T(*pointer<int16_t>(address, offset));
        case Type::I32: return T(*pointer<int32_t>(address, offset));
        case Type::I64: return T(*pointer<int64_t>(address, offset));
        case Type::U8: return T(*pointer<uint8_t>(address, offset));
        case Type::U16: return T(*pointer<uint16_t>(address, offset));
        case Type::U32: return T(*pointer<uint32_t>(address, offset));
        default: return T(*pointer<uint64_t>(address, offset));
    }
}

// Narrower integers wrap.
template <class T> DEVICE_NOINLINE void store_any(uint64_t address, Type dtype, int64_t offset, T x) {
    switch (dtype) {
        case Type::Bool: *pointer<uint8_t>(address, offset) = x != T(0); break;
        case Type::F16: *pointer<uint16_t>(address, offset) = float_to_half(float(x)); break;
        case Type::BF16: *pointer<uint16_t>(address, offset) = float_to_bfloat16(float(x)); break;
        case Type::F32: *pointer<float>(address, offset) = float(x); break;
        case Type::F64: *pointer<double>(address, offset) = double(x); break;
        case Type::I8:
        case Type::U8: *pointer<uint8_t>(address, offset) = uint8_t(to_integer(x)); break;
        case Type::I16:
        case Type::U16: *pointer<uint16_t>(address, offset) = uint16_t(to_integer(x)); break;
        case Type::I32:
        case Type::U32: *pointer<uint32_t>(address, offset) = uint32_t(to_integer(x)); break;
        case Type::I64: *pointer<int64_t>(address, offset) = to_integer(x); break;
        default: *pointer<uint64_t>(address, offset) = to_unsigned(x);
    }
}

// One element of an array in memory.
template <class T> DEVICE T load(const Array& array, int64_t offset) {
    return array.dtype == TYPE_OF<T> ? *pointer<T>(array.address, offset)
                                     : load_any<T>(array.address, array.dtype, offset);
}

template <class T> DEVICE void store(const Array& array, int64_t offset, T x) {
    if (array.dtype == TYPE_OF<T>) *pointer<T>(array.address, offset) = x;
    else store_any(array.address, array.dtype, offset, x);
}

template <class T> DEVICE Vec<T> load_vec(const Array& array, int64_t offset, int64_t stride, uint32_t valid) {
    Vec<T> vec;
    if (array.address == 0) {
        FOR_EACH_LANE(j) vec.lane[j] = from_bits<T>(array.value);
    } else if (array.dtype == TYPE_OF<T>) {
        vec = read_vec(pointer<T>(array.address, offset), stride, valid);
    } else if (IS_SAME<T, float> && (array.dtype == Type::F16 || array.dtype == Type::BF16)) {
        const auto widen = [&](uint16_t x) {
            return array.dtype == Type::F16 ? half_to_float(x) : bfloat16_to_float(x);
        };
        vec = convert_vec<T>(read_vec(pointer<uint16_t>(array.address, offset), stride, valid), widen);
    } else if (IS_SAME<T, int64_t> && array.dtype == Type::I32) {
        vec = convert_vec<T>(read_vec(pointer<int32_t>(array.address, offset), stride, valid),
                               [](int32_t x) { return x; });
    } else if (IS_SAME<T, double> && array.dtype == Type::F32) {
        vec =
            convert_vec<T>(read_vec(pointer<float>(array.address, offset), stride, valid), [](float x) { return x; });
    } else {
        FOR_EACH_LANE(j) vec.lane[j] = j < valid ? load_any<T>(array.address, array.dtype, offset + j * stride) : T(0);
    }
    return vec;
}

template <class T>
DEVICE void store_vec(const Array& array, int64_t offset, int64_t stride, uint32_t valid, const Vec<T>& vec) {
    if (array.dtype == TYPE_OF<T>) {
        write_vec(pointer<T>(array.address, offset), stride, valid, vec);
    } else if (IS_SAME<T, float> && (array.dtype == Type::F16 || array.dtype == Type::BF16)) {
        const auto narrow = [&](T x) {
            return array.dtype == Type::F16 ? float_to_half(float(x)) : float_to_bfloat16(float(x));
        };
        write_vec(pointer<uint16_t>(array.address, offset), stride, valid, convert_vec<uint16_t>(vec, narrow));
    } else if (IS_SAME<T, int64_t> && array.dtype == Type::I32) {
        write_vec(pointer<int32_t>(array.address, offset), stride, valid,
                   convert_vec<int32_t>(vec, [](T x) { return x; }));
    } else if (IS_SAME<T, double> && array.dtype == Type::F32) {
        write_vec(pointer<float>(array.address, offset), stride, valid,
                   convert_vec<float>(vec, [](T x) { return x; }));
    } else if (array.dtype == Type::Bool) {
        const auto truth = [](T x) { return x != T(0); };
        write_vec(pointer<uint8_t>(array.address, offset), stride, valid, convert_vec<uint8_t>(vec, truth));
    } else {
        FOR_EACH_LANE(j) if (j < valid) store_any(array.address, array.dtype, offset + j * stride, vec.lane[j]);
    }
}

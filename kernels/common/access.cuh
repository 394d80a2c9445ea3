// Loads and stores. A kernel computes in one type T, and its operands may be of any type.
//
// The types that matter for speed are moved inline, in vectors. The rest share one function, which keeps kernels small.
#pragma once

#include "common/numbers.cuh"
#include "common/walk.cuh"

template <class T> struct alignas(sizeof(T) * PACK < 16 ? sizeof(T) * PACK : 16) Pack {
    T lane[PACK];
};

#define FOR_EACH_LANE(j) \
    UNROLL               \
    for (uint32_t j = 0; j < PACK; ++j)

template <class T>
constexpr Type TYPE_OF = IS_SAME<T, float>     ? Type::F32
                         : IS_SAME<T, double>  ? Type::F64
                         : IS_SAME<T, int64_t> ? Type::I64
                                               : Type::U64;

template <class S> DEVICE S* pointer(uint64_t address, int64_t offset = 0) {
    return reinterpret_cast<S*>(address) + offset;
}

template <class S> DEVICE bool is_vector(const S* first, int64_t stride, uint32_t valid) {
    return stride == 1 && valid == PACK && reinterpret_cast<uint64_t>(first) % alignof(Pack<S>) == 0;
}

// Lanes that do not exist are zero.
template <class S> DEVICE Pack<S> read_pack(const S* first, int64_t stride, uint32_t valid) {
    if (is_vector(first, stride, valid)) return *reinterpret_cast<const Pack<S>*>(first);
    Pack<S> pack;
    FOR_EACH_LANE(j) pack.lane[j] = j < valid ? first[j * stride] : S(0);
    return pack;
}

template <class S> DEVICE void write_pack(S* first, int64_t stride, uint32_t valid, const Pack<S>& pack) {
    if (is_vector(first, stride, valid)) {
        *reinterpret_cast<Pack<S>*>(first) = pack;
    } else {
        FOR_EACH_LANE(j) if (j < valid) first[j * stride] = pack.lane[j];
    }
}

template <class To, class From, class Convert> DEVICE Pack<To> convert_pack(const Pack<From>& from, Convert convert) {
    Pack<To> to;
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

template <class T> DEVICE Pack<T> load_pack(const Array& array, int64_t offset, int64_t stride, uint32_t valid) {
    Pack<T> pack;
    if (array.address == 0) {
        FOR_EACH_LANE(j) pack.lane[j] = from_bits<T>(array.value);
    } else if (array.dtype == TYPE_OF<T>) {
        pack = read_pack(pointer<T>(array.address, offset), stride, valid);
    } else if (IS_SAME<T, float> && (array.dtype == Type::F16 || array.dtype == Type::BF16)) {
        const auto widen = [&](uint16_t x) {
            return array.dtype == Type::F16 ? half_to_float(x) : bfloat16_to_float(x);
        };
        pack = convert_pack<T>(read_pack(pointer<uint16_t>(array.address, offset), stride, valid), widen);
    } else if (IS_SAME<T, int64_t> && array.dtype == Type::I32) {
        pack = convert_pack<T>(read_pack(pointer<int32_t>(array.address, offset), stride, valid),
                               [](int32_t x) { return x; });
    } else if (IS_SAME<T, double> && array.dtype == Type::F32) {
        pack =
            convert_pack<T>(read_pack(pointer<float>(array.address, offset), stride, valid), [](float x) { return x; });
    } else {
        FOR_EACH_LANE(j) pack.lane[j] = j < valid ? load_any<T>(array.address, array.dtype, offset + j * stride) : T(0);
    }
    return pack;
}

template <class T>
DEVICE void store_pack(const Array& array, int64_t offset, int64_t stride, uint32_t valid, const Pack<T>& pack) {
    if (array.dtype == TYPE_OF<T>) {
        write_pack(pointer<T>(array.address, offset), stride, valid, pack);
    } else if (IS_SAME<T, float> && (array.dtype == Type::F16 || array.dtype == Type::BF16)) {
        const auto narrow = [&](T x) {
            return array.dtype == Type::F16 ? float_to_half(float(x)) : float_to_bfloat16(float(x));
        };
        write_pack(pointer<uint16_t>(array.address, offset), stride, valid, convert_pack<uint16_t>(pack, narrow));
    } else if (IS_SAME<T, int64_t> && array.dtype == Type::I32) {
        write_pack(pointer<int32_t>(array.address, offset), stride, valid,
                   convert_pack<int32_t>(pack, [](T x) { return x; }));
    } else if (IS_SAME<T, double> && array.dtype == Type::F32) {
        write_pack(pointer<float>(array.address, offset), stride, valid,
                   convert_pack<float>(pack, [](T x) { return x; }));
    } else if (array.dtype == Type::Bool) {
        const auto truth = [](T x) { return x != T(0); };
        write_pack(pointer<uint8_t>(array.address, offset), stride, valid, convert_pack<uint8_t>(pack, truth));
    } else {
        FOR_EACH_LANE(j) if (j < valid) store_any(array.address, array.dtype, offset + j * stride, pack.lane[j]);
    }
}

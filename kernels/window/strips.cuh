// The walk that depthwise convolution and pooling share, forward and backward.
//
// A thread makes a strip of the target: STRIP pixels along one axis, of one channel or of a vector of channels. Those
// pixels are `dilation` apart, and the taps that are taken together are `stride` apart. Moving to the next pixel and to
// the next tap are then the same step in the source, so STRIP + STRIP_TAPS - 1 loads serve STRIP * STRIP_TAPS terms.
#pragma once

#include "common/access.cuh"
#include "platform/matrix.cuh"

#include "abi/strips.h"

#define FOR_EACH(i, count) \
    UNROLL                 \
    for (uint32_t i = 0; i < (count); ++i)

template <class T, uint32_t N> struct alignas(sizeof(T) * N) Lanes {
    using Element = T;
    T lane[N];

    DEVICE T get(uint32_t j) const { return lane[j]; }
    DEVICE void set(uint32_t j, T x) { lane[j] = x; }
};

// Narrow lanes stay packed in words until they are used. Else the compiler unpacks each load before it starts the next.
template <class T> struct alignas(sizeof(T) * VEC_SIZE) PackedLanes {
    static constexpr uint32_t BITS = 8 * sizeof(T), PER_WORD = 32 / BITS;
    using Element = T;
    uint32_t word[VEC_SIZE / PER_WORD];

    DEVICE T get(uint32_t j) const { return T(word[j / PER_WORD] >> j % PER_WORD * BITS); }
    // The lane must be zero.
    DEVICE void set(uint32_t j, T x) { word[j / PER_WORD] |= uint32_t(x) << j % PER_WORD * BITS; }
};

template <class T, uint32_t N> DEVICE auto stored_lanes() {
    if constexpr (N > 1 && sizeof(T) < sizeof(uint32_t)) return PackedLanes<T>{};
    else return Lanes<T, N>{};
}

template <class T, uint32_t N> using StoredLanes = decltype(stored_lanes<T, N>());

template <class L> DEVICE L& lanes_at(uint64_t address, uint32_t offset) {
    return *reinterpret_cast<L*>(pointer<typename L::Element>(address, int32_t(offset)));
}

// N adjacent channels of a pixel, which are stored as S and computed as T.
template <Type DTYPE, class S, class T, uint32_t N> struct Channels {
    static constexpr uint32_t COUNT = N;
    using Number = T;
    using Stored = StoredLanes<S, N>;
    using Wide = Lanes<T, N>;

    static DEVICE Wide widen(const Stored& stored) {
        Wide wide;
        FOR_EACH(j, N) {
            if constexpr (DTYPE == Type::F16) wide.lane[j] = half_to_float(stored.get(j));
            else if constexpr (DTYPE == Type::BF16) wide.lane[j] = bfloat16_to_float(stored.get(j));
            else wide.lane[j] = stored.get(j);
        }
        return wide;
    }

    static DEVICE Stored narrow(const Wide& wide) {
        Stored stored = {};
        FOR_EACH(j, N) {
            if constexpr (DTYPE == Type::F16) stored.set(j, float_to_half(wide.lane[j]));
            else if constexpr (DTYPE != Type::BF16) stored.set(j, wide.lane[j]);
            else if constexpr (HAS_TENSOR_CORES) stored.set(j, S(pack_pair<Format::BFLOAT16>(wide.lane[j], 0)));
            else stored.set(j, float_to_bfloat16(wide.lane[j]));
        }
        return stored;
    }
};

// Applies `KERNELS(suffix, channels)` to each type that is computed in FLOAT, alone and in vectors.
#define FOR_FLOAT_CHANNELS(KERNELS)                                 \
    KERNELS(f32, Channels<Type::F32, float, float, 1>)              \
    KERNELS(f32x4, Channels<Type::F32, float, float, VEC_SIZE>)     \
    KERNELS(f16, Channels<Type::F16, uint16_t, float, 1>)           \
    KERNELS(f16x4, Channels<Type::F16, uint16_t, float, VEC_SIZE>)  \
    KERNELS(bf16, Channels<Type::BF16, uint16_t, float, 1>)         \
    KERNELS(bf16x4, Channels<Type::BF16, uint16_t, float, VEC_SIZE>)

DEVICE uint32_t divide(uint32_t number, const Divisor& by) {
    return (mul_high(number, by.multiplier) + number) >> by.shift;
}

DEVICE uint32_t digit_of(uint32_t number, const Digit& digit) {
    const uint32_t above = divide(number, digit.place);
    return above - divide(above, digit.base) * digit.base.divisor;
}

// A tap along one axis, and the pixel of the source that it reads.
struct Tap {
    uint32_t number, pixel;

    static DEVICE Tap first(const SlidingAxis& axis, uint32_t position) {
        const uint32_t spread_out = position * axis.stride + axis.lead, pixel = divide(spread_out, axis.spread);
        return {(pixel + 1) * axis.spread.divisor - 1 - spread_out, pixel - axis.padding};
    }

    DEVICE Tap after(const SlidingAxis& axis, uint32_t steps) const {
        return {number + steps * axis.spread.divisor, pixel + steps * axis.dilation};
    }

    DEVICE bool exists(const SlidingAxis& axis) const { return number < axis.kernel_size; }
};

// A pixel of the source, along each axis of the strips.
struct SourcePixel {
    uint32_t at[3];
    bool is_inside;
};

struct Strip {
    static constexpr uint32_t LOADS = STRIP + STRIP_TAPS - 1;

    const Strips& strips;
    // Of the strip's first pixel.
    uint32_t position[3], target = 0, channel = 0;
    // Of the first pixel and the first weight that its channel has.
    uint32_t source = 0, weight;
    Tap first[3];

    DEVICE Strip(const Strips& all, uint32_t filter, uint32_t number) : strips(all), weight(all.first_weight) {
        move_along(strips.filters[0], filter);
        move_along(strips.filters[1], filter);
        move_along(strips.examples, number);
        FOR_EACH(axis, 3) position[axis] = digit_of(number, strips.axes[axis].digit);
        position[2] += divide(position[2], strips.gap) * strips.gap.divisor * uint32_t(STRIP - 1);
        FOR_EACH(axis, 3) {
            target += position[axis] * strips.axes[axis].target_stride;
            first[axis] = Tap::first(strips.axes[axis], position[axis]);
        }
    }

    DEVICE uint32_t position_of(uint32_t i) const { return position[2] + i * strips.gap.divisor; }
    DEVICE bool has(uint32_t i) const { return position_of(i) < strips.axes[2].target_size; }
    DEVICE uint32_t target_of(uint32_t i) const { return target + i * strips.target_step; }

    // Up to STRIP_TAPS taps along the strip, from `first` on, with a bit for each pixel of the source that they read.
    struct Chunk {
        Tap first;
        uint32_t reads;
    };

    DEVICE Chunk chunk_from(Tap start) const {
        const SlidingAxis& axis = strips.axes[2];
        const auto tap = [&](uint32_t count) { return start.after(axis, count * axis.stride); };
        uint32_t reads = 0;
        FOR_EACH(i, LOADS) {
            if (tap(i).pixel < axis.source_size && (i < STRIP || tap(i + 1 - STRIP).exists(axis))) reads |= 1 << i;
        }
        return {start, reads};
    }

    // `load(offset)` reads a pixel inside the source, and `prepare(loaded, pixel)` makes a term of it. One outside is
    // loaded as zeros. `visit(count, weight, terms)` then gets each tap's count from 0, its weight's offset, and a term
    // for each pixel of the strip.
    template <class Load, class Prepare, class Visit>
    DEVICE void take_taps(Tap outer, Tap across, Chunk chunk, Load load, Prepare prepare, Visit visit) const {
        const SlidingAxis* const axes = strips.axes;
        if (outer.pixel >= axes[0].source_size || across.pixel >= axes[1].source_size) return;
        const auto tap = [&](uint32_t count) { return chunk.first.after(axes[2], count * axes[2].stride); };
        const auto is_read = [&](uint32_t i) { return (chunk.reads >> i & 1) != 0; };
        const uint32_t start = source + outer.pixel * axes[0].source_stride + across.pixel * axes[1].source_stride +
                               chunk.first.pixel * axes[2].source_stride;
        decltype(load(0)) loaded[LOADS] = {};
        FOR_EACH(i, LOADS) if (is_read(i)) loaded[i] = load(start + i * strips.source_step);
        decltype(prepare(loaded[0], SourcePixel{})) terms[LOADS];
        FOR_EACH(i, LOADS) terms[i] = prepare(loaded[i], {{outer.pixel, across.pixel, tap(i).pixel}, is_read(i)});

        const uint32_t row = weight + outer.number * axes[0].weight_stride + across.number * axes[1].weight_stride;
        FOR_EACH(count, STRIP_TAPS) {
            if (count > 0 && !tap(count).exists(axes[2])) break;
            visit(count, row + tap(count).number * axes[2].weight_stride, terms + count);
        }
    }

    template <class Load, class Prepare, class Visit>
    DEVICE void take_all_taps(Load load, Prepare prepare, Visit visit) const {
        const SlidingAxis &deep = strips.axes[0], &wide = strips.axes[1], &own = strips.axes[2];
        NO_UNROLL
        for (uint32_t phase = 0; phase < minimum(own.stride, own.kernel_size); ++phase) {
            Tap along = first[2].after(own, phase);
            NO_UNROLL
            for (; along.exists(own); along = along.after(own, STRIP_TAPS * own.stride)) {
                const Chunk chunk = chunk_from(along);
                NO_UNROLL
                for (Tap outer = first[0]; outer.exists(deep); outer = outer.after(deep, 1)) {
                    NO_UNROLL
                    for (Tap across = first[1]; across.exists(wide); across = across.after(wide, 1)) {
                        take_taps(outer, across, chunk, load, prepare, visit);
                    }
                }
            }
        }
    }

    template <class Result> DEVICE void store(uint64_t address, Result result) const {
        FOR_EACH(i, STRIP) if (has(i)) lanes_at<decltype(result(i))>(address, target_of(i)) = result(i);
    }

  private:
    DEVICE void move_along(const PlainAxis& axis, uint32_t number) {
        const uint32_t coordinate = digit_of(number, axis.digit);
        source += coordinate * axis.source_stride;
        target += coordinate * axis.target_stride;
        weight += coordinate * axis.weight_stride;
        channel += coordinate * axis.channel_stride;
    }
};

// The `load` and the `prepare` of a walk over plain values.
template <class C> DEVICE auto loading(uint64_t address) {
    return [address](uint32_t offset) { return lanes_at<typename C::Stored>(address, offset); };
}

template <class C> DEVICE auto widening() {
    return [](const typename C::Stored& stored, SourcePixel) { return C::widen(stored); };
}

// Max and average pooling in strips, and their gradients.
#include "window/strips.cuh"

#include "abi/pool.h"

namespace {

template <class C> DEVICE void max_pool(const PoolArgs& args, const Strip& strip) {
    using Wide = typename C::Wide;
    Wide greatest[STRIP];
    FOR_EACH(i, STRIP) FOR_EACH(j, C::COUNT) greatest[i].lane[j] = lowest<float>();
    const auto prepare = [](const typename C::Stored& stored, SourcePixel pixel) {
        Wide x = C::widen(stored);
        FOR_EACH(j, C::COUNT) x.lane[j] = pixel.is_inside ? x.lane[j] : lowest<float>();
        return x;
    };
    strip.take_all_taps(loading<C>(args.source), prepare, [&](uint32_t, uint32_t, const Wide* pixels) {
        FOR_EACH(i, STRIP) FOR_EACH(j, C::COUNT) greatest[i].lane[j] = maximum(pixels[i].lane[j], greatest[i].lane[j]);
    });
    strip.store(args.target, [&](uint32_t i) { return C::narrow(greatest[i]); });
}

// Sorts as the floats do, with NaN last and the two zeros equal. It is never 0.
DEVICE uint32_t sort_key(float x) {
    const uint32_t bits = bit_cast<uint32_t>(x + 0.0f);
    return isnan(x) ? ~0u : bits ^ (uint32_t(int32_t(bits) >> 31) | 1u << 31);
}

// Writes the first greatest tap of each window. Taps come in any order, so each is compared as its pixel's key with its
// own inverted number below. A 16-bit pixel leaves room for that in one word.
template <class C> DEVICE void argmax_pool(const PoolArgs& args, const Strip& strip) {
    const auto with_room = [](uint32_t key) {
        if constexpr (sizeof(typename C::Stored) == sizeof(typename C::Wide)) return uint64_t(key) << 32;
        else return key & ~0xffu;
    };
    using Keys = Lanes<decltype(with_room(0)), C::COUNT>;
    Keys greatest[STRIP] = {};
    const auto prepare = [&](const typename C::Stored& stored, SourcePixel pixel) {
        const auto x = C::widen(stored);
        Keys keys;
        FOR_EACH(j, C::COUNT) keys.lane[j] = with_room(pixel.is_inside ? sort_key(x.lane[j]) : 0);
        return keys;
    };
    strip.take_all_taps(loading<C>(args.source), prepare, [&](uint32_t, uint32_t tap, const Keys* keys) {
        FOR_EACH(i, STRIP) {
            FOR_EACH(j, C::COUNT) greatest[i].lane[j] = maximum(greatest[i].lane[j], keys[i].lane[j] | (tap ^ 0xff));
        }
    });
    strip.store(args.target, [&](uint32_t i) {
        StoredLanes<uint8_t, C::COUNT> taps = {};
        FOR_EACH(j, C::COUNT) taps.set(j, uint8_t(~greatest[i].lane[j]));
        return taps;
    });
}

template <class C> DEVICE void max_pool_backward(const PoolArgs& args, const Strip& strip) {
    using Taps = StoredLanes<uint8_t, C::COUNT>;
    struct Window {
        typename C::Stored gradient;
        Taps argmax;
    };
    typename C::Wide totals[STRIP] = {};
    const auto load = [&](uint32_t offset) {
        return Window{loading<C>(args.source)(offset), lanes_at<Taps>(args.argmax, offset)};
    };
    const auto as_loaded = [](const Window& window, SourcePixel) { return window; };
    strip.take_all_taps(load, as_loaded, [&](uint32_t, uint32_t tap, const Window* windows) {
        FOR_EACH(i, STRIP) {
            const auto gradient = C::widen(windows[i].gradient);
            FOR_EACH(j, C::COUNT) if (windows[i].argmax.get(j) == tap) totals[i].lane[j] += gradient.lane[j];
        }
    });
    strip.store(args.target, [&](uint32_t i) { return C::narrow(totals[i]); });
}

// At least 1.
DEVICE float pixels_of_window(const PoolArgs& args, const uint32_t (&position)[3]) {
    uint32_t count = 1;
    FOR_EACH(axis, 3) {
        const PoolAxis& window = args.windows[axis];
        const int32_t start = int32_t(position[axis] * window.stride - window.padding);
        count *= maximum(minimum(start + window.kernel_size, window.image_size) - maximum(start, 0), 1);
    }
    return float(count);
}

// Average pooling and its gradient, which include upsampling and its gradient.
template <class C> DEVICE void sum_pool(const PoolArgs& args, const Strip& strip) {
    using Wide = typename C::Wide;
    Wide totals[STRIP] = {};
    const auto prepare = [&](const typename C::Stored& stored, SourcePixel pixel) {
        Wide x = C::widen(stored);
        if (args.averaging == Averaging::Sources && pixel.is_inside) {
            const float share = 1 / pixels_of_window(args, pixel.at);
            FOR_EACH(j, C::COUNT) x.lane[j] *= share;
        }
        return x;
    };
    strip.take_all_taps(loading<C>(args.source), prepare, [&](uint32_t, uint32_t, const Wide* pixels) {
        FOR_EACH(i, STRIP) FOR_EACH(j, C::COUNT) totals[i].lane[j] += pixels[i].lane[j];
    });
    strip.store(args.target, [&](uint32_t i) {
        if (args.averaging == Averaging::Targets) {
            const float count = pixels_of_window(args, {strip.position[0], strip.position[1], strip.position_of(i)});
            FOR_EACH(j, C::COUNT) totals[i].lane[j] /= count;
        } else {
            FOR_EACH(j, C::COUNT) totals[i].lane[j] *= args.scale;
        }
        return C::narrow(totals[i]);
    });
}

}  // namespace

// The bound is twice the block, which keeps the registers few enough for two blocks to share a multiprocessor.
#define POOL_KERNEL(body, suffix, ...)                                                          \
    KERNEL(body##_##suffix, PoolArgs, 2 * THREADS) {                                            \
        const uint32_t number = thread_number();                                                \
        if (number < args.strips.count) body<__VA_ARGS__>(args, {args.strips, number, number}); \
    }
#define POOL_KERNELS(...)                       \
    POOL_KERNEL(max_pool, __VA_ARGS__)          \
    POOL_KERNEL(argmax_pool, __VA_ARGS__)       \
    POOL_KERNEL(max_pool_backward, __VA_ARGS__) \
    POOL_KERNEL(sum_pool, __VA_ARGS__)

FOR_FLOAT_CHANNELS(POOL_KERNELS)

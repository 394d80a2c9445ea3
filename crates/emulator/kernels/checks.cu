// Small kernels for the emulator's own tests. NVRTC compiles them too, which keeps both halves of platform.cuh honest.
#include "platform.cuh"
#include "platform/matrix.cuh"

struct Args {
    uint64_t data;
    uint64_t count;
};

DEVICE_GLOBAL(uint32_t, check_signature, 0xC0FFEE);

DEVICE uint32_t global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(check_iota, Args, 256) {
    if (global_thread() < args.count) reinterpret_cast<uint32_t*>(args.data)[global_thread()] = global_thread();
}

KERNEL(check_increment, Args, 256) {
    if (global_thread() < args.count) reinterpret_cast<float*>(args.data)[global_thread()] += 1;
}

// Lists the threads in the order in which they run, behind their count.
DEVICE void sign_in(const Args& args) {
    uint32_t* const list = reinterpret_cast<uint32_t*>(args.data);
    list[1 + atomic_add(list, 1u)] = global_thread();
}

KERNEL(check_order, Args, 64) { sign_in(args); }

COOPERATIVE_KERNEL(check_cooperative_order, Args, 64, 1) { sign_in(args); }

// Copies two words in a group each, and reports their targets after a wait for the first group alone.
KERNEL(check_async_copies, Args, 32) {
    SHARED Words targets[2];
    Words* const data = reinterpret_cast<Words*>(args.data);
    for (uint32_t i = 0; i < 2; ++i) {
        cp_async(&targets[i], &data[i], sizeof(uint32_t));
        cp_async_commit_group();
    }
    cp_async_wait_group<1>();
    for (uint32_t i = 0; i < 2; ++i) data[2 + i] = targets[i];
}

KERNEL(check_tensor_cores, Args, 32) { require_tensor_cores(); }

KERNEL(check_vector_store, Args, 32) {
    struct alignas(16) Quad {
        uint32_t values[4];
    };
    *reinterpret_cast<Quad*>(args.data) = {{1, 2, 3, 4}};
}

KERNEL(check_stray_barrier, Args, 32) { sync_block(); }

COOPERATIVE_KERNEL(check_divergence, Args, 32, 1) {
    if (threadIdx.x < args.count) {
        sync_warp();
    } else {
        sync_block();
    }
}

template <class T> DEVICE T reversed_in_block(T value) {
    SHARED T tile[128];
    tile[threadIdx.x] = value;
    sync_block();
    return tile[blockDim.x - 1 - threadIdx.x];
}

// Each thread writes eight results.
COOPERATIVE_KERNEL(check_collectives, Args, 128, 2) {
    struct Wide {
        uint64_t padding;
        uint32_t value;
    };
    const auto sum = [](uint32_t a, uint32_t b) { return a + b; };
    const uint32_t me = global_thread();
    uint32_t* const out = reinterpret_cast<uint32_t*>(args.data) + 8 * me;
    out[0] = reversed_in_block(me);
    out[1] = shuffle_xor(Wide{0, me}, 1).value;
    out[2] = shuffle_down(me, 3);
    out[3] = shuffle_up(uint8_t(me), 3);
    out[4] = shuffle_from(me, 7);
    out[5] = ballot(me % 2 == 1);
    out[6] = warp_reduce(me, sum);
    out[7] = block_reduce(me, sum) + block_reduce(1u, sum);
}

template <class T> DEVICE void apply_atomics(T* at, T value) {
    atomic_add(at, 1);
    atomic_min(at + 1, value);
    atomic_max(at + 2, value);
    atomic_or(at + 3, value);
    atomic_cas(at + 4, 0, 7);
    atomic_exchange(at + 5, 9);
}

// Six 64-bit results, six 32-bit ones, a double and a float.
KERNEL(check_atomics, Args, 32) {
    apply_atomics<int64_t>(reinterpret_cast<int64_t*>(args.data), int64_t(threadIdx.x) - 5);
    apply_atomics<uint32_t>(reinterpret_cast<uint32_t*>(args.data + 48), threadIdx.x);
    atomic_add(reinterpret_cast<double*>(args.data + 72), 0.5);
    atomic_add(reinterpret_cast<float*>(args.data + 80), 0.25f);
    memory_fence();
}

// Replaces each group of three words, the first of which is given, with its conversions.
KERNEL(check_conversions, Args, 256) {
    if (global_thread() >= args.count) return;
    uint32_t* const words = reinterpret_cast<uint32_t*>(args.data) + 3 * global_thread();
    const uint32_t bits = words[0];
    words[0] = float_to_half(bit_cast<float>(bits)) | uint32_t(float_to_bfloat16(bit_cast<float>(bits))) << 16;
    words[1] = bit_cast<uint32_t>(half_to_float(uint16_t(bits >> 16)));
    words[2] = count_ones(bits) | leading_zeros(bits) << 8 | mul_high(bits, 256u) << 16;
}

// Fails to compile if a function is missing, or widens a float.
template <class T> DEVICE_NOINLINE T all_maths(T x) {
    const auto total = exp(x) + exp2(x) + expm1(x) + log(x) + log2(x) + log10(x) + log1p(x) + sqrt(x) + rsqrt(x) +
                       cbrt(x) + pow(x, x) + sin(x) + cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + sinh(x) +
                       cosh(x) + tanh(x) + asinh(x) + acosh(1 + x) + atanh(x) + atan2(x, x) + hypot(x, x) + sinpi(x) +
                       cospi(x) + erf(x) + erfc(x) + lgamma(x) + tgamma(x) + floor(x) + ceil(x) + trunc(x) + round(x) +
                       rint(x) + fmod(x, x) + remainder(x, x) + fabs(x) + fmin(x, x) + fmax(x, x) + fma(x, x, x) +
                       copysign(x, x) + isnan(x) + isinf(x) + isfinite(x);
    static_assert(sizeof total == sizeof x);
    return total;
}

// Reads one double, and writes the totals in float and in double.
KERNEL(check_maths, Args, 1) {
    double* const values = reinterpret_cast<double*>(args.data);
    values[1] = all_maths(values[0]);
    values[0] = all_maths(float(values[0]));
}

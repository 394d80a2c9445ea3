// Barriers, shuffles and reductions, for threads that take turns. Each costs a thread one switch of fibers.
#pragma once

namespace platform {

using emulator::Scope;

DEVICE void wait(Scope scope) {
    const uint32_t x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, me = thread;
    emulator::emulator_wait(scope);
    PLATFORM_SET(threadIdx, x, y, z);
    thread = me;
}

DEVICE uint32_t lane() { return thread % WARP_SIZE; }
// Whether the other lanes of a whole warp have had their turns.
DEVICE bool runs_last() { return lane() == (is_reversed ? 0 : WARP_SIZE - 1); }
DEVICE uint32_t block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

// What the lanes of the running thread's warp offered in one shuffle.
template <class T> struct Offers {
    const Storage<T>* values;
    uint32_t first_thread, number;

    DEVICE bool has(uint32_t lane) const {
        return first_thread + lane < block_threads() && shuffles[first_thread + lane] > number;
    }

    // On a GPU, a lane that has exited gives an undefined value. Here it gives poison.
    DEVICE T of(uint32_t lane) const {
        Storage<T> value = values[lane];
        if (!has(lane)) __builtin_memset(&value, 0xff, sizeof value);
        return bit_cast<T>(value);
    }
};

// The emulator finishes one warp's shuffle before it runs another warp, so they can all use the same slots.
template <class T> DEVICE Offers<T> offer(T value) {
    // Two sets, because a lane enters the next shuffle before the later lanes have read this one.
    static Storage<T> slots[2][WARP_SIZE];
    const uint32_t number = shuffles[thread]++;
    slots[number % 2][lane()] = bit_cast<Storage<T>>(value);
    wait(Scope::Warp);
    return {slots[number % 2], thread - lane(), number};
}

// The reductions of each scope.
PLATFORM_KEPT struct {
    uint32_t arrivals, completed;
} reductions[2];

// The last thread to arrive combines all the values, in the order that a GPU does.
template <Scope scope, class T, class Combine> DEVICE_NOINLINE T reduce(T value, Combine combine) {
    static Storage<T> storage[scope == Scope::Warp ? WARP_SIZE : MAX_BLOCK_THREADS], result;
    auto& [arrivals, completed] = reductions[unsigned(scope)];
    T* const values = reinterpret_cast<T*>(storage);
    const uint32_t count = scope == Scope::Warp ? WARP_SIZE : block_threads(), before = completed;

    values[scope == Scope::Warp ? lane() : thread] = value;
    if (++arrivals == count && count % WARP_SIZE == 0) {
        for (T* warp = values; warp < values + count; warp += WARP_SIZE) {
            for (uint32_t delta = WARP_SIZE / 2; delta > 0; delta /= 2)
                for (uint32_t i = 0; i < delta; ++i) warp[i] = combine(warp[i], warp[i + delta]);
            if (warp != values) values[0] = combine(values[0], warp[0]);
        }
        result = storage[0];
        arrivals = 0;
        ++completed;
    }
    wait(scope);
    if (completed == before) {
        arrivals = 0;
        emulator::emulator_fault("a reduction needs every thread, and whole warps");
    }
    return bit_cast<T>(result);
}

}  // namespace platform

DEVICE void sync_block() { platform::wait(platform::Scope::Block); }
DEVICE void sync_warp() { platform::wait(platform::Scope::Warp); }

DEVICE uint32_t ballot(bool predicate) {
    const auto offers = platform::offer(predicate);
    uint32_t bits = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; ++lane) bits |= uint32_t(offers.has(lane) && offers.of(lane)) << lane;
    return bits;
}

template <class T> DEVICE T shuffle_from(T value, uint32_t lane) { return platform::offer(value).of(lane % WARP_SIZE); }

template <class T> DEVICE T shuffle_xor(T value, uint32_t mask) { return shuffle_from(value, platform::lane() ^ mask); }

template <class T> DEVICE T shuffle_down(T value, uint32_t delta) {
    const uint32_t lane = platform::lane();
    return shuffle_from(value, lane + delta < WARP_SIZE ? lane + delta : lane);
}

template <class T> DEVICE T shuffle_up(T value, uint32_t delta) {
    const uint32_t lane = platform::lane();
    return shuffle_from(value, lane >= delta ? lane - delta : lane);
}

template <class T, class Combine> DEVICE T warp_reduce(T value, Combine combine) {
    return platform::reduce<platform::Scope::Warp>(value, combine);
}

template <class T, class Combine> DEVICE T block_reduce(T value, Combine combine) {
    return platform::reduce<platform::Scope::Block>(value, combine);
}

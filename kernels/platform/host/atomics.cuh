// Threads take turns on the emulator, so plain reads and writes are atomic.
#pragma once

namespace platform {

template <class T> using Operand = typename Undeduced<T>::Type;

}  // namespace platform

template <class T> DEVICE T atomic_exchange(T* at, platform::Operand<T> value) {
    const T old = *at;
    *at = value;
    return old;
}

template <class T> DEVICE T atomic_add(T* at, platform::Operand<T> value) { return atomic_exchange(at, *at + value); }
template <class T> DEVICE T atomic_or(T* at, platform::Operand<T> value) { return atomic_exchange(at, *at | value); }

template <class T> DEVICE T atomic_min(T* at, platform::Operand<T> value) {
    return atomic_exchange(at, value < *at ? value : *at);
}

template <class T> DEVICE T atomic_max(T* at, platform::Operand<T> value) {
    return atomic_exchange(at, value > *at ? value : *at);
}

template <class T> DEVICE T atomic_cas(T* at, platform::Operand<T> expected, platform::Operand<T> value) {
    return atomic_exchange(at, *at == expected ? value : *at);
}

DEVICE void memory_fence() {}

// The types that the standard headers would give, which NVRTC lacks.
#pragma once

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long long;
using size_t = decltype(sizeof(0));

constexpr uint32_t WARP_SIZE = 32;

namespace platform {

constexpr uint32_t MAX_BLOCK_THREADS = 1024;

// Keeps a parameter out of template deduction, so that `atomic_add(counter, 1)` takes its type from the pointer.
template <class T> struct Undeduced {
    using Type = T;
};

// Room for a T that runs no constructor, as shared memory demands.
template <class T> struct alignas(T) Storage {
    uint8_t bytes[sizeof(T)];
};

}  // namespace platform

// Finds values in a vector. Which slot of a hash table a value gets depends on the threads' timing, but what a lookup
// finds does not: it is the lowest position that has the value.
#include "common/access.cuh"

#include "abi/search.h"

namespace {

// Two elements are equal if their keys are, unless they are NaN.
struct Key {
    uint64_t bits;
    bool is_number;
};

DEVICE Key key_at(const SearchArgs& args, const Array& array, int64_t position) {
    if (!args.is_real) return {load<uint64_t>(array, position), true};
    const double value = load<double>(array, position);
    return {value == 0 ? 0 : bit_cast<uint64_t>(value), !is_nan(value)};
}

// The hash is the finaliser of SplitMix64.
DEVICE uint32_t first_slot(const SearchArgs& args, uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
    return mul_high(uint32_t(bits >> 32), args.slots);
}

DEVICE uint32_t next_slot(const SearchArgs& args, uint32_t slot) { return slot + 1 == args.slots ? 0 : slot + 1; }

DEVICE int64_t query_number() { return int64_t(blockIdx.x) * THREADS + threadIdx.x; }

}  // namespace

// A slot never changes its value, only that value's position. So a stale read costs no more than a needless atomic.
KERNEL(search_insert, SearchArgs, THREADS) {
    if (query_number() >= int64_t(args.value_count)) return;
    const Key key = key_at(args, args.values, query_number());
    const uint32_t own = uint32_t(query_number()) + 1;
    // The earlier of two equal neighbours stands for both.
    if (!key.is_number || (own > 1 && key_at(args, args.values, own - 2).bits == key.bits)) return;
    for (uint32_t slot = first_slot(args, key.bits);; slot = next_slot(args, slot)) {
        uint32_t* const entry = pointer<uint32_t>(args.table, slot);
        uint32_t held = *entry;
        if (held == 0) held = atomic_cas(entry, 0u, own);
        if (held == 0) return;
        if (key_at(args, args.values, held - 1).bits != key.bits) continue;
        if (held > own) atomic_min(entry, own);
        return;
    }
}

KERNEL(search_find, SearchArgs, THREADS) {
    if (query_number() >= int64_t(args.query_count)) return;
    const Key key = key_at(args, args.queries, query_number());
    uint32_t slot = first_slot(args, key.bits);
    uint32_t held = *pointer<uint32_t>(args.table, slot);
    while (held != 0 && key_at(args, args.values, held - 1).bits != key.bits) {
        slot = next_slot(args, slot);
        held = *pointer<uint32_t>(args.table, slot);
    }
    *pointer<uint32_t>(args.positions, query_number()) = held == 0 ? args.value_count : held - 1;
}

// Counts the values that are below a query, if they rise. The table is not used.
template <class T> static DEVICE void count_below(const SearchArgs& args) {
    if (query_number() >= int64_t(args.query_count)) return;
    const T query = load<T>(args.queries, query_number());
    uint32_t below = 0;
    for (uint32_t step = 0x80000000u >> leading_zeros(args.value_count | 1); step > 0; step /= 2) {
        if (below + step <= args.value_count && load<T>(args.values, below + step - 1) < query) below += step;
    }
    *pointer<uint32_t>(args.positions, query_number()) = below;
}

KERNEL(search_sorted_f32, SearchArgs, THREADS) { count_below<float>(args); }
KERNEL(search_sorted_f64, SearchArgs, THREADS) { count_below<double>(args); }

// Lists the bytes of a vector that are not zero. Each warp has a tile: it counts its own and, once the host has scanned
// the counts, writes them.
#include "common/access.cuh"

#include "abi/compact.h"

static_assert(COMPACT_TILE == WARP_SIZE * 32, "a lane keeps its share of a tile in one word");

namespace {

struct Tile {
    int64_t number, first;
    // Bit i tells of the element at `first + i * WARP_SIZE`.
    uint32_t marks = 0;

    DEVICE explicit Tile(const CompactArgs& args)
        : number(int64_t(blockIdx.x) * (THREADS / WARP_SIZE) + threadIdx.x / WARP_SIZE),
          first(number * COMPACT_TILE + threadIdx.x % WARP_SIZE) {
        const int64_t left = args.length - first;
        UNROLL
        for (int i = 0; i < 32; ++i) {
            const int offset = i * int(WARP_SIZE);
            marks |= uint32_t(offset < left && pointer<int8_t>(args.marks, first)[offset] != 0) << i;
        }
    }

    DEVICE bool exists(const CompactArgs& args) const { return number * int64_t(COMPACT_TILE) < args.length; }
};

// Calls `visit` with the index of each marked element, and its place in the list.
template <class Visit> DEVICE void for_each_marked(const CompactArgs& args, Visit visit) {
    const Tile tile(args);
    if (!tile.exists(args)) return;
    const uint32_t lower_lanes = (1u << threadIdx.x % WARP_SIZE) - 1;
    int64_t next = tile.number == 0 ? 0 : *pointer<int64_t>(args.ends, tile.number - 1);
    const int64_t end = *pointer<int64_t>(args.ends, tile.number);
    NO_UNROLL
    for (uint32_t i = 0; next < end; ++i) {
        const bool is_marked = tile.marks >> i & 1;
        const uint32_t marked = ballot(is_marked);
        if (is_marked) visit(tile.first + i * WARP_SIZE, next + count_ones(marked & lower_lanes));
        next += count_ones(marked);
    }
}

}  // namespace

COOPERATIVE_KERNEL(compact_count, CompactArgs, THREADS, 1) {
    const Tile tile(args);
    if (!tile.exists(args)) return;
    const uint32_t own = count_ones(tile.marks);
    const uint32_t count = warp_reduce(own, [](uint32_t one, uint32_t other) { return one + other; });
    if (threadIdx.x % WARP_SIZE == 0) *pointer<int64_t>(args.ends, tile.number) = count;
}

COOPERATIVE_KERNEL(compact_coordinates, CompactArgs, THREADS, 1) {
    for_each_marked(args, [&](uint64_t index, int64_t place) {
        int64_t* const row = pointer<int64_t>(args.list.address, place * args.stride);
        NO_UNROLL
        for (uint32_t axis = args.rank - 1; axis > 0; --axis) {
            row[axis * args.axis_stride] = index % args.sizes[axis];
            index /= args.sizes[axis];
        }
        row[0] = index;
    });
}

COOPERATIVE_KERNEL(compact_signs, CompactArgs, THREADS, 1) {
    for_each_marked(args, [&](int64_t index, int64_t place) {
        int8_t& sign = *pointer<int8_t>(args.marks, index);
        if (place < args.capacity) store(args.list, place * args.stride, sign * (index + 1));
        else sign = 0;
    });
}

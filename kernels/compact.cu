// Lists the signs that are not zero, and clears those for which the list has no room.
#include "common/access.cuh"

#include "abi/compact.h"

KERNEL(compact_signs, CompactArgs, THREADS) {
    const uint32_t index = thread_number();
    if (index >= args.length) return;
    int8_t& sign = *pointer<int8_t>(args.signs, index);
    if (sign == 0) return;
    const int64_t slot = *pointer<int32_t>(args.ranks, index) - 1;
    if (slot < args.capacity) store(args.positions, slot * args.stride, sign * (int64_t(index) + 1));
    else sign = 0;
}

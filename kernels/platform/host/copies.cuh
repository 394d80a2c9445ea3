// Asynchronous copies. One finishes at once, which shows a target that is still being read. In the reversed order it
// finishes as late as its wait allows, and its target is NaN meanwhile, which shows a missing wait.
#pragma once

namespace platform {

struct PendingCopy {
    void* target;
    const void* source;
    // The target's bytes beyond the source's become zero.
    uint32_t source_bytes, target_bytes;
    // How many groups have been committed since it started, its own included.
    uint32_t commits;

    DEVICE void finish() const {
        __builtin_memset(target, 0, target_bytes);
        __builtin_memcpy(target, source, source_bytes);
    }
};

constexpr uint32_t MAX_PENDING_COPIES = 256;

DEVICE PendingCopy* own_copies() {
    static PendingCopy copies[MAX_BLOCK_THREADS][MAX_PENDING_COPIES];
    return copies[thread];
}

DEVICE_NOINLINE inline void defer(const PendingCopy& copy) {
    if (pending_copies[thread] == MAX_PENDING_COPIES) emulator::emulator_fault("too many copies are in flight");
    __builtin_memset(copy.target, 0xff, copy.target_bytes);
    own_copies()[pending_copies[thread]++] = copy;
}

DEVICE void start_copy(void* target, uint32_t target_bytes, const void* source, uint32_t source_bytes) {
    const PendingCopy copy = {target, source, source_bytes, target_bytes, 0};
    is_reversed ? defer(copy) : copy.finish();
}

DEVICE void commit_copies() {
    for (uint32_t i = 0; i < pending_copies[thread]; ++i) ++own_copies()[i].commits;
}

// Finishes those that have seen at least so many commits.
DEVICE void finish_copies(uint32_t commits) {
    uint32_t left = 0;
    for (uint32_t i = 0; i < pending_copies[thread]; ++i) {
        const PendingCopy copy = own_copies()[i];
        if (copy.commits >= commits) copy.finish();
        else own_copies()[left++] = copy;
    }
    pending_copies[thread] = left;
}

}  // namespace platform

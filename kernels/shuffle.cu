// The order that Fisher and Yates's shuffle gives, found for all places at once.
//
// Step i, from the last down to 1, swaps place i with a random place that is not above it, and then place i is final.
// So it gets what that other place holds at the time. This is the place's own number, unless an earlier step has
// swapped with it. Then it is what the latest such step's place held, which is the same question again. A chain of
// those has about log(length) links, as has the list of the steps that swap with one place.
#include "common/access.cuh"
#include "common/generator.cuh"

#include "abi/shuffle.h"

// As `Generator::long` draws it on the host.
static DEVICE uint32_t partner_of(const ShuffleArgs& args, uint32_t step) {
    const Generator random = {args.root, args.node};
    const uint64_t draw = args.length - 1 - step, most = uint64_t(highest<int64_t>());
    const uint64_t bits = uint64_t(random.bits(draw)) << 32 | random.bits(draw << 32);
    return uint32_t((bits > most ? bits % most : bits) % (step + 1));
}

// The order within a list varies from run to run, but no result depends on it.
KERNEL(shuffle_link, ShuffleArgs, THREADS) {
    const uint32_t step = thread_number();
    if (step >= args.length) return;
    uint32_t* const head = pointer<uint32_t>(args.heads, partner_of(args, step));
    *pointer<uint32_t>(args.links, step) = step == 0 ? 0 : atomic_exchange(head, step);
}

KERNEL(shuffle_follow, ShuffleArgs, THREADS) {
    uint32_t step = thread_number();
    if (step >= args.length) return;
    uint32_t place = partner_of(args, step);
    for (;;) {
        uint32_t latest = args.length;
        for (uint32_t other = *pointer<uint32_t>(args.heads, place); other != 0;
             other = *pointer<uint32_t>(args.links, other)) {
            if (other > step) latest = minimum(latest, other);
        }
        if (latest == args.length) break;
        place = step = latest;
    }
    *pointer<uint32_t>(args.order, thread_number()) = place;
}

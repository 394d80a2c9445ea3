// Runs many time steps in one launch, with a block for each tile of each step.
//
// A tile needs the previous step's tiles of the same examples, and waits for a counter that those raise. It costs less
// than a launch, and meanwhile the block loads its weights. Blocks take their places in the order in which they start,
// so a block only ever waits for blocks that are running or done, however few the GPU holds at once.
#pragma once

#include "common/access.cuh"
#include "platform/signal.cuh"

#include "abi/lstm.h"

struct ChainLink {
    uint32_t step, tile;
    uint32_t* finished;
    // What `finished` has reached when the previous step is done.
    uint32_t awaited;

    // These three are for all threads of the block.
    DEVICE ChainLink(const LstmChain& chain, uint32_t example_tiles, uint32_t unit_tiles) {
        SHARED uint32_t place;
        if (threadIdx.x == 0) place = atomic_add(pointer<uint32_t>(chain.counters), 1u);
        sync_block();
        step = place / (example_tiles * unit_tiles);
        tile = place % (example_tiles * unit_tiles);
        finished = pointer<uint32_t>(chain.counters, (1 + tile / unit_tiles) * LSTM_COUNTER_STRIDE);
        awaited = step * unit_tiles;
    }

    DEVICE void await_previous_step() const {
        if (threadIdx.x == 0) {
            while (load_acquire(finished) < awaited) {}
        }
        sync_block();
    }

    DEVICE void finish() const {
        sync_block();
        if (threadIdx.x == 0) increment_release(finished);
    }
};

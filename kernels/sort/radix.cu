// One pass of a stable radix sort: count each tile's digits and, once the host has scanned the counts, move the keys.
#include "sort/keys.cuh"

// This thread's digit in the table.
template <class Word> static DEVICE uint32_t& table_entry(const SortArgs& args, const Tile<Word>& tile) {
    return *pointer<uint32_t>(args.table, (tile.row * DIGITS + threadIdx.x) * args.tiles + tile.number);
}

template <class Word> static DEVICE void radix_count(const SortArgs& args) {
    SHARED uint32_t counts[DIGITS];
    const Tile<Word> tile(args);
    Word keys[KEYS_PER_THREAD];
    FOR_EACH_KEY(i) keys[i] = i * THREADS + threadIdx.x < tile.count ? tile.keys()[i * THREADS + threadIdx.x] : 0;
    counts[threadIdx.x] = 0;
    sync_block();
    FOR_EACH_KEY(i) {
        const uint32_t digit = digit_of(rank_of(keys[i], args.ranking), args.shift);
        if (i * THREADS + threadIdx.x < tile.count) atomic_add(&counts[digit], 1u);
    }
    sync_block();
    table_entry(args, tile) = counts[threadIdx.x];
}

// Counts a warp's next 32 digits, and returns how many equal ones the warp met before this lane's.
static DEVICE uint32_t tally(uint32_t digit, uint32_t* counts) {
    uint32_t peers = ~0u;
    UNROLL
    for (uint32_t bit = 1; bit < DIGITS; bit *= 2) {
        const uint32_t set = ballot(digit & bit);
        peers &= digit & bit ? set : ~set;
    }
    const uint32_t earlier = counts[digit];
    const uint32_t lower_peers = count_ones(peers & ((1u << threadIdx.x % WARP_SIZE) - 1));
    sync_warp();
    if (lower_peers == 0) counts[digit] = earlier + count_ones(peers);
    sync_warp();
    return earlier + lower_peers;
}

// The tile is first sorted in shared memory, so that keys with one digit leave in one run.
template <class Word> static DEVICE void radix_move(const SortArgs& args) {
    SHARED uint32_t counts[WARPS][DIGITS];
    // From a slot of the sorted tile to a place in the row.
    SHARED uint32_t distances[DIGITS];
    SHARED Rank<Word> staged[SORT_TILE];
    const Tile<Word> tile(args);
    const uint32_t warp = threadIdx.x / WARP_SIZE;
    const uint32_t warp_first = warp * WARP_SIZE * KEYS_PER_THREAD;
    const auto origin = [&](uint32_t i) { return warp_first + i * WARP_SIZE + threadIdx.x % WARP_SIZE; };
    const auto digit = [&](Word key) { return digit_of(rank_of(key, args.ranking), args.shift); };

    Word keys[KEYS_PER_THREAD];
    FOR_EACH_KEY(i) keys[i] = origin(i) < tile.count ? tile.keys()[origin(i)] : 0;
    const uint32_t run_start = table_entry(args, tile);
    UNROLL
    for (uint32_t other = 0; other < WARPS; ++other) counts[other][threadIdx.x] = 0;
    sync_block();

    // Until the counts are summed, a slot holds the digit too. Lanes beyond the end count as the last of all.
    uint32_t slots[KEYS_PER_THREAD];
    FOR_EACH_KEY(i) {
        const uint32_t own = origin(i) < tile.count ? digit(keys[i]) : DIGITS - 1;
        slots[i] = warp_first + i * WARP_SIZE < tile.count ? tally(own, counts[warp]) * DIGITS + own : 0;
    }
    sync_block();

    uint32_t total = 0;
    UNROLL
    for (uint32_t other = 0; other < WARPS; ++other) total += counts[other][threadIdx.x];
    uint32_t next = sum_before(total);
    distances[threadIdx.x] = run_start - next;
    UNROLL
    for (uint32_t other = 0; other < WARPS; ++other) {
        const uint32_t count = counts[other][threadIdx.x];
        counts[other][threadIdx.x] = next;
        next += count;
    }
    sync_block();

    FOR_EACH_KEY(i) {
        slots[i] = slots[i] / DIGITS + counts[warp][slots[i] % DIGITS];
        if (origin(i) < tile.count) staged[slots[i]] = keys[i];
    }
    sync_block();
    const uint64_t row_start = tile.row * args.target.length;
    uint32_t places[KEYS_PER_THREAD];
    FOR_EACH_KEY(i) {
        const uint32_t slot = i * THREADS + threadIdx.x;
        if (slot >= tile.count) break;
        const Word key = Word(staged[slot]);
        places[i] = slot + distances[digit(key)];
        pointer<Word>(args.target.keys, row_start)[places[i]] = key;
    }
    if (args.target.positions == 0) return;

    uint32_t positions[KEYS_PER_THREAD];
    FOR_EACH_KEY(i) positions[i] = origin(i) < tile.count ? tile.position(origin(i)) : 0;
    sync_block();
    FOR_EACH_KEY(i) if (origin(i) < tile.count) staged[slots[i]] = positions[i];
    sync_block();
    FOR_EACH_KEY(i) {
        const uint32_t slot = i * THREADS + threadIdx.x;
        if (slot < tile.count) pointer<uint32_t>(args.target.positions, row_start)[places[i]] = uint32_t(staged[slot]);
    }
}

SORT_KERNELS(radix_count, 4)
SORT_KERNELS(radix_move, 3)

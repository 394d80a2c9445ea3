// Keeps the keys of each tile that would sort first, in their present order. The tile is read once, into registers.
#include "sort/keys.cuh"

template <class Word> static DEVICE void select_first(const SortArgs& args) {
    using R = Rank<Word>;
    SHARED uint32_t counts[DIGITS];
    SHARED uint32_t found[2];
    const Tile<Word> tile(args);
    const uint32_t first = threadIdx.x * KEYS_PER_THREAD;
    const uint32_t held = first < tile.count ? minimum(tile.count - first, KEYS_PER_THREAD) : 0;

    Vec<Word> vecs[KEYS_PER_THREAD / VEC_SIZE];
    UNROLL
    for (uint32_t i = 0; i < KEYS_PER_THREAD; i += VEC_SIZE) {
        vecs[i / VEC_SIZE] = read_vec(tile.keys() + first + i, 1, i < held ? minimum<uint32_t>(held - i, VEC_SIZE) : 0);
    }
    R ranks[KEYS_PER_THREAD];
    FOR_EACH_KEY(i) ranks[i] = rank_of(vecs[i / VEC_SIZE].lane[i % VEC_SIZE], args.ranking);

    // Finds the rank of the last key to keep, from its top digit down, and how many keys of just that rank to keep.
    R limit = 0, known_bits = 0;
    uint32_t quota = minimum(args.kept, tile.count);
    NO_UNROLL
    for (int shift = int(8 * sizeof(Word) - DIGIT_BITS); shift >= 0; shift -= int(DIGIT_BITS)) {
        counts[threadIdx.x] = 0;
        sync_block();
        FOR_EACH_KEY(i) {
            if (i < held && (ranks[i] & known_bits) == limit) atomic_add(&counts[digit_of(ranks[i], shift)], 1u);
        }
        sync_block();
        const uint32_t count = counts[threadIdx.x];
        const uint32_t below = sum_before(count);
        if (below < quota && quota <= below + count) found[0] = threadIdx.x, found[1] = quota - below;
        sync_block();
        limit |= R(found[0]) << shift;
        known_bits |= R(DIGITS - 1) << shift;
        quota = found[1];
    }

    // One scan counts both the keys below the limit and those at it.
    constexpr uint32_t TIE = 2 * SORT_TILE;
    const auto weight = [&](uint32_t i) { return i >= held || ranks[i] > limit ? 0 : ranks[i] < limit ? 1 : TIE; };
    uint32_t own = 0;
    FOR_EACH_KEY(i) own += weight(i);
    uint32_t before = sum_before(own);
    if (own == 0) return;
    const uint64_t start = tile.row * args.target.length + tile.number * args.kept;
    FOR_EACH_KEY(i) {
        if (weight(i) == 1 || (weight(i) == TIE && before / TIE < quota)) {
            const uint64_t to = start + before % TIE + minimum(before / TIE, quota);
            *pointer<Word>(args.target.keys, to) = tile.keys()[first + i];
            *pointer<uint32_t>(args.target.positions, to) = tile.position(first + i);
        }
        before += weight(i);
    }
}

SORT_KERNELS(select_first, 4)

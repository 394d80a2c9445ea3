// Sorts short rows in shared memory with a bitonic network, as many to a block as fit. Ties go by position.
#include "sort/keys.cuh"

template <class Word> static DEVICE void sort_short(const SortArgs& args) {
    SHARED Rank<Word> ranks[SHORT_SORT_TILE];
    SHARED uint16_t origins[SHORT_SORT_TILE];
    const uint32_t length = uint32_t(args.source.length);
    const uint32_t padded = 1u << args.shift;
    const uint64_t max_rows = SHORT_SORT_TILE >> args.shift;
    const uint64_t first_row = blockIdx.x * max_rows;
    const uint32_t slots = uint32_t(minimum(args.rows - first_row, max_rows)) << args.shift;
    const auto row_start = [&](uint32_t slot) { return (first_row + (slot >> args.shift)) * length; };

    for (uint32_t slot = threadIdx.x; slot < slots; slot += THREADS) {
        const uint32_t at = slot & (padded - 1);
        const Word* const row = pointer<Word>(args.source.keys, row_start(slot));
        ranks[slot] = at < length ? rank_of(row[at], args.ranking) : ~Rank<Word>(0);
        origins[slot] = uint16_t(at);
    }
    sync_block();

    // A merge starts by comparing mirror images, so that every comparison has the same direction.
    for (uint32_t run = 1; run < padded; run *= 2) {
        for (uint32_t gap = run; gap > 0; gap /= 2) {
            for (uint32_t pair = threadIdx.x; pair < slots / 2; pair += THREADS) {
                const uint32_t low = 2 * pair - (pair & (gap - 1));
                const uint32_t high = low ^ (gap == run ? 2 * run - 1 : gap);
                const Rank<Word> one = ranks[low], other = ranks[high];
                const uint16_t one_origin = origins[low], other_origin = origins[high];
                if (one > other || (one == other && one_origin > other_origin)) {
                    ranks[low] = other, origins[low] = other_origin;
                    ranks[high] = one, origins[high] = one_origin;
                }
            }
            sync_block();
        }
    }

    for (uint32_t slot = threadIdx.x; slot < slots; slot += THREADS) {
        const uint32_t at = slot & (padded - 1);
        if (at >= length) continue;
        const uint64_t from = row_start(slot) + origins[slot], to = row_start(slot) + at;
        *pointer<Word>(args.target.keys, to) = *pointer<Word>(args.source.keys, from);
        if (args.target.positions == 0) continue;
        *pointer<uint32_t>(args.target.positions, to) =
            args.source.positions != 0 ? *pointer<uint32_t>(args.source.positions, from) : origins[slot];
    }
}

SORT_KERNELS(sort_short, 4)

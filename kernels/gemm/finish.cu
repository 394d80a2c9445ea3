// Adds up the splits of a product in a fixed order, and applies its epilogue.
//
// A holds `k` partial results, `split_depth` elements apart. Their rows are contiguous, and padded to whole vectors.
#include "gemm/epilogue.cuh"

KERNEL(gemm_finish, GemmArgs, THREADS) {
    // So many loads are in flight together.
    constexpr int32_t BATCH = 8;
    const uint32_t row_vecs = uint32_t((args.n + VEC_SIZE - 1) / VEC_SIZE);
    const uint32_t row = thread_number() / row_vecs, column = thread_number() % row_vecs * VEC_SIZE;
    if (row >= args.m) return;
    Epilogue<1> epilogue(args, row, column);
    const float* const first = element<float>(args.a, row, column);
    Vec<float> total[1] = {};
    NO_UNROLL
    for (int32_t done = 0; done < args.k; done += BATCH) {
        Vec<float> parts[BATCH] = {};
        UNROLL
        for (int32_t i = 0; i < BATCH; ++i) {
            const float* const part = first + (done + i) * args.split_depth;
            if (done + i < args.k) parts[i] = *reinterpret_cast<const Vec<float>*>(part);
        }
        UNROLL
        for (const Vec<float>& part : parts) FOR_EACH_LANE(j) total[0].lane[j] += part.lane[j];
    }
    epilogue.finish(total);
}

// Running sums and products. A worker is a thread where lines lie side by side in memory, and a warp where each line
// is contiguous.
#include "common/access.cuh"

#include "abi/scan.h"

// Vectors that a lane loads before it needs the first, to keep the memory busy.
constexpr uint32_t VECS_IN_FLIGHT = 4;

namespace {

// One worker's part of a line.
template <class T> struct Chunk {
    const ScanArgs& args;
    uint32_t worker;
    Place<2> line;
    int64_t start, end;

    DEVICE Chunk(const ScanArgs& args, uint32_t worker)
        : args(args), worker(worker), line(locate(args.lines, worker % args.lines.count)),
          start(worker / args.lines.count * args.chunk_length), end(minimum(start + args.chunk_length, args.length)) {}

    DEVICE T identity() const { return T(args.multiplies); }
    DEVICE T combine(T one, T other) const { return args.multiplies ? one * other : one + other; }
    DEVICE uint32_t valid(int64_t at) const { return uint32_t(clamp<int64_t>(end - at, 0, VEC_SIZE)); }

    DEVICE T carry_in() const {
        return args.carries != 0 && !args.totals_only ? *pointer<T>(args.carries, worker) : identity();
    }

    // Only a line's last chunk has lanes beyond its end. They reach nothing but its total, which no chunk needs.
    DEVICE Vec<T> read(int64_t at) const {
        return load_vec<T>(args.input, line.at[0] + at * args.input_stride, args.input_stride, valid(at));
    }

    // Continues from `running` through the vector, and returns where that ends.
    DEVICE T advance(T running, int64_t at, Vec<T> vec) const {
        FOR_EACH_LANE(j) {
            const T before = running;
            running = combine(running, vec.lane[j]);
            vec.lane[j] = args.exclusive ? before : running;
        }
        if (!args.totals_only) {
            store_vec(args.output, line.at[1] + at * args.output_stride, args.output_stride, valid(at), vec);
        }
        return running;
    }
};

template <class T> DEVICE void scan_by_thread(const ScanArgs& args) {
    if (thread_number() >= args.workers) return;
    const Chunk<T> chunk(args, thread_number());
    T running = chunk.carry_in();
    for (int64_t at = chunk.start; at < chunk.end; at += VEC_SIZE) running = chunk.advance(running, at, chunk.read(at));
    if (args.totals_only) *pointer<T>(args.carries, chunk.worker) = running;
}

template <class T> DEVICE void scan_by_warp(const ScanArgs& args) {
    constexpr int64_t STEP = WARP_SIZE * VEC_SIZE;
    const uint32_t worker = blockIdx.x * (THREADS / WARP_SIZE) + threadIdx.x / WARP_SIZE;
    const uint32_t lane = threadIdx.x % WARP_SIZE;
    if (worker >= args.workers) return;
    const Chunk<T> chunk(args, worker);

    // When only the total is wanted, each lane keeps its own share of it.
    T running = chunk.carry_in();
    for (int64_t first = chunk.start; first < chunk.end; first += VECS_IN_FLIGHT * STEP) {
        Vec<T> vecs[VECS_IN_FLIGHT];
        UNROLL
        for (uint32_t i = 0; i < VECS_IN_FLIGHT; ++i) vecs[i] = chunk.read(first + i * STEP + lane * VEC_SIZE);
        UNROLL
        for (uint32_t i = 0; i < VECS_IN_FLIGHT; ++i) {
            if (first + i * STEP >= chunk.end) break;
            T through = chunk.identity();
            FOR_EACH_LANE(j) through = chunk.combine(through, vecs[i].lane[j]);
            if (args.totals_only) {
                running = chunk.combine(running, through);
                continue;
            }
            UNROLL
            for (uint32_t delta = 1; delta < WARP_SIZE; delta *= 2) {
                const T earlier = shuffle_up(through, delta);
                if (lane >= delta) through = chunk.combine(earlier, through);
            }
            const T before = chunk.combine(running, shuffle_up(through, 1));
            chunk.advance(lane == 0 ? running : before, first + i * STEP + lane * VEC_SIZE, vecs[i]);
            running = chunk.combine(running, shuffle_from(through, WARP_SIZE - 1));
        }
    }
    if (args.totals_only) {
        running = warp_reduce(running, [&](T one, T other) { return chunk.combine(one, other); });
        if (lane == 0) *pointer<T>(args.carries, worker) = running;
    }
}

}  // namespace

#define SCAN_KERNELS(suffix, T, blocks_per_sm)                                             \
    KERNEL(scan_by_thread_##suffix, ScanArgs, THREADS) { scan_by_thread<T>(args); }        \
    COOPERATIVE_KERNEL(scan_by_warp_##suffix, ScanArgs, THREADS, blocks_per_sm) { scan_by_warp<T>(args); }

SCAN_KERNELS(f32, float, 4)
SCAN_KERNELS(f64, double, 2)
SCAN_KERNELS(i64, int64_t, 2)
SCAN_KERNELS(u64, uint64_t, 2)

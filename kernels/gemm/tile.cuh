// The inner loop of a matrix product on the ordinary cores: a block computes one tile of the result.
//
// Each step brings some depths of both operands through shared memory. The next are fetched while the current ones are
// multiplied, so there is one barrier per step. A thread has the same number of results in a small tile as in a large
// one, since that decides how often it reads shared memory. So in a small tile, slices of the block share each step.
#pragma once

#include "common/access.cuh"
#include "platform/opaque.cuh"

// The depths of a panel of so many lines: rows of A, or columns of B. Each thread fetches one vector of it.
template <uint32_t LINES> constexpr uint32_t PANEL_STEP = THREADS * VEC_SIZE / LINES;

// Four depths of a panel. The padding keeps the writes of transposed vectors off each other's banks.
template <class T, uint32_t LINES> struct Quad {
    Vec<T> depths[VEC_SIZE][LINES / VEC_SIZE];
    Vec<T> padding[WARP_SIZE / PANEL_STEP<LINES>];
};

template <class Value, class Base> DEVICE Value& at_byte(Base& base, uint32_t offset) {
    return *reinterpret_cast<Value*>(reinterpret_cast<uint8_t*>(&base) + offset);
}

// Reads the panels of a strided matrix. A thread's vector runs along whichever axis is closer in memory.
template <class T, uint32_t LINES, uint32_t STEP> class PanelReader {
    static constexpr uint32_t DEPTHS = PANEL_STEP<LINES>, PANELS = STEP / DEPTHS;
    static constexpr uint32_t QUAD_SIZE = sizeof(Quad<T, LINES>) / sizeof(T);
    static constexpr int32_t NEVER = 0x7fffffff;

    const int64_t line_stride, depth_stride;
    const bool along_depth;
    const T* source;
    // The byte of a panel at which the vector goes.
    uint32_t slot;
    // What lies at and beyond the vector, and how much depth it takes for one load to fetch it.
    int32_t depth_left, lines_left, vector_depth;
    Vec<T> vecs[PANELS];

  public:
    // Lines beyond the edge repeat the first or are zero, and their results are dropped.
    DEVICE PanelReader(const T* corner, int64_t line_stride, int64_t depth_stride, uint32_t lines, int32_t depths)
        : line_stride(line_stride), depth_stride(depth_stride),
          along_depth(magnitude(depth_stride) < magnitude(line_stride)) {
        const uint32_t first = threadIdx.x * VEC_SIZE;
        const uint32_t line = along_depth ? first / DEPTHS : first % LINES;
        const uint32_t depth = along_depth ? first % DEPTHS : first / LINES;
        const uint32_t read_line = line < lines ? line : 0;
        source = corner + read_line * line_stride + depth * depth_stride;
        slot = opaque((depth / VEC_SIZE * QUAD_SIZE + depth % VEC_SIZE * LINES + line) * sizeof(T));
        depth_left = depths - int32_t(depth);
        lines_left = along_depth ? VEC_SIZE : minimum<uint32_t>(lines - read_line, VEC_SIZE);
        const bool has_vectors = is_vector(source, along_depth ? depth_stride : line_stride, lines_left);
        vector_depth = opaque(!has_vectors ? NEVER : along_depth ? VEC_SIZE : 1);
    }

    // Starts to load the next step, with zeros beyond the depth.
    DEVICE void fetch() {
        UNROLL
        for (Vec<T>& vec : vecs) {
            if (depth_left >= vector_depth) {
                vec = *reinterpret_cast<const Vec<T>*>(source);
            } else {
                const int32_t valid = along_depth || depth_left <= 0 ? depth_left : lines_left;
                const int64_t stride = along_depth ? depth_stride : line_stride;
                FOR_EACH_LANE(j) vec.lane[j] = int32_t(j) < valid ? source[j * stride] : T(0);
            }
            source += DEPTHS * depth_stride;
            depth_left -= DEPTHS;
        }
    }

    DEVICE void put(Quad<T, LINES> (&quads)[STEP / VEC_SIZE]) const {
        UNROLL
        for (uint32_t panel = 0; panel < PANELS; ++panel) {
            T* const target = &at_byte<T>(quads[panel * DEPTHS / VEC_SIZE], slot);
            if (along_depth) {
                FOR_EACH_LANE(j) target[j * LINES] = vecs[panel].lane[j];
            } else {
                *reinterpret_cast<Vec<T>*>(target) = vecs[panel];
            }
        }
    }
};

// What two elements add to their result. Any other term must also give zero for two zeros, which pad the depth.
struct Times {
    template <class T> static DEVICE T of(T x, T y) { return x * y; }
};

// A thread's part of a tile: ROW_GROUPS x GROUPS squares of 4 x 4 sums, spread evenly over it.
template <class T, uint32_t ROWS, uint32_t COLUMNS, uint32_t ROW_GROUPS, uint32_t GROUPS, uint32_t STEP>
struct TileSums {
    // The threads of a slice form a grid.
    static constexpr uint32_t DOWN = ROWS / VEC_SIZE / ROW_GROUPS, ACROSS = COLUMNS / VEC_SIZE / GROUPS;
    static constexpr uint32_t SLICES = THREADS / (DOWN * ACROSS), SLICE_DEPTH = STEP / SLICES;
    static_assert(SLICE_DEPTH % VEC_SIZE == 0);

    struct Stage {
        Quad<T, ROWS> a[STEP / VEC_SIZE];
        Quad<T, COLUMNS> b[STEP / VEC_SIZE];
    };

    Vec<T> sums[ROW_GROUPS * VEC_SIZE][GROUPS] = {};

    // A vector's sums are held with neighbours exchanged, so that each lies in another register bank than its factor.
    static DEVICE constexpr uint32_t lane(uint32_t column) { return column ^ 1; }

    // Shared memory serves vectors twice as fast if each four lanes want only two. So those form a square.
    static DEVICE uint32_t down() { return threadIdx.x % (DOWN * ACROSS) / (2 * ACROSS) * 2 + threadIdx.x % 2; }
    static DEVICE uint32_t across() { return threadIdx.x / 2 % ACROSS; }
    static DEVICE uint32_t slice() { return SLICES == 1 ? 0 : threadIdx.x / (DOWN * ACROSS); }

    // Where `sums[i][group]` lies in the tile.
    static DEVICE uint32_t row(uint32_t i) { return (i / VEC_SIZE * DOWN + down()) * VEC_SIZE + i % VEC_SIZE; }
    static DEVICE uint32_t column(uint32_t group) { return (group * ACROSS + across()) * VEC_SIZE; }

    template <class Term>
    DEVICE void accumulate(PanelReader<T, ROWS, STEP> a, PanelReader<T, COLUMNS, STEP> b, int32_t depths,
                           Stage (&stages)[2]) {
        // Each depth is read from shared memory while the one before it is multiplied.
        Vec<T> left[2][ROW_GROUPS], right[2][GROUPS];
        const uint32_t first_quad = slice() * SLICE_DEPTH / VEC_SIZE;
        const uint32_t in_a = opaque(first_quad * sizeof(Quad<T, ROWS>) + down() * sizeof(Vec<T>));
        const uint32_t in_b = opaque(first_quad * sizeof(Quad<T, COLUMNS>) + across() * sizeof(Vec<T>));
        uint32_t stage = 1;
        const auto read = [&](uint32_t depth) {
            auto& of_a = stages[stage].a[depth / VEC_SIZE].depths[depth % VEC_SIZE];
            auto& of_b = stages[stage].b[depth / VEC_SIZE].depths[depth % VEC_SIZE];
            UNROLL
            for (uint32_t i = 0; i < ROW_GROUPS; ++i) left[depth % 2][i] = at_byte<Vec<T>>(of_a[i * DOWN], in_a);
            UNROLL
            for (uint32_t i = 0; i < GROUPS; ++i) right[depth % 2][i] = at_byte<Vec<T>>(of_b[i * ACROSS], in_b);
        };
        const auto begin_step = [&] {
            stage ^= 1;
            a.put(stages[stage].a), b.put(stages[stage].b);
            a.fetch(), b.fetch();
            sync_block();
            read(0);
        };
        a.fetch(), b.fetch();
        begin_step();
        NO_UNROLL
        for (; depths > 0; depths -= STEP) {
            UNROLL
            for (uint32_t depth = 0; depth < SLICE_DEPTH; ++depth) {
                depth + 1 < SLICE_DEPTH ? read(depth + 1) : begin_step();
                UNROLL
                for (uint32_t i = 0; i < ROW_GROUPS * VEC_SIZE; ++i) {
                    const T factor = left[depth % 2][i / VEC_SIZE].lane[i % VEC_SIZE];
                    UNROLL
                    for (uint32_t group = 0; group < GROUPS; ++group) {
                        const Vec<T>& others = right[depth % 2][group];
                        FOR_EACH_LANE(j) sums[i][group].lane[lane(j)] += Term::of(factor, others.lane[j]);
                    }
                }
            }
        }
    }
};

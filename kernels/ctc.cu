// Connectionist temporal classification (Graves et al., 2006), in logarithms.
//
// An example's states are its labels, with a blank before, between and after them. A path visits one state per frame.
#include "common/access.cuh"

#include "abi/ctc.h"

namespace {

template <class T> DEVICE T log_add(T one, T other) {
    const T high = maximum(one, other);
    return high == lowest<T>() ? high : high + log1p(exp(-fabs(one - other)));
}

template <class T> struct Example {
    const CtcArgs& args;
    int64_t number, frames, states;

    DEVICE Example(const CtcArgs& arguments, int64_t example) : args(arguments), number(example) {
        frames = clamp<int64_t>(load<int64_t>(args.frame_counts, number), 0, args.frames);
        states = 2 * clamp<int64_t>(load<int64_t>(args.label_counts, number), 0, args.max_labels) + 1;
    }

    DEVICE int64_t class_of(int64_t state) const {
        if (state % 2 == 0) return args.blank;
        const int64_t label = load<int64_t>(args.labels, number * args.max_labels + state / 2);
        return check_index(label, args.classes, args.assert_slot) ? label : args.blank;
    }

    DEVICE T log_probability(int64_t frame, int64_t which) const {
        return load<T>(args.log_probabilities, (number * args.frames + frame) * args.classes + which);
    }

    // For each state, the probability of the paths from the first frame to it, or from it to the last frame.
    DEVICE T* paths(bool is_backward, int64_t frame) const {
        const int64_t row = (is_backward * args.batch + number) * args.frames + frame;
        return pointer<T>(args.paths, row * (2 * args.max_labels + 1));
    }
};

// Some of a block's threads for each example and direction. The backward one is the forward one with frames and
// states mirrored.
template <class T> DEVICE void sum_paths(const CtcArgs& args) {
    const int64_t number = int64_t(blockIdx.x) * (THREADS / args.lanes) + threadIdx.x / args.lanes;
    const uint32_t lane = threadIdx.x % args.lanes;
    const Example<T> example(args, minimum(number, args.batch - 1));
    const bool is_backward = blockIdx.y == 1;
    const auto mirrored = [&](int64_t index, int64_t count) { return is_backward ? count - 1 - index : index; };
    const int64_t back = is_backward ? 1 : -1;

    const T* earlier = nullptr;
    for (int64_t step = 0; step < args.frames; ++step) {
        sync_block();
        if (number >= args.batch || step >= example.frames) continue;
        const int64_t frame = mirrored(step, example.frames);
        T* const current = example.paths(is_backward, frame);
        for (int64_t position = lane; position < example.states; position += args.lanes) {
            const int64_t state = mirrored(position, example.states);
            const int64_t which = example.class_of(state);
            T arriving = position < 2 ? T(0) : lowest<T>();
            if (step > 0) {
                arriving = earlier[state];
                if (position >= 1) arriving = log_add(arriving, earlier[state + back]);
                // The blank between two labels can be left out, unless they are the same.
                if (position >= 2 && which != args.blank && which != example.class_of(state + 2 * back)) {
                    arriving = log_add(arriving, earlier[state + 2 * back]);
                }
            }
            current[state] = arriving + example.log_probability(frame, which);
        }
        earlier = current;
    }
    sync_block();

    if (is_backward || lane != 0 || number >= args.batch) return;
    T total = example.states == 1 ? T(0) : lowest<T>();
    if (example.frames > 0) {
        total = earlier[example.states - 1];
        if (example.states > 1) total = log_add(total, earlier[example.states - 2]);
    }
    *pointer<T>(args.losses, example.number) = -total;
}

// The gradient is a class's probability, less its share of the paths through the frame. Most classes have no share, so
// one launch has a thread for each element, and the next has one for the blank and for each label of each frame.
template <class T> DEVICE void gradient(const CtcArgs& args) {
    const int64_t width = args.subtracts_shares ? args.max_labels + 1 : args.classes;
    const int64_t thread = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const int64_t row = thread / width, column = thread % width;
    if (row >= args.batch * args.frames) return;
    const Example<T> example(args, row / args.frames);
    const int64_t frame = row % args.frames;
    const T loss = *pointer<T>(args.losses, example.number);
    const bool has_paths = frame < example.frames && loss != highest<T>();
    if (!args.subtracts_shares) {
        return store(args.gradient, thread, has_paths ? exp(example.log_probability(frame, column)) : T(0));
    }

    const int64_t first = maximum<int64_t>(2 * column - 1, 0);
    if (!has_paths || first >= example.states) return;
    const int64_t which = example.class_of(first);
    // The first state of a class takes all its shares.
    if (first > 0 && which == args.blank) return;
    for (int64_t state = 1; state < first; state += 2) {
        if (example.class_of(state) == which) return;
    }
    const T own = example.log_probability(frame, which);
    if (own == lowest<T>()) return;
    const T *const to = example.paths(false, frame), *const from = example.paths(true, frame);
    T result = exp(own);
    for (int64_t state = first; state < example.states; state += first == 0 ? 1 : 2) {
        // Both directions include this frame's probability.
        if (example.class_of(state) == which) result -= exp(to[state] + from[state] - own + loss);
    }
    store(args.gradient, row * args.classes + which, result);
}

}  // namespace

COOPERATIVE_KERNEL(ctc_paths_f32, CtcArgs, THREADS, 1) { sum_paths<float>(args); }
COOPERATIVE_KERNEL(ctc_paths_f64, CtcArgs, THREADS, 1) { sum_paths<double>(args); }
KERNEL(ctc_gradient_f32, CtcArgs, THREADS) { gradient<float>(args); }
KERNEL(ctc_gradient_f64, CtcArgs, THREADS) { gradient<double>(args); }

// Connectionist temporal classification (Graves et al., 2006), in logarithms.
//
// An example's states are its labels, with a blank before, between and after them. A path visits one state per frame.
#include "common/access.cuh"
#include "common/group.cuh"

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

    DEVICE int64_t& link(int64_t label) const {
        return *pointer<int64_t>(args.links, number * args.max_labels + label);
    }

    DEVICE T loss() const { return *pointer<T>(args.losses, number); }
    DEVICE bool has_paths(int64_t frame) const { return frame < frames && loss() != highest<T>(); }
};

// Chains the labels of each class, so that no frame has to search for them.
template <class T> DEVICE void link_labels(const Example<T>& example, uint32_t lane, uint32_t lanes) {
    const int64_t count = example.states / 2;
    for (int64_t label = lane; label < count; label += lanes) {
        const int64_t which = example.class_of(2 * label + 1);
        int64_t previous = label - 1, next = label + 1;
        while (previous >= 0 && example.class_of(2 * previous + 1) != which) --previous;
        while (next < count && example.class_of(2 * next + 1) != which) ++next;
        example.link(label) = 2 * next + (previous < 0);
    }
}

// Some of a block's threads for each example and direction. The backward one is the forward one with frames and
// states mirrored.
//
// A thread takes one state through all the frames. A state depends on no later one, so if there are too many they go in
// turns. The example then has the block to itself.
template <class T> DEVICE void sum_paths(const CtcArgs& args) {
    const int64_t number = int64_t(blockIdx.x) * (blockDim.x / args.lanes) + threadIdx.x / args.lanes;
    const uint32_t lane = threadIdx.x % args.lanes;
    const Example<T> example(args, minimum(number, args.batch - 1));
    const bool is_backward = blockIdx.y == 1, exists = number < args.batch;
    const auto mirrored = [&](int64_t index, int64_t count) { return is_backward ? count - 1 - index : index; };
    const int64_t back = is_backward ? 1 : -1;
    if (is_backward && exists) link_labels(example, lane, args.lanes);

    for (int64_t first = 0; first < example.states; first += args.lanes) {
        const int64_t position = first + lane, state = mirrored(position, example.states);
        const int64_t steps = exists && position < example.states ? example.frames : 0;
        const int64_t which = steps > 0 ? example.class_of(state) : args.blank;
        // The blank between two labels can be left out, unless they are the same.
        const bool skips = position >= 2 && which != args.blank && which != example.class_of(state + 2 * back);
        const auto emitted = [&](int64_t step) {
            return step < steps ? example.log_probability(mirrored(step, steps), which) : T(0);
        };
        T arriving = position < 2 ? T(0) : lowest<T>(), upcoming = emitted(0);
        for (int64_t step = 0; step < args.frames; ++step) {
            if (step < steps) {
                const T own = upcoming;
                upcoming = emitted(step + 1);
                const int64_t frame = mirrored(step, steps);
                if (step > 0 && position >= 1) {
                    const T* const earlier = example.paths(is_backward, frame + back) + state;
                    const T neighbour = earlier[back], beyond = skips ? earlier[2 * back] : lowest<T>();
                    arriving = log_add(arriving, neighbour);
                    if (skips) arriving = log_add(arriving, beyond);
                }
                arriving += own;
                example.paths(is_backward, frame)[state] = arriving;
            }
            sync_block();
        }
    }

    if (is_backward || lane != 0 || !exists) return;
    T total = example.states == 1 ? T(0) : lowest<T>();
    if (example.frames > 0) {
        const T* const last = example.paths(false, example.frames - 1);
        total = last[example.states - 1];
        if (example.states > 1) total = log_add(total, last[example.states - 2]);
    }
    *pointer<T>(args.losses, example.number) = -total;
}

// The gradient is a class's probability, less its share of the paths through the frame. Most classes have no share.
template <class T> DEVICE void write_probabilities(const CtcArgs& args) {
    const int64_t thread = int64_t(blockIdx.x) * THREADS + threadIdx.x, row = thread / args.classes;
    if (row >= args.batch * args.frames) return;
    const Example<T> example(args, row / args.frames);
    const bool has_paths = example.has_paths(row % args.frames);
    store(args.gradient, thread, has_paths ? exp(load<T>(args.log_probabilities, thread)) : T(0));
}

// Some threads for each frame. They add the blank's shares together, and a class's first label adds those of its chain.
template <class T> DEVICE void subtract_shares(const CtcArgs& args) {
    const int64_t row = int64_t(blockIdx.x) * (THREADS / args.lanes) + threadIdx.x / args.lanes;
    const uint32_t lane = threadIdx.x % args.lanes;
    const Example<T> example(args, minimum(row / args.frames, args.batch - 1));
    const int64_t frame = row % args.frames;
    const int64_t states = row < args.batch * args.frames && example.has_paths(frame) ? example.states : 0;
    const T *const to = example.paths(false, frame), *const from = example.paths(true, frame);
    const T loss = example.loss();
    // Both directions include this frame's probability.
    const auto share = [&](int64_t state, T own) {
        return own == lowest<T>() ? T(0) : exp(to[state] + from[state] - own + loss);
    };

    T of_blank = 0;
    for (int64_t state = lane; state < states; state += args.lanes) {
        const int64_t which = example.class_of(state);
        const T own = example.log_probability(frame, which);
        if (which == args.blank) {
            of_blank += share(state, own);
        } else if (example.link(state / 2) % 2 == 1) {
            T result = exp(own);
            for (int64_t label = state / 2; label < states / 2; label = example.link(label) / 2) {
                result -= share(2 * label + 1, own);
            }
            store(args.gradient, row * args.classes + which, result);
        }
    }
    of_blank = group_reduce(of_blank, args.lanes, 1, [](T one, T other) { return one + other; });
    if (lane != 0 || states == 0) return;
    store(args.gradient, row * args.classes + args.blank, exp(example.log_probability(frame, args.blank)) - of_blank);
}

}  // namespace

COOPERATIVE_KERNEL(ctc_paths_f32, CtcArgs, CTC_THREADS, 2) { sum_paths<float>(args); }
COOPERATIVE_KERNEL(ctc_paths_f64, CtcArgs, CTC_THREADS, 1) { sum_paths<double>(args); }
KERNEL(ctc_probabilities_f32, CtcArgs, THREADS) { write_probabilities<float>(args); }
KERNEL(ctc_probabilities_f64, CtcArgs, THREADS) { write_probabilities<double>(args); }
COOPERATIVE_KERNEL(ctc_shares_f32, CtcArgs, THREADS, 1) { subtract_shares<float>(args); }
COOPERATIVE_KERNEL(ctc_shares_f64, CtcArgs, THREADS, 1) { subtract_shares<double>(args); }

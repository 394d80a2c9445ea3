// Batch normalisation and its gradient. Each reads its inputs twice: to summarise the channels, and to apply that.
#include "batch_norm/channels.cuh"
#include "common/group.cuh"

namespace {

// A thread's channel, and its part of that channel's elements.
struct Share {
    uint32_t lane, slot;
    bool exists;
    Place<4> channel;

    DEVICE explicit Share(const BatchNormArgs& args) {
        const uint32_t step = args.lane_step;
        const uint32_t row = threadIdx.x / step;
        lane = row % args.lanes;
        slot = blockIdx.x * (THREADS / args.lanes) + row / args.lanes * step + threadIdx.x % step;
        exists = slot < args.channels.count;
        channel = locate(args.channels, exists ? slot : 0);
    }

    DEVICE int64_t number() const { return channel.at[3]; }

    // Calls `visit(place, x, gradient)` for each vector. Without `WITH_GRADIENT`, the gradient is zero.
    template <class T, bool WITH_GRADIENT, class Visit> DEVICE void for_each(const BatchNormArgs& args, Visit visit) {
        const int64_t* const strides = args.elements.strides[0];
        const uint32_t count = exists ? args.elements.count : 0;
        for (uint32_t vec = blockIdx.y * args.lanes + lane; vec < count; vec += gridDim.y * args.lanes) {
            const auto place = locate(args.elements, vec, VEC_SIZE);
            const Vec<T> x = load_vec<T>(args.input, channel.at[0] + place.at[0], strides[0], place.valid);
            if constexpr (WITH_GRADIENT) {
                visit(place, x, load_vec<T>(args.gradient, channel.at[1] + place.at[1], strides[1], place.valid));
            } else {
                visit(place, x, Vec<T>{});
            }
        }
    }
};

template <class T> struct Moments {
    // `spread` is the sum of squared distances from the mean.
    T count, mean, spread;

    // Distances from the thread's own first element are small enough to be squared without losing the variance.
    static DEVICE Moments of(const BatchNormArgs& args, Share& share) {
        T count = 0, origin = 0, sum = 0, squares = 0;
        share.for_each<T, false>(args, [&](const Place<3>& place, const Vec<T>& x, const Vec<T>&) {
            if (count == T(0)) origin = x.lane[0];
            count += T(place.valid);
            FOR_EACH_LANE(j) {
                const T away = j < place.valid ? x.lane[j] - origin : T(0);
                sum += away;
                squares += away * away;
            }
        });
        const T shift = sum / maximum(count, T(1));
        return {count, origin + shift, maximum(squares - sum * shift, T(0))};
    }

    static DEVICE Moments merge(Moments a, Moments b) {
        if (a.count == T(0) || b.count == T(0)) return a.count == T(0) ? b : a;
        const T count = a.count + b.count;
        const T gap = b.mean - a.mean;
        const T weight = b.count / count;
        return {count, a.mean + gap * weight, a.spread + b.spread + gap * gap * a.count * weight};
    }

    DEVICE void publish(const BatchNormArgs& args, int64_t channel) const {
        write(args.mean, channel, mean);
        write(args.variance, channel, spread / T(args.count));
        if (args.sums != 0) write_coefficients<T>(args, channel);
    }
};

// Of the gradient, of the input less its mean, and of their product.
template <class T> struct Sums {
    T gradient, centred, product;

    static DEVICE Sums of(const BatchNormArgs& args, Share& share) {
        const T mean = read<T>(args.mean, share.number());
        Sums sums = {0, 0, 0};
        share.for_each<T, true>(args, [&](const Place<3>& place, const Vec<T>& x, const Vec<T>& gradient) {
            FOR_EACH_LANE(j) {
                const T centred = j < place.valid ? x.lane[j] - mean : T(0);
                sums = merge(sums, {gradient.lane[j], centred, gradient.lane[j] * centred});
            }
        });
        return sums;
    }

    static DEVICE Sums merge(Sums a, Sums b) {
        return {a.gradient + b.gradient, a.centred + b.centred, a.product + b.product};
    }

    DEVICE void publish(const BatchNormArgs& args, int64_t channel) const {
        *pointer<Sums>(args.sums, channel) = *this;
        write(args.offset, channel, gradient);
        write(args.gain_gradient, channel, product * inverse_deviation<T>(args, channel));
    }
};

template <class Summary> DEVICE void summarise(const BatchNormArgs& args) {
    static_assert(sizeof(Summary) == SUMMARY_SIZE * alignof(Summary));
    Share share(args);
    const auto merge = [](Summary a, Summary b) { return Summary::merge(a, b); };
    const Summary summary = group_reduce(Summary::of(args, share), args.lanes, args.lane_step, merge);
    if (!share.exists || share.lane != 0) return;
    if (args.splits == 1) summary.publish(args, share.number());
    else *pointer<Summary>(args.partials, share.number() * args.splits + blockIdx.y) = summary;
}

// A warp merges the splits of a channel.
template <class Summary> DEVICE void finish(const BatchNormArgs& args) {
    const uint32_t channel = thread_number() / WARP_SIZE, lane = thread_number() % WARP_SIZE;
    if (channel >= args.channels.count) return;
    const Summary* const partials = pointer<Summary>(args.partials, int64_t(channel) * args.splits);
    const auto merge = [](Summary a, Summary b) { return Summary::merge(a, b); };
    Summary summary = {0, 0, 0};
    for (uint32_t split = lane; split < args.splits; split += WARP_SIZE) summary = merge(summary, partials[split]);
    summary = warp_reduce(summary, merge);
    if (lane == 0) summary.publish(args, channel);
}

template <class T, bool IS_BACKWARD> DEVICE void apply(const BatchNormArgs& args) {
    Share share(args);
    const auto own = IS_BACKWARD ? Linear<T>::backward(args, share.number()) : Linear<T>::forward(args, share.number());
    share.for_each<T, IS_BACKWARD>(args, [&](const Place<3>& place, Vec<T> x, const Vec<T>& gradient) {
        FOR_EACH_LANE(j) x.lane[j] = (x.lane[j] - own.mean) * own.slope + own.level;
        if constexpr (IS_BACKWARD) {
            FOR_EACH_LANE(j) x.lane[j] += gradient.lane[j] * own.scale;
        }
        store_vec(args.output, share.channel.at[2] + place.at[2], args.elements.strides[0][2], place.valid, x);
    });
}

}  // namespace

#define BATCH_NORM_KERNELS(suffix, T)                                                                               \
    COOPERATIVE_KERNEL(batch_moments_##suffix, BatchNormArgs, THREADS, 4) { summarise<Moments<T>>(args); }          \
    COOPERATIVE_KERNEL(batch_moments_finish_##suffix, BatchNormArgs, THREADS, 1) { finish<Moments<T>>(args); }      \
    COOPERATIVE_KERNEL(batch_sums_##suffix, BatchNormArgs, THREADS, 4) { summarise<Sums<T>>(args); }                \
    COOPERATIVE_KERNEL(batch_sums_finish_##suffix, BatchNormArgs, THREADS, 1) { finish<Sums<T>>(args); }            \
    KERNEL(batch_norm_##suffix, BatchNormArgs, THREADS) { apply<T, false>(args); }                                  \
    KERNEL(batch_norm_gradient_##suffix, BatchNormArgs, THREADS) { apply<T, true>(args); }

BATCH_NORM_KERNELS(f32, float)
BATCH_NORM_KERNELS(f64, double)

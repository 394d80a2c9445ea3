// The rarer distributions. They are apart from random.cu so that its kernel stays light on registers.
#include "map/formula.cuh"

// As many draws as a rejection method needs, for one element. It is SplitMix64, started from ND4J's generator.
struct Draws {
    uint64_t state;

    DEVICE explicit Draws(const Site& site) : state(site.random.root) {
        state = next() ^ site.random.node;
        state = next() ^ site.index;
        state = next();
    }

    DEVICE uint64_t next() {
        uint64_t bits = state += 0x9E3779B97F4A7C15ull;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
        return bits ^ bits >> 31;
    }

    // In (0, 1).
    DEVICE double unit() { return (double(next() >> 12) + 0.5) * 0x1p-52; }

    DEVICE double normal() {
        const double radius = sqrt(-2 * log(unit()));
        return radius * cospi(2 * unit());
    }
};

// Marsaglia and Tsang (2000). A shape below 1 is drawn one higher, and scaled back.
static DEVICE_NOINLINE double draw_gamma(double shape, Draws draws) {
    if (!(shape > 0) || is_infinite(shape)) return shape >= 0 ? shape : not_a_number<double>();
    const double scale = shape < 1 ? pow(draws.unit(), 1 / shape) : 1;
    const double centre = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    for (;;) {
        const double normal = draws.normal(), root = 1 + normal / sqrt(9 * centre), cube = root * root * root;
        if (root > 0 && log(draws.unit()) < normal * normal / 2 + centre * (1 - cube + log(cube))) {
            return centre * cube * scale;
        }
    }
}

// The count whose cumulative probability first reaches `unit`. It takes about `rate` steps.
static DEVICE_NOINLINE double poisson_quantile(double rate, double unit) {
    double count = 0;
    // Rounding can leave the total below a unit that is close to 1.
    for (double mass = exp(-rate), total = mass; total < unit && mass > 0; total += mass) mass *= rate / ++count;
    return count;
}

// Hoermann's transformed rejection (1993), for rates of 10 and more.
static DEVICE_NOINLINE double draw_poisson(double rate, Draws draws) {
    // Beyond this the acceptance test has no digits left, and the distribution is normal.
    if (rate > 1e12) return is_infinite(rate) ? rate : rint(rate + sqrt(rate) * draws.normal());
    const double b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059, spread = 1.1239 + 1.1328 / (b - 3.4);
    for (;;) {
        const double offset = draws.unit() - 0.5, margin = 0.5 - fabs(offset);
        const double count = floor((2 * a / margin + b) * offset + rate + 0.43);
        const double height = draws.unit() * spread / (a / square(margin) + b);
        if (count >= 0 && log(height) <= count * log(rate) - rate - lgamma(count + 1)) return count;
    }
}

// ND4J's draws include zero, which has no logarithm.
template <class T> static DEVICE T positive_unit(const Site& site) {
    return maximum(site.random.unit<T>(site.index), T(0x1p-24));
}

// Uniform in [x, y).
FORMULA(Between, ANY) {
    if constexpr (IS_REAL<T>) return site.random.between(site.index, x, y);
    else return T(uint64_t(x) + uint64_t(site.random.unit<double>(site.index) * double(uint64_t(y) - uint64_t(x))));
}
// y with probability p0, else x.
FORMULA(RandomMerge, REAL) { return site.random.unit<T>(site.index) <= p[0] ? y : x; }
// Keeps x with probability p0 and else takes p3, then scales by p1 and adds p2.
FORMULA(AlphaDropout, REAL) { return p[1] * (site.random.unit<T>(site.index) < p[0] ? x : p[3]) + p[2]; }
// Its logarithm has mean x and standard deviation p1.
FORMULA(LogNormal, REAL) { return exp(site.random.normal<T>(site.index, site.length) * p[1] + x); }
// Within two standard deviations, p1, of the mean x. As in ND4J, there is one second try, and then the mean.
FORMULA(TruncatedNormal, REAL) {
    T normal = site.random.normal<T>(site.index, site.length);
    if (fabs(normal) > T(2)) {
        const T radius = sqrt(T(-2) * log(site.random.between(site.index, T(1e-5), T(1))));
        normal = radius * cospi(T(2) * site.random.between(site.index + (site.length + 1) / 2, T(1e-5), T(1)));
    }
    return fabs(normal) > T(2) ? x : normal * p[1] + x;
}
// y, plus the successes among the trials numbered p1 to p2, each of probability x.
FORMULA(Successes, REAL) {
    int64_t successes = 0;
    for (int64_t trial = to_integer(p[1]); trial <= to_integer(p[2]); ++trial) {
        successes += site.random.unit<T>((site.index + 1) * trial) < x;
    }
    return y + T(successes);
}
// Of rate p0.
FORMULA(Exponential, REAL) { return -log(positive_unit<T>(site)) / p[0]; }
// The value below which a share x of an exponential distribution of rate p0 lies.
FORMULA(ExponentialQuantile, REAL) { return -log1p(-x) / p[0]; }
// Of shape x and rate y.
FORMULA(GammaSample, REAL) { return T(draw_gamma(x, Draws(site))) / y; }
// Of rate x. Small rates give the CPU backend's values; its method fails from 87 on.
FORMULA(PoissonSample, REAL) {
    if (!(x >= T(0))) return not_a_number<T>();
    return T(x < T(87) ? poisson_quantile(x, site.random.unit<double>(site.index)) : draw_poisson(x, Draws(site)));
}

MAP_KERNELS(distributions)

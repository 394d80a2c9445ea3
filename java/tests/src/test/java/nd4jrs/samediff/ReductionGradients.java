package nd4jrs.samediff;

/** Reductions and scans: over everything, along one axis, and along two. */
final class ReductionGradients extends Gradients {
    @Override
    void define() {
        for (int[] axes : new int[][] {{}, {1}, {0, -1}}) {
            for (boolean keep : new boolean[] {false, true}) {
                of(g -> g.sd.math.sum(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.mean(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.prod(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.reduceMax(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.reduceMin(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.norm1(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.norm2(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.normMax(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.squaredNorm(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.asum(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.reduceAMax(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.reduceAmin(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.reduceAmean(g.normal(2, 3, 2), keep, axes));
                of(g -> g.sd.math.entropy(g.uniform(0.1, 0.9, 2, 3, 2), keep, axes));
                of(g -> g.sd.math.shannonEntropy(g.uniform(0.1, 0.9, 2, 3, 2), keep, axes));
                of(g -> g.sd.variance(g.normal(2, 3, 2), true, keep, axes));
                of(g -> g.sd.standardDeviation(g.normal(2, 3, 2), keep, keep, axes));
                of(g -> g.sd.math.cosineDistance(g.positive(2, 3, 2), g.positive(2, 3, 2), keep, false, axes));
                of(g -> g.sd.math.cosineSimilarity(g.positive(2, 3, 2), g.positive(2, 3, 2), keep, false, axes));
                of(g -> g.sd.math.euclideanDistance(g.positive(2, 3, 2), g.positive(2, 3, 2), keep, false, axes));
                of(g -> g.sd.math.manhattanDistance(g.positive(2, 3, 2), g.positive(2, 3, 2), keep, false, axes));
                of(g -> g.sd.math.jaccardDistance(g.positive(2, 3, 2), g.positive(2, 3, 2), keep, false, axes));
                ofAll(g -> g.sd.math.moments(g.normal(2, 3, 2), axes, keep));
            }
            of(g -> g.sd.math.logEntropy(g.uniform(0.1, 0.9, 2, 3, 2), true, axes));
            of(g -> g.sd.dot(g.normal(2, 3, 2), g.normal(2, 3, 2), axes));
            of(g -> g.sd.math.logSumExp(g.normal(2, 3, 2), axes));
            of(g -> g.sd.math.clipByNorm(g.normal(2, 3, 2), 1.2, axes));
        }
        for (int[] axes : new int[][] {{0}, {1}, {0, -1}}) {
            of(g -> g.sd.cumsum(g.normal(2, 3, 2), false, false, axes));
            of(g -> g.sd.cumsum(g.normal(2, 3, 2), true, true, axes));
            of(g -> g.sd.cumprod(g.normal(2, 3, 2), true, false, axes));
            of(g -> g.sd.cumprod(g.normal(2, 3, 2), false, true, axes));
        }
        of(g -> g.sd.math.logEntropy(g.uniform(0.1, 0.9, 3, 3), false, 0));
        of(g -> g.sd.math.logEntropy(g.uniform(0.1, 0.9, 3, 3), false, 1)).refused("keep the reduced axes");
        of(g -> g.sd.math.standardize(g.normal(2, 3, 2), 1, 2));
        of(g -> g.sd.clipByNorm(g.normal(2, 3), 1.2));

        // The axes as a variable, as imported graphs have them.
        of(g -> g.sd.math.sum(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.mean(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.prod(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.reduceMax(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.reduceMin(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.norm1(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.norm2(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.normMax(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.squaredNorm(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.reduceAMax(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.reduceAmin(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.reduceAmean(g.normal(3, 3, 3), g.ints(1), false));
        of(g -> g.sd.math.shannonEntropy(g.uniform(0.1, 0.9, 3, 3), g.ints(1), false));
    }
}

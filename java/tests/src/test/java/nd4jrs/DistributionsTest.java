package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.custom.RandomCrop;
import org.nd4j.linalg.api.ops.random.custom.RandomGamma;
import org.nd4j.linalg.api.ops.random.custom.RandomPoisson;
import org.nd4j.linalg.api.ops.random.impl.UniformDistribution;
import org.nd4j.linalg.factory.Nd4j;

/** Random ops whose stream is not the CPU backend's, against the distributions that they should have. */
final class DistributionsTest {
    private static final int SAMPLES = 20_000;
    /** A true sample strays this far from its distribution function once in a thousand times (Kolmogorov). */
    private static final double MOST_STRAY = 1.95 / Math.sqrt(SAMPLES);

    @BeforeEach
    void seed() {
        Nd4j.getRandom().setSeed(7);
    }

    @Test
    void gammaSamplesHaveTheirShapeAndRate() {
        INDArray samples = gamma(Nd4j.createFromArray(0.5, 1, 3), Nd4j.createFromArray(0.5, 2, 4), 0);
        // The first is the square of a standard normal number.
        assertFollows(samples.getColumn(0), x -> 2 * simpson(t -> Math.exp(-t * t / 2), Math.sqrt(x))
                / Math.sqrt(2 * Math.PI));
        assertFollows(samples.getColumn(1), x -> 1 - Math.exp(-2 * x));
        assertFollows(samples.getColumn(2), x -> 1 - poisson(4 * x, 2));
    }

    @Test
    void gammaRepeatsOnlyWithASeed() {
        INDArray shape = Nd4j.scalar(2.0);
        assertEquals(gamma(shape, shape, 5), gamma(shape, shape, 5));
        assertNotEquals(gamma(shape, shape, 0), gamma(shape, shape, 0));
    }

    @Test
    void poissonSamplesHaveTheirRateAndAreIndependent() {
        double[] rates = {0.5, 30, 30, 90, 500};
        INDArray count = Nd4j.createFromArray(SAMPLES);
        INDArray samples = Nd4j.exec(new RandomPoisson(count, Nd4j.createFromArray(rates), 3))[0];
        for (int i = 0; i < rates.length; i++) {
            double rate = rates[i];
            assertFollows(samples.getColumn(i), events -> poisson(rate, (int) events));
        }
        double covariance = samples.getColumn(1).sub(30).mul(samples.getColumn(2).sub(30)).meanNumber().doubleValue();
        assertEquals(0, covariance / 30, 4 / Math.sqrt(SAMPLES));
    }

    @Test
    void theLegacyPoissonAndGammaOpsDrawSamples() {
        assertFollows(legacy(15, 4, 0), count -> poisson(4, (int) count));
        assertFollows(legacy(16, 2, 3), x -> 1 - poisson(3 * x, 1));
    }

    @Test
    void multinomialFollowsTheSoftmaxOfNegativeLogits() {
        INDArray logits = Nd4j.createFromArray(Math.log(0.1), Math.log(0.6), Math.log(0.3)).reshape(1, 3);
        INDArray picks = Nd4j.exec(DynamicCustomOp.builder("random_multinomial")
                .addInputs(logits, Nd4j.scalar(SAMPLES)).addIntegerArguments(0).build())[0];
        assertFollows(picks, pick -> new double[] {0.1, 0.7, 1}[(int) pick]);
    }

    @Test
    void uniformIntegersAreEvenAcrossZero() {
        INDArray draws = Nd4j.exec(DynamicCustomOp.builder("randomuniform").addInputs(Nd4j.createFromArray(SAMPLES))
                .addFloatingPointArguments(-3.0, 2.0).addIntegerArguments(DataType.INT8.toInt()).build())[0];
        assertFollows(draws, value -> (value + 4) / 5);
    }

    @Test
    void cropsAreWindowsFromEverywhere() {
        INDArray grid = Nd4j.createFromArray(IntStream.range(0, 12).toArray()).reshape(3, 4);
        boolean[] seen = new boolean[6];
        for (int i = 0; i < 60; i++) {
            INDArray crop = Nd4j.exec(new RandomCrop(grid, Nd4j.createFromArray(2, 3)))[0];
            int corner = crop.getInt(0, 0);
            assertEquals(Nd4j.createFromArray(new int[][] {{0, 1, 2}, {4, 5, 6}}).add(corner), crop);
            seen[corner] = true;
        }
        assertEquals("[true, true, false, false, true, true]", Arrays.toString(seen));
    }

    private static INDArray gamma(INDArray shape, INDArray rate, int seed) {
        return Nd4j.exec(new RandomGamma(Nd4j.createFromArray(SAMPLES), shape, rate, seed))[0];
    }

    /** ND4J has no class for these ops. This one passes two extra arguments too. */
    private static INDArray legacy(int number, double first, double second) {
        return Nd4j.getExecutioner().exec(new UniformDistribution(Nd4j.create(DataType.FLOAT, SAMPLES), first, second) {
            @Override
            public int opNum() {
                return number;
            }
        });
    }

    /** The probability of at most this many events. */
    private static double poisson(double rate, int most) {
        double mass = Math.exp(-rate);
        double total = mass;
        for (int count = 1; count <= most; count++) {
            mass *= rate / count;
            total += mass;
        }
        return total;
    }

    /** The integral from 0. */
    private static double simpson(DoubleUnaryOperator function, double end) {
        int steps = 32;
        return IntStream.rangeClosed(0, steps).mapToDouble(i -> (i % steps == 0 ? 1 : 2 + i % 2 * 2)
                * function.applyAsDouble(end * i / steps)).sum() * end / steps / 3;
    }

    private static void assertFollows(INDArray samples, DoubleUnaryOperator distribution) {
        double[] sorted = DoubleStream.of(samples.castTo(DataType.DOUBLE).dup().data().asDouble()).sorted().toArray();
        assertEquals(SAMPLES, sorted.length);
        double stray = IntStream.range(0, SAMPLES).filter(i -> i + 1 == SAMPLES || sorted[i] != sorted[i + 1])
                .mapToDouble(i -> Math.abs((i + 1.0) / SAMPLES - distribution.applyAsDouble(sorted[i])))
                .max().orElseThrow();
        assertTrue(stray < MOST_STRAY, "the samples stray by " + stray);
    }
}

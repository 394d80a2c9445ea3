package nd4jrs.harness;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.nd4j.linalg.api.buffer.DataType;

/** What one output must be: its dtype, its shape, and its elements or a sample of them. */
final class Answer implements Serializable {
    private static final long serialVersionUID = 1;
    private static final int RECORDED_ELEMENTS = 2048;
    /** Fewer elements than this may be hand-picked extremes, which have no typical size. */
    private static final int MIN_ELEMENTS_FOR_A_MEDIAN = 8;
    /** Below these, a type's numbers are evenly spaced, so their errors cannot shrink any further. */
    private static final Map<DataType, Double> MIN_NORMAL = Map.of(DataType.DOUBLE, Double.MIN_NORMAL,
            DataType.FLOAT, 0x1p-126, DataType.BFLOAT16, 0x1p-126, DataType.FLOAT16, 0x1p-14);

    private final DataType type;
    private final long[] shape;
    private final int length;
    private final long[] sample;
    /** Covers the elements that the sample leaves out, or is null. */
    private final Double sumOfMagnitudes;
    /** How far off the answer's own elements may be. */
    private final double uncertainty;

    /** {@code sample} holds the elements at {@link #positions}. */
    Answer(DataType type, long[] shape, int length, long[] sample, Double sumOfMagnitudes, double uncertainty) {
        this.type = type;
        this.shape = shape;
        this.length = length;
        this.sample = sample;
        this.sumOfMagnitudes = sumOfMagnitudes;
        this.uncertainty = uncertainty;
    }

    static Answer whole(Values values) {
        return new Answer(values.type, values.shape, values.elements.length, values.elements, null, 0);
    }

    static Answer sampled(Values values) {
        int length = values.elements.length;
        if (length <= RECORDED_ELEMENTS) {
            return whole(values);
        }
        long[] sample = IntStream.of(positions(length, RECORDED_ELEMENTS)).mapToLong(i -> values.elements[i]).toArray();
        return new Answer(values.type, values.shape, length, sample, sumOfMagnitudes(values), 0);
    }

    /** Chooses elements: all if they are few enough, else both ends, where tiles are partial, and a scattering. */
    static int[] positions(int length, int count) {
        if (length <= count) {
            return IntStream.range(0, length).toArray();
        }
        Random random = new Random(length);
        int end = count / 8;
        return IntStream.range(0, count)
                .map(i -> i < end ? i : i < 2 * end ? length - 1 - (i - end) : random.nextInt(length))
                .toArray();
    }

    /** What this answer, worked out in FLOAT, says of the same op in a 16-bit type. */
    Answer narrow(DataType half) {
        if (type != DataType.FLOAT) {
            return this;
        }
        return new Answer(half, shape, length, sample, sumOfMagnitudes, uncertainty);
    }

    /** {@code termSize} is that of {@link Case#cancels}, or 0. */
    void check(String name, Values actual, ToDoubleFunction<DataType> tolerances, double termSize) {
        if (actual.type != type || !Arrays.equals(actual.shape, shape) || actual.elements.length != length) {
            throw new AssertionError(name + " is " + describe(actual.type, actual.shape, actual.elements.length)
                    + ", expected " + describe(type, shape, length));
        }
        double tolerance = type.isFPType() ? tolerances.applyAsDouble(type) : 0;
        double scale = Math.max(Math.max(typicalMagnitude(), termSize), MIN_NORMAL.getOrDefault(type, 0.0));
        int[] positions = positions(length, sample.length);
        int[] wrong = IntStream.range(0, sample.length)
                .filter(i -> !matches(sample[i], actual.elements[positions[i]], tolerance, scale))
                .toArray();
        if (wrong.length > 0) {
            String examples = IntStream.of(wrong).limit(3)
                    .mapToObj(i -> "[" + positions[i] + "] is " + Elements.format(type, actual.elements[positions[i]])
                            + ", expected " + Elements.format(type, sample[i]))
                    .collect(Collectors.joining("; "));
            throw new AssertionError(name + " differs in " + wrong.length + " of " + sample.length + ": " + examples);
        }
        if (sumOfMagnitudes != null && !close(sumOfMagnitudes, sumOfMagnitudes(actual), tolerance, scale)) {
            throw new AssertionError(name + " differs outside the sample: its magnitudes sum to "
                    + sumOfMagnitudes(actual) + ", expected " + sumOfMagnitudes);
        }
    }

    private boolean matches(long expected, long actual, double tolerance, double scale) {
        if (!type.isFPType()) {
            return expected == actual;
        }
        double value = Elements.toDouble(type, expected);
        // An answer worked out in a wider type may overflow this one.
        return Elements.fromDouble(type, value) == actual
                || close(value, Elements.toDouble(type, actual), tolerance, scale);
    }

    private boolean close(double expected, double actual, double tolerance, double scale) {
        if (!Double.isFinite(expected)) {
            return Double.compare(expected, actual) == 0;
        }
        return Math.abs(actual - expected) <= tolerance * Math.max(Math.abs(expected), scale) + uncertainty;
    }

    /**
     * The median size of the elements that are not zero. A sum that cancels is as far off as its neighbours, however
     * small it comes out. Zeros are left out, since a masked or rectified output may be mostly those.
     */
    private double typicalMagnitude() {
        double[] sorted = LongStream.of(sample).mapToDouble(e -> Math.abs(Elements.toDouble(type, e)))
                .filter(size -> size > 0 && Double.isFinite(size)).sorted().toArray();
        return sorted.length < MIN_ELEMENTS_FOR_A_MEDIAN ? 0 : sorted[sorted.length / 2];
    }

    private static double sumOfMagnitudes(Values values) {
        double sum = 0;
        for (int i = 0; i < values.elements.length; i++) {
            sum += Math.abs(values.get(i));
        }
        return sum;
    }

    private static String describe(DataType type, long[] shape, int length) {
        return (length == 0 ? "empty " : "") + type + Arrays.toString(shape);
    }
}

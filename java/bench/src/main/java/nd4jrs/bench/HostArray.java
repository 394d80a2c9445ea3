package nd4jrs.bench;

import java.util.Arrays;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Floats in Java's heap, as a program has them after reading a batch. */
final class HostArray {
    private final long[] shape;
    private final float[] values;

    private HostArray(long... shape) {
        this.shape = shape;
        values = new float[Math.toIntExact(Arrays.stream(shape).reduce(1, Math::multiplyExact))];
    }

    /** Values from 0 to 1. */
    static HostArray uniform(long... shape) {
        return drawn(Random::nextFloat, shape);
    }

    /** Whole numbers from 0 to {@code bound}, exclusive. */
    static HostArray indices(int bound, long... shape) {
        return drawn(random -> random.nextInt(bound), shape);
    }

    /** Labels, whose classes are axis 1. */
    static HostArray oneHot(long... shape) {
        HostArray labels = new HostArray(shape);
        int classes = (int) shape[1];
        int inner = labels.values.length / (int) shape[0] / classes;
        Random random = new Random(2);
        for (int label = 0; label < shape[0] * inner; label++) {
            labels.values[(label / inner * classes + random.nextInt(classes)) * inner + label % inner] = 1;
        }
        return labels;
    }

    private static HostArray drawn(ToDoubleFunction<Random> draw, long... shape) {
        HostArray array = new HostArray(shape);
        Random random = new Random(1);
        for (int i = 0; i < array.values.length; i++) {
            array.values[i] = (float) draw.applyAsDouble(random);
        }
        return array;
    }

    float[] values() {
        return values;
    }

    /** A new array, which the garbage collector frees. */
    INDArray upload() {
        return Nd4j.create(values, shape, DataType.FLOAT);
    }
}

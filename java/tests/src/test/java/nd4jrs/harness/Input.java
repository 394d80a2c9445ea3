package nd4jrs.harness;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * A recipe for an array. It takes the dtype that the case is running in, unless {@link #as} fixes one. Random recipes
 * are seeded by their description and their position, so editing other cases never changes them.
 */
public final class Input {
    private final String description;
    private final long[] shape;
    private final int length;
    private final DataType fixedType;
    private final Generator generator;

    private interface Generator {
        long[] generate(DataType type, int length, Random random);
    }

    private Input(String description, long[] shape, int length, DataType fixedType, Generator generator) {
        this.description = description;
        this.shape = shape;
        this.length = length;
        this.fixedType = fixedType;
        this.generator = generator;
    }

    /** Standard normal numbers. */
    public static Input normal(long... shape) {
        return drawn("normal", shape, Random::nextGaussian);
    }

    /** Numbers between two bounds. */
    public static Input uniform(double low, double high, long... shape) {
        return drawn("uniform(" + low + ", " + high + ")", shape, random -> low + (high - low) * random.nextDouble());
    }

    /** Whole numbers from {@code low} to {@code high}, both included. Negative ones wrap in unsigned types. */
    public static Input integers(int low, int high, long... shape) {
        return drawn("integers(" + low + ", " + high + ")", shape, random -> low + random.nextInt(high - low + 1));
    }

    /** Random BOOL elements. */
    public static Input bools(long... shape) {
        return integers(0, 1, shape).as(DataType.BOOL);
    }

    /** Whole numbers around zero, shuffled, each once: no ties, as long as the dtype can hold them all. */
    public static Input distinct(long... shape) {
        return new Input("distinct", shape, lengthOf(shape), null, (type, length, random) -> {
            List<Long> order = LongStream.range(0, length).boxed().collect(Collectors.toList());
            Collections.shuffle(order, random);
            return order.stream().mapToLong(i -> Elements.fromLong(type, i - length / 2)).toArray();
        });
    }

    /** One value throughout. */
    public static Input filled(double value, long... shape) {
        return drawn("filled(" + value + ")", shape, random -> value);
    }

    /** A vector of these values; {@link #shape} gives it another shape. */
    public static Input values(double... values) {
        return new Input(Arrays.toString(values), new long[] {values.length}, values.length, null,
                (type, length, random) -> DoubleStream.of(values).mapToLong(v -> Elements.fromDouble(type, v))
                        .toArray());
    }

    /** As {@link #values}, for integers that a double cannot hold. */
    public static Input longs(long... values) {
        return new Input(Arrays.toString(values), new long[] {values.length}, values.length, null,
                (type, length, random) -> LongStream.of(values).map(v -> Elements.fromLong(type, v)).toArray());
    }

    /** An INT32 vector, for indices, axes and shapes. */
    public static Input indices(long... values) {
        return longs(values).as(DataType.INT32);
    }

    /** An array of rank 0. */
    public static Input scalar(double value) {
        return values(value).shape();
    }

    /** An array without elements: a shape with a zero in it, or no shape for ND4J's empty array of rank 0. */
    public static Input empty(long... shape) {
        if (shape.length > 0 && lengthOf(shape) > 0) {
            throw new IllegalArgumentException(Arrays.toString(shape) + " is not empty");
        }
        return new Input("empty", shape, 0, null, (type, length, random) -> new long[0]);
    }

    /** The same elements, in c order, in another shape. */
    public Input shape(long... newShape) {
        if (lengthOf(newShape) != length) {
            throw new IllegalArgumentException(this + " does not fill the shape " + Arrays.toString(newShape));
        }
        return new Input(description, newShape, length, fixedType, generator);
    }

    /** Keeps this dtype whichever the case runs in. */
    public Input as(DataType type) {
        return new Input(description, shape, length, type, generator);
    }

    boolean followsCase() {
        return fixedType == null;
    }

    int length() {
        return length;
    }

    Values make(DataType caseType, int position) {
        DataType type = followsCase() ? caseType : fixedType;
        // Random's first draws are alike for seeds that are close, so spread them.
        Random random = new Random((31L * toString().hashCode() + position) * 0x9E3779B97F4A7C15L);
        return new Values(type, shape, generator.generate(type, length, random));
    }

    @Override
    public String toString() {
        return description + (followsCase() ? "" : " " + fixedType) + Arrays.toString(shape).replace(" ", "");
    }

    private static Input drawn(String description, long[] shape, ToDoubleFunction<Random> draw) {
        return new Input(description, shape, lengthOf(shape), null, (type, length, random) -> {
            long[] elements = new long[length];
            Arrays.setAll(elements, i -> Elements.fromDouble(type, draw.applyAsDouble(random)));
            return elements;
        });
    }

    private static int lengthOf(long[] shape) {
        return Math.toIntExact(LongStream.of(shape).reduce(1, Math::multiplyExact));
    }
}

package nd4jrs.fuzz;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import nd4jrs.harness.Elements;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;
import org.nd4j.linalg.api.buffer.DataType;

/** Spoils calls. A valid call with one or two things wrong passes more of an op's checks than noise does. */
final class Mutator {
    /** Well past any memory, so that no valid request is merely slow. */
    private static final List<Long> HUGE = List.of((1L << 30) - 1, (1L << 31) - 1, 1L << 31, -(1L << 31), 1L << 32,
            (1L << 32) + 1, 1L << 40, -(1L << 40), 1L << 62, Long.MAX_VALUE, Long.MAX_VALUE - 1, Long.MIN_VALUE);
    private static final List<Double> ODD_FLOATS = List.of(0.0, -1.0, 0.5, 2.0, 1e-30, 3e9, 1e19, -1e19, 1e300,
            Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY);
    private static final List<DataType> TYPES = List.of(DataType.FLOAT, DataType.DOUBLE, DataType.FLOAT16,
            DataType.BFLOAT16, DataType.INT8, DataType.INT16, DataType.INT32, DataType.INT64, DataType.UINT8,
            DataType.UINT16, DataType.UINT32, DataType.UINT64, DataType.BOOL, DataType.UTF8);
    private static final int MAX_RANK = 32;

    private final Random random;

    Mutator(Random random) {
        this.random = random;
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    boolean oneIn(int times) {
        return random.nextInt(times) == 0;
    }

    /** A call with arbitrary arrays and arguments, at least as many as given. */
    OpCall noise(String op, int inputs, int ints, int floats) {
        OpCall call = new OpCall(op);
        Stream.generate(this::array).limit(Math.max(inputs, 1) + random.nextInt(3)).forEach(call.inputs::add);
        Stream.generate(() -> (long) random.nextInt(4)).limit(Math.max(ints, 0) + random.nextInt(3))
                .forEach(call.ints::add);
        Stream.generate(random::nextDouble).limit(Math.max(floats, 0) + random.nextInt(2)).forEach(call.floats::add);
        return call;
    }

    /** Makes one change to the inputs or the arguments. */
    void spoil(OpCall call) {
        List<Runnable> changes = new ArrayList<>();
        changes.add(pick(List.of(
                () -> edit(call.inputs, this::array), () -> edit(call.ints, this::integer),
                () -> edit(call.floats, () -> pick(ODD_FLOATS)), () -> edit(call.flags, random::nextBoolean),
                () -> edit(call.dtypes, () -> pick(TYPES)))));
        if (!call.inputs.isEmpty()) {
            changes.add(() -> replaceOne(call.inputs, this::reshaped));
            changes.add(() -> replaceOne(call.inputs, this::withWildElements));
            changes.add(() -> resizeAlike(call.inputs));
            changes.add(oneIn(2) ? () -> retypeAlike(call.inputs)
                    : () -> replaceOne(call.inputs, array -> retyped(array, pick(TYPES))));
        }
        for (int i = 0; i < Math.min(call.ints.size(), 4); i++) {
            changes.add(() -> replaceOne(call.ints, old -> integer()));
        }
        if (!call.floats.isEmpty()) {
            changes.add(() -> replaceOne(call.floats, old -> pick(ODD_FLOATS)));
        }
        pick(changes).run();
    }

    /** Changes the number of outputs, or the shape or dtype of one. */
    void spoilOutputs(List<Values> outputs) {
        if (outputs.isEmpty() || oneIn(4)) {
            edit(outputs, this::array);
        } else {
            replaceOne(outputs, oneIn(2) ? this::reshaped : array -> retyped(array, pick(TYPES)));
        }
    }

    private <T> void replaceOne(List<T> list, UnaryOperator<T> change) {
        int index = random.nextInt(list.size());
        list.set(index, change.apply(list.get(index)));
    }

    /** Lengthens the list, cuts it short, or replaces an item. */
    private <T> void edit(List<T> list, Supplier<T> item) {
        if (list.isEmpty() || oneIn(3)) {
            list.add(item.get());
        } else if (oneIn(3)) {
            replaceOne(list, old -> item.get());
        } else {
            list.subList(random.nextInt(list.size()), list.size()).clear();
        }
    }

    private long integer() {
        return oneIn(2) ? pick(HUGE) : pick(List.of(0, 0, 0, -1, -1, 1, 2, 3, 4, 5, -2, -5, 7, 33, 100));
    }

    private Values array() {
        DataType type = oneIn(4) ? pick(TYPES) : pick(List.of(DataType.FLOAT, DataType.FLOAT, DataType.INT32));
        long[] shape = random.longs(random.nextInt(4), 1, 4).toArray();
        return retyped(filled(DataType.INT32, shape, index -> random.nextInt(4)), type);
    }

    private Values reshaped(Values array) {
        List<Long> sizes = Arrays.stream(array.shape).boxed().collect(Collectors.toCollection(ArrayList::new));
        int kind = random.nextInt(10);
        if (kind == 0 || sizes.stream().anyMatch(HUGE::contains)) {
            return new Values(array.type, new long[0], new long[0]);
        } else if (kind == 1) {
            sizes.clear();
        } else if (kind == 2) {
            while (sizes.size() < MAX_RANK) {
                sizes.add(random.nextInt(sizes.size() + 1), 1L);
            }
        } else if (sizes.isEmpty() || kind == 3 && sizes.size() < MAX_RANK) {
            sizes.add(random.nextInt(sizes.size() + 1), (long) random.nextInt(3));
        } else if (kind == 4) {
            sizes.remove(random.nextInt(sizes.size()));
        } else {
            replaceOne(sizes, this::otherSize);
        }
        return inShape(array, sizes.stream().mapToLong(Long::longValue).toArray());
    }

    private long otherSize(long size) {
        return pick(List.of(0L, 1L, size + 1, Math.max(size - 1, 0)));
    }

    /** Changes a size wherever it occurs, so that the arrays still agree on it. */
    private void resizeAlike(List<Values> arrays) {
        long from = anySize(arrays);
        long to = from < 2 || HUGE.contains(from) || oneIn(2) ? 0 : otherSize(from);
        arrays.replaceAll(array -> resized(array, from, to));
        if (to == 0 && oneIn(3)) {
            // An empty array takes no memory, however large its other sizes.
            long other = anySize(arrays);
            long huge = pick(HUGE.stream().filter(size -> size > 0).collect(Collectors.toList()));
            arrays.replaceAll(array -> other == 0 || array.elements.length > 0 ? array : resized(array, other, huge));
        }
    }

    private long anySize(List<Values> arrays) {
        long[] shape = pick(arrays).shape;
        return shape.length == 0 ? 0 : shape[random.nextInt(shape.length)];
    }

    private static Values resized(Values array, long from, long to) {
        long[] shape = Arrays.stream(array.shape).map(size -> size == from ? to : size).toArray();
        return Arrays.equals(shape, array.shape) ? array : inShape(array, shape);
    }

    private void retypeAlike(List<Values> arrays) {
        DataType from = pick(arrays).type;
        DataType to = pick(TYPES);
        arrays.replaceAll(array -> array.type == from ? retyped(array, to) : array);
    }

    private Values withWildElements(Values array) {
        boolean isFloat = array.type.isFPType();
        Values wide = isFloat || array.type.isIntType() && oneIn(3) ? array : retyped(array, DataType.INT64);
        long wild = isFloat ? Elements.fromDouble(wide.type, pick(ODD_FLOATS))
                : Elements.fromLong(wide.type, integer());
        long[] elements = wide.elements.clone();
        if (elements.length == 0 || oneIn(3)) {
            Arrays.fill(elements, wild);
        } else {
            elements[random.nextInt(elements.length)] = wild;
        }
        return new Values(wide.type, wide.shape, elements);
    }

    private static Values retyped(Values array, DataType type) {
        long[] elements = new long[array.elements.length];
        Arrays.setAll(elements, i -> type == DataType.UTF8 ? i : Elements.fromDouble(type, array.get(i)));
        return new Values(type, array.shape, elements);
    }

    private static Values inShape(Values array, long[] shape) {
        int length = array.elements.length;
        return filled(array.type, shape, index -> length == 0 ? 0 : array.elements[(int) index % length]);
    }

    static Values filled(DataType type, long[] shape, LongUnaryOperator element) {
        long length = Arrays.stream(shape).reduce(1, (product, size) -> product * size);
        return new Values(type, shape, LongStream.range(0, length).map(element).toArray());
    }
}

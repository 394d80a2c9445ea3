package nd4jrs.cases;

import static nd4jrs.harness.Family.BROADCAST;
import static nd4jrs.harness.Family.BROADCAST_BOOL;
import static nd4jrs.harness.Family.INDEX_REDUCE;
import static nd4jrs.harness.Family.PAIRWISE;
import static nd4jrs.harness.Family.REDUCE3;
import static nd4jrs.harness.Family.REDUCE_FLOAT;
import static nd4jrs.harness.Family.REDUCE_LONG;
import static nd4jrs.harness.Family.REDUCE_SAME;
import static nd4jrs.harness.Family.SUMMARY_STATS;
import static nd4jrs.harness.Family.TRANSFORM_SAME;
import static nd4jrs.harness.Input.integers;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Family;
import nd4jrs.harness.Input;
import nd4jrs.harness.Layout;
import nd4jrs.harness.LegacyCase;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Legacy ops on shapes, axes, views and dtypes that are drawn from a seed. Change it to search further. */
final class PropertyCases extends Cases {
    private static final long SEED = 1;
    private static final int ROUNDS = 24;
    private static final int MOST_ELEMENTS = 1500;
    /** On both sides of the widths of a pack, a warp and a block. */
    private static final long[] SIZES = {1, 1, 2, 2, 3, 4, 5, 7, 8, 13, 31, 32, 33, 65, 257};

    private final Random random = new Random(SEED);

    @Override
    protected void define() {
        for (int round = 0; round < ROUNDS; round++) {
            long[] shape = shape();
            Input x = integers(0, 9, shape);
            vary(legacy(TRANSFORM_SAME, 12, "Square").in(x), NUMBERS).inPlace();
            vary(legacy(PAIRWISE, 6, "Subtract").in(x, x), NUMBERS).inPlace();
            broadcast(BROADCAST, 2, "Multiply", shape).inPlace();
            broadcast(BROADCAST_BOOL, 1, "GreaterThan", shape);
            reduction(REDUCE_SAME, 0, "Sum", shape, NUMBERS);
            // The CPU backend gets these two wrong in other types. ReductionCases has those.
            reduction(REDUCE_SAME, 1, "Max", shape, SIGNED);
            reduction(REDUCE_FLOAT, 0, "Mean", shape, FLOATS);
            reduction(REDUCE_LONG, 1, "CountZero", shape, ALL);
            reduction(INDEX_REDUCE, 1, "IndexMin", shape, NUMBERS);
            reduction(SUMMARY_STATS, 0, "Variance", shape, FLOATS).biased();
            reduction(REDUCE3, 0, "ManhattanDistance", shape, FLOATS).in(x, x).extras(0, 0);

            View view = new View(shape);
            DataType to = pick(SIGNED);
            call("cast of " + view + " to " + to, in -> view.apply(in[0]).castTo(to)).in(x).types(pick(SIGNED))
                    .exactHalves().plain();
            call("sum of " + view + " and itself", in -> view.apply(in[0]).add(view.apply(in[1]).dup('f'))).in(x, x)
                    .types(pick(NUMBERS)).plain();
        }
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Of rank 2 to 10, which is more axes than one launch walks. ND4J's Java treats vectors in ways of its own. */
    private long[] shape() {
        long[] shape = new long[2 + random.nextInt(random.nextBoolean() ? 3 : 9)];
        long length;
        do {
            Arrays.setAll(shape, axis -> SIZES[random.nextInt(shape.length > 5 ? 5 : SIZES.length)]);
            length = LongStream.of(shape).reduce(1, Math::multiplyExact);
        } while (length > MOST_ELEMENTS || LongStream.of(shape).filter(size -> size > 1).count() < 2);
        return shape;
    }

    private int[] permutation(int rank) {
        List<Integer> axes = IntStream.range(0, rank).boxed().collect(Collectors.toCollection(ArrayList::new));
        Collections.shuffle(axes, random);
        return axes.stream().mapToInt(axis -> axis).toArray();
    }

    /** Some of the axes, but not all. */
    private int[] axes(long[] shape) {
        return IntStream.of(permutation(shape.length)).limit(1 + random.nextInt(shape.length - 1)).sorted().toArray();
    }

    private LegacyCase vary(LegacyCase c, List<DataType> types) {
        return c.types(pick(types)).layouts(pick(List.of(Layout.values())));
    }

    private LegacyCase broadcast(Family family, int number, String name, long[] shape) {
        int[] axes = axes(shape);
        Input y = integers(0, 9, IntStream.of(axes).mapToLong(axis -> shape[axis]).toArray());
        return vary(legacy(family, number, name).in(integers(0, 9, shape), y).along(axes), NUMBERS);
    }

    private LegacyCase reduction(Family family, int number, String name, long[] shape, List<DataType> types) {
        LegacyCase c = vary(legacy(family, number, name).in(integers(0, 9, shape)).along(axes(shape)), types);
        return random.nextBoolean() ? c.keepDims() : c;
    }

    /** Every first or second element of a range along each axis of a dense array, with the axes permuted. */
    private final class View implements UnaryOperator<INDArray> {
        private final long[] starts;
        private final long[] steps;
        private final int[] order;

        View(long[] shape) {
            starts = LongStream.of(shape).map(size -> random.nextInt((int) size / 2 + 1)).toArray();
            steps = LongStream.of(shape).map(size -> 1 + random.nextInt(2)).toArray();
            order = permutation(shape.length);
        }

        @Override
        public INDArray apply(INDArray array) {
            long[] shape = new long[order.length];
            long[] strides = new long[order.length];
            long offset = 0;
            for (int i = 0; i < order.length; i++) {
                int axis = order[i];
                shape[i] = (array.size(axis) - starts[axis] + steps[axis] - 1) / steps[axis];
                strides[i] = array.stride(axis) * steps[axis];
                offset += array.stride(axis) * starts[axis];
            }
            return Nd4j.create(array.data(), shape, strides, offset, 0, 'c');
        }

        @Override
        public String toString() {
            return "the view from " + Arrays.toString(starts) + " in steps " + Arrays.toString(steps)
                    + " permuted " + Arrays.toString(order);
        }
    }
}

package nd4jrs.cliffs;

import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;
import nd4jrs.harness.Layout;
import nd4jrs.harness.Operand;
import nd4jrs.harness.Values;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** How a larger array gets its values from a case's. Floats are drawn from the range of the case's own. */
enum Filling {
    /** An index becomes a run of neighbouring ones, so a permutation stays one. */
    SPREAD,
    /** Each integer is repeated. */
    REPEATED,
    /** Square matrices are made symmetric and positive definite. */
    DEFINITE,
    /** Floats are rounded. It is never tried, but follows from {@link #forOneOf}. */
    WHOLE;

    /** Whole numbers beside arrays with fractions are so on purpose, as are labels and the order of a derivative. */
    Filling forOneOf(Values small, List<Values> arrays) {
        boolean isWhole = small.type.isFPType() && !hasFraction(small);
        boolean staysWhole = isWhole && arrays.stream().anyMatch(Filling::hasFraction);
        return changes(small) ? this : staysWhole ? WHOLE : REPEATED;
    }

    private static boolean hasFraction(Values array) {
        return IntStream.range(0, array.elements.length).anyMatch(i -> Math.abs(array.get(i) % 1) > 0);
    }

    /** Whether it gives such an array other values than {@link #REPEATED} does. */
    boolean changes(Values small) {
        int rank = small.shape.length;
        return this == SPREAD ? small.type == INT32 || small.type == INT64
                : this == DEFINITE && small.type.isFPType() && rank > 1
                        && small.shape[rank - 1] == small.shape[rank - 2];
    }

    /** An array whose memory is taken, so that what an op writes to it is computed at once. */
    static INDArray allocate(DataType type, long[] shape, char order) {
        return Nd4j.createUninitialized(type, shape, order).assign(1);
    }

    INDArray enlarge(Values small, long[] factors, char order) {
        int rank = factors.length;
        long[] shape = IntStream.range(0, rank).mapToLong(axis -> small.shape[axis] * factors[axis]).toArray();
        if (Arrays.equals(shape, small.shape)) {
            return Operand.holding(small, order == 'f' ? Layout.F : Layout.C, false).array;
        }
        try (INDArray values = small.type.isFPType() ? floats(small, shape) : integers(small, factors)) {
            return allocate(small.type, shape, order).assign(values.reshape(shape));
        }
    }

    private INDArray floats(Values small, long[] shape) {
        DoubleSummaryStatistics range = IntStream.range(0, small.elements.length).mapToDouble(small::get)
                .filter(Double::isFinite).summaryStatistics();
        INDArray values = Nd4j.rand(Nd4j.createUninitialized(DOUBLE, shape));
        int last = shape.length - 1;
        if (this == DEFINITE && changes(small) && shape[last] == shape[last - 1]) {
            values.addi(values.swapAxes(last, last - 1).dup());
            return values.addi(Nd4j.eye(shape[last]).castTo(DOUBLE).muli(2 * shape[last]));
        }
        if (range.getCount() > 0) {
            values.muli(range.getMax() - range.getMin()).addi(range.getMin());
        }
        return this == WHOLE ? Transforms.round(values, false) : values;
    }

    /** Each axis of the result is followed by one for its copies. */
    private INDArray integers(Values small, long[] factors) {
        int rank = 2 * factors.length;
        long[] single = IntStream.range(0, rank).mapToLong(k -> k % 2 == 0 ? small.shape[k / 2] : 1).toArray();
        long[] copies = IntStream.range(0, rank).mapToLong(k -> k % 2 == 0 ? single[k] : factors[k / 2]).toArray();
        INDArray values = Nd4j.zeros(INT64, copies).addi(Nd4j.createFromArray(small.elements).reshape(single));
        if (this == SPREAD && changes(small)) {
            int axis = IntStream.range(0, rank).filter(k -> copies[k] != single[k]).findFirst().orElseThrow();
            long[] along = IntStream.range(0, rank).mapToLong(k -> k == axis ? copies[k] : 1).toArray();
            values.muli(copies[axis]).addi(Nd4j.linspace(INT64, 0, copies[axis], 1).reshape(along));
        }
        return values;
    }
}

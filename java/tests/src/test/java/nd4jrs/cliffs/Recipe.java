package nd4jrs.cliffs;

import java.util.Map;
import java.util.stream.IntStream;
import nd4jrs.harness.Values;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Says in a few numbers how to make an array again. {@code bench/torch_calls.py} follows it, for an op's twin. */
final class Recipe {
    /** Up to this length, the very values of an array are given, so that a twin's results can be checked. */
    static final int MAX_LISTED = 1 << 12;

    private Recipe() {}

    /** For an array that a filling has made from a small one. */
    static Map<String, Object> of(INDArray array, Values small, Filling filling) {
        if (array.dataType().isFPType() && array.length() <= MAX_LISTED) {
            return exactly(array);
        }
        double[] values = IntStream.range(0, small.elements.length).mapToDouble(small::get).toArray();
        return of(array, small.shape, values, filling);
    }

    /** For uniform draws from 0 to 1. */
    static Map<String, Object> ofUnits(INDArray array) {
        return array.length() <= MAX_LISTED ? exactly(array)
                : of(array, new long[] {2}, new double[] {0, 1}, Filling.REPEATED);
    }

    static Map<String, Object> exactly(INDArray array) {
        double[] values = array.isEmpty() ? new double[0] : array.castTo(DataType.DOUBLE).dup('c').data().asDouble();
        return of(array, array.shape(), values, Filling.REPEATED);
    }

    private static Map<String, Object> of(INDArray array, long[] small, double[] values, Filling filling) {
        return Map.of("type", array.dataType(), "shape", array.shape(), "order", array.ordering(), "small", small,
                "values", values, "filling", filling);
    }
}

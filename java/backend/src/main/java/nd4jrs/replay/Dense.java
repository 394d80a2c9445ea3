package nd4jrs.replay;

import java.util.function.UnaryOperator;
import nd4jrs.array.Unfilled;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Arrays whose elements are one run of bytes, in c or f order. A recording's inputs and results are such runs. */
final class Dense {
    private Dense() {}

    /** Whether the array has bytes to move. */
    static boolean hasData(INDArray array) {
        return array != null && !array.isEmpty() && array.length() > 0;
    }

    /** The arrays themselves where they are dense, and else copies. */
    static INDArray[] views(INDArray[] arrays) {
        return map(arrays, array -> isDense(array) ? array : copy(array));
    }

    /** Copies that belong to no workspace. */
    static INDArray[] copies(INDArray[] arrays) {
        return map(arrays, Dense::copy);
    }

    private static INDArray[] map(INDArray[] arrays, UnaryOperator<INDArray> function) {
        INDArray[] results = new INDArray[arrays.length];
        for (int i = 0; i < arrays.length; i++) {
            results[i] = hasData(arrays[i]) && !arrays[i].isS() ? function.apply(arrays[i]) : arrays[i];
        }
        return results;
    }

    private static INDArray copy(INDArray array) {
        return Unfilled.detached(array.dataType(), array.ordering(), array.shape()).assign(array);
    }

    /** Whether it is dense in the order that it claims. */
    private static boolean isDense(INDArray array) {
        long[] shape = array.shape();
        long[] strides = array.stride();
        long expected = 1;
        for (int i = 0; i < shape.length; i++) {
            int axis = array.ordering() == 'f' ? i : shape.length - 1 - i;
            if (shape[axis] != 1 && strides[axis] != expected) {
                return false;
            }
            expected *= shape[axis];
        }
        return true;
    }
}

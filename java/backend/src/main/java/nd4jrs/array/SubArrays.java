package nd4jrs.array;

import java.util.Arrays;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * What an array's sub-arrays along some axes have in common. A loop over rows or time steps asks for each in turn, and
 * the stock method looks up and decodes their tables every time.
 */
final class SubArrays {
    /** The array's, when the stock method was asked. */
    private final long[] shapeInfo;
    private final int[] axes;
    /** A bit for each of those. */
    private final long kept;
    private final long count;
    private final long[] shape;
    private final long[] stride;
    private final long step;
    private final char order;

    private SubArrays(INDArray array, int[] axes, long kept, INDArray model) {
        shapeInfo = array.shapeInfoJava();
        this.axes = axes;
        this.kept = kept;
        count = array.length() / model.length();
        shape = model.shape().clone();
        stride = model.stride().clone();
        step = model.elementWiseStride();
        order = model.ordering();
    }

    /** Learns from one that the stock method gave. Null where that has a rule of its own, as for vectors. */
    static SubArrays like(INDArray model, INDArray array, int[] axes) {
        long kept = 0;
        for (int axis : axes) {
            if (axis < 0 || axis >= array.rank()) {
                return null;
            }
            kept |= 1L << axis;
        }
        boolean isOrdinary = Long.bitCount(kept) == axes.length && axes.length < array.rank() && !array.isVector();
        return isOrdinary ? new SubArrays(array, axes, kept, model) : null;
    }

    /** Null if it is not one of these. */
    INDArray get(INDArray array, long index, int[] askedAxes) {
        if (array.shapeInfoJava() != shapeInfo || !Arrays.equals(askedAxes, axes) || index < 0 || index >= count) {
            return null;
        }
        // They are numbered in c order over the other axes.
        long offset = array.offset();
        long rest = index;
        for (int axis = array.rank() - 1; rest > 0; axis--) {
            if ((kept >> axis & 1) == 0) {
                offset += rest % array.shape()[axis] * array.stride()[axis];
                rest /= array.shape()[axis];
            }
        }
        return Nd4j.create(array.data(), shape, stride, offset, step, order);
    }
}

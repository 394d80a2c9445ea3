package nd4jrs.array;

import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Arrays that we are about to overwrite. {@code Nd4j.createUninitializedDetached} fills its own with zeros on the CUDA
 * backend, and programs may rely on that.
 */
public final class Unfilled {
    private Unfilled() {}

    /** An array that belongs to no workspace. */
    public static INDArray detached(DataType type, char order, long... shape) {
        return Nd4j.factory().createUninitialized(type, shape, order, null);
    }
}

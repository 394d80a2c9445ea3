package nd4jrs.plan;

import java.util.Arrays;
import nd4jrs.buffer.Buffers;
import org.nd4j.linalg.api.ndarray.INDArray;

/** An array as it was at one moment. */
final class Version {
    final INDArray array;
    private final long[] shapeInfo;
    private final long writes;

    Version(INDArray array) {
        this.array = array;
        shapeInfo = array.shapeInfoJava();
        writes = countWrites(array);
    }

    /** False if the program has a view of the array's memory, through which it can write unseen. */
    boolean canTell() {
        return writes >= 0;
    }

    /** Whether this is the same array, in the same shape. */
    boolean isOf(INDArray other) {
        return other == array && Arrays.equals(shapeInfo, other.shapeInfoJava());
    }

    /** Whether no write has been seen since. */
    boolean isUnchanged() {
        return countWrites(array) == writes;
    }

    private static long countWrites(INDArray array) {
        return array.isEmpty() ? 0 : array.wasClosed() ? -1 : Buffers.version(array.data());
    }
}

package nd4jrs.exec;

import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The work that ND4J does outside its ops. Where there are axes, a sub-array is what keeps those. */
public final class Utilities {
    private Utilities() {}

    /** Sub-array i of the target becomes sub-array {@code indices[i]} of the source, which may be the same. */
    public static void pullRows(INDArray source, INDArray indices, INDArray target, int... axes) {
        run(Entry.PULL_ROWS, 0, axes, source, indices, target);
    }

    /** Copies each sub-array to an array of its own. */
    public static void tear(INDArray source, INDArray[] targets, int[] axes) {
        run(Entry.TEAR, 0, axes, prepend(source, targets));
    }

    /** Sorts each sub-array, or with no axes the whole array. */
    public static void sort(INDArray array, boolean isDescending, int[] axes) {
        run(Entry.SORT, isDescending ? 1 : 0, axes, array);
    }

    /** Adds the arrays, which may be on any devices, to the target. */
    public static void accumulate(INDArray target, INDArray[] arrays) {
        run(Entry.ACCUMULATE, 0, new int[0], prepend(target, arrays));
    }

    /** Replaces the arrays, which may be on any devices, and the target if there is one, with the arrays' mean. */
    public static void average(INDArray target, INDArray[] arrays) {
        run(Entry.AVERAGE, arrays.length, new int[0], prepend(target, arrays));
    }

    /** {@code code} is the ordinal of an {@code UpdateOp}. */
    static void scatterUpdate(int code, INDArray target, INDArray indices, INDArray updates, int[] axes) {
        run(Entry.SCATTER_UPDATE, code, axes, target, indices, updates);
    }

    private static void run(Entry entry, int number, int[] axes, INDArray... arrays) {
        for (INDArray array : arrays) {
            if (array != null) {
                Nd4j.getCompressor().autoDecompress(array);
            }
        }
        PackedCall.run(entry, number, 0, axes, null, DataType.INT64, arrays);
    }

    private static INDArray[] prepend(INDArray first, INDArray[] rest) {
        return Stream.concat(Stream.of(first), Stream.of(rest)).toArray(INDArray[]::new);
    }
}

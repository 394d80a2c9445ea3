package nd4jrs.array;

import java.util.Arrays;
import org.nd4j.common.primitives.Pair;
import org.nd4j.jita.allocator.tad.BasicTADManager;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Keeps the tables of sub-arrays that are in recent use. The stock cache keeps them for good, and for each device. */
public final class TadCache extends BasicTADManager {
    /** The two buffers and their handles. */
    private static final long OVERHEAD_BYTES = 2 << 10;

    private final Lru<Pair<DataBuffer, DataBuffer>> recent =
            new Lru<>(32 << 20, tables -> tables.getSecond().length() * Long.BYTES + OVERHEAD_BYTES);

    /** Starts empty. */
    public TadCache() {}

    @Override
    @SuppressWarnings("overrides") // The stock class and its interface disagree on whether the axes are varargs.
    public Pair<DataBuffer, DataBuffer> getTADOnlyShapeInfo(INDArray array, int... axes) {
        int[] sorted = axes == null ? new int[] {Integer.MAX_VALUE} : axes;
        // In place: ND4J's callers go on to use the sorted axes.
        Arrays.sort(sorted);
        long[] shapeInfo = array.shapeInfoJava();
        long[] key = Arrays.copyOf(shapeInfo, shapeInfo.length + sorted.length);
        for (int i = 0; i < sorted.length; i++) {
            key[shapeInfo.length + i] = sorted[i];
        }
        return recent.get(key, () -> super.getTADOnlyShapeInfo(array, sorted));
    }

    @Override
    public long getCachedBytes() {
        return recent.bytes();
    }

    @Override
    public void purgeBuffers() {
        recent.clear();
    }
}

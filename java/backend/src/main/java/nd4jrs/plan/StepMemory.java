package nd4jrs.plan;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.guava.collect.MapMaker;

/**
 * The large arrays that the ops of a training step have written.
 *
 * <p>Left alone, {@code fit} puts each dead array in a cache that it abandons when it returns, and never releases a
 * gradient. It closes an array instead of caching it if the executioner says that the buffer is shared, so that is what
 * the executioner says of these. Those that it has not released are closed when the next step starts.
 */
final class StepMemory {
    /** Smaller arrays cost more to allocate again than they do as garbage. */
    private static final long MIN_BYTES = 256 << 10;
    private static final Set<DataBuffer> ALL = Collections.newSetFromMap(new MapMaker().weakKeys().makeMap());

    private final List<WeakReference<INDArray>> arrays = new ArrayList<>();

    static boolean isLarge(INDArray array) {
        return array != null && !array.isEmpty() && !array.isS()
                && array.length() * array.dataType().width() >= MIN_BYTES;
    }

    static boolean holds(DataBuffer buffer) {
        return ALL.contains(buffer);
    }

    void add(INDArray array) {
        ALL.add(array.data());
        arrays.add(new WeakReference<>(array));
    }

    void closeAll() {
        for (WeakReference<INDArray> reference : arrays) {
            INDArray array = reference.get();
            if (array != null && array.closeable()) {
                array.close();
            }
        }
        arrays.clear();
    }
}

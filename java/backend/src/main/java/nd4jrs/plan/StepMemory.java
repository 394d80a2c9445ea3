package nd4jrs.plan;

import java.util.Collections;
import java.util.Set;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.guava.collect.MapMaker;

/**
 * The large arrays that the ops of training steps have written.
 *
 * <p>Left alone, {@code fit} puts each dead array in a cache that it abandons when it returns. It closes an array
 * instead if the executioner says that the buffer is shared, so that is what the executioner says of these. What the
 * session never releases, such as an update, a listener may keep. That is left to the garbage collector.
 */
final class StepMemory {
    /** Smaller arrays cost more to allocate again than they do as garbage. */
    private static final long MIN_BYTES = 256 << 10;
    private static final Set<DataBuffer> BUFFERS = Collections.newSetFromMap(new MapMaker().weakKeys().makeMap());

    private StepMemory() {}

    static boolean isLarge(INDArray array) {
        return array != null && !array.isEmpty() && !array.isS()
                && array.length() * array.dataType().width() >= MIN_BYTES;
    }

    static void add(INDArray array) {
        BUFFERS.add(array.data());
    }

    static boolean holds(DataBuffer buffer) {
        return BUFFERS.contains(buffer);
    }
}

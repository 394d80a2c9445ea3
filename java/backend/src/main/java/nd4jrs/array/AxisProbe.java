package nd4jrs.array;

import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Learns which axis of an array its thread next asks the size of. It is public for a layer helper, which DL4J does not
 * tell where the channels are.
 */
public final class AxisProbe {
    /** What {@link #axis} is until a size has been asked. */
    public static final int UNKNOWN = -1;

    private volatile Thread asker;
    private volatile int axis = UNKNOWN;

    /** Makes a probe that watches nothing yet. */
    public AxisProbe() {}

    /** Waits for this thread's next call of {@code array.size}. It learns nothing from another backend's array. */
    public void watch(INDArray array) {
        if (array instanceof DeviceArray) {
            asker = Thread.currentThread();
            ((DeviceArray) array).probe = this;
        }
    }

    /** The axis that was asked about. */
    public int axis() {
        return axis;
    }

    /** Returns whether this was the question that it waited for. */
    boolean note(int asked) {
        boolean isAwaited = asker == Thread.currentThread();
        if (isAwaited) {
            asker = null;
            axis = asked;
        }
        return isAwaited;
    }
}

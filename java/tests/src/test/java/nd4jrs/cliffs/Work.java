package nd4jrs.cliffs;

import java.util.Map;

/** Something to time, at one size. Its text gives its shapes. */
interface Work extends AutoCloseable {
    void run();

    /** Of its inputs and outputs. */
    long elements();

    /** The least that it must read and write in the GPU's memory. Asked after a run. */
    long deviceBytes();

    /** The least that it must bring to the host. */
    default long busBytes() {
        return 0;
    }

    /** What its results take in Java's heap, which the JVM clears first. */
    default long heapBytes() {
        return 0;
    }

    /** What a twin needs to do the same: the arguments, and a {@link Recipe} for each array. Asked after a run. */
    Map<String, Object> call();

    @Override
    void close();
}

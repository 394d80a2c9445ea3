package nd4jrs;

/**
 * The figures of one GPU. The platform's MBean server has them under {@code nd4jrs:type=Gpu,device=N}, and a program
 * gets them from {@link Gpu}. Counts run from the start of the process.
 */
public interface GpuMXBean {
    /** The model, such as {@code NVIDIA H100 80GB HBM3}. */
    String getName();

    /** The memory of arrays and workspaces. A dropped array counts until the garbage collector has found it. */
    long getLiveBytes();

    /** Freed memory that is kept for reuse. Other programs see it as taken. */
    long getCachedBytes();

    /** The most that has been live at once, since the start or {@link #resetPeak}. */
    long getPeakBytes();

    /** The least of the card's memory, {@code ND4J_RS_MEMORY_LIMIT} and the device's limit in ND4J's environment. */
    long getLimitBytes();

    /** What could still be allocated: the cache and the card's free memory, as far as the limit allows. */
    long getAvailableBytes();

    /** Kernels and fills that have gone to the GPU. Ops that were fused share one. */
    long getLaunches();

    /** The times that a thread has waited for the GPU, usually to read a result. */
    long getWaits();

    /** Garbage collections that the library has asked for while it was using this GPU. */
    long getCollections();

    /** Bytes that it has sent straight to other GPUs. */
    long getPeerBytes();

    /** Bytes that it has sent to other GPUs through the host's memory, for lack of peer access. */
    long getStagedBytes();

    /** Starts the peak again, from what is live now. */
    void resetPeak();
}

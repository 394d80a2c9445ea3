package nd4jrs;

import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/**
 * One of the GPUs that ND4J runs on. Each figure is read when it is asked for, on any thread, without a wait for the
 * GPU's work.
 *
 * <pre>{@code
 * Gpu gpu = Gpu.current();
 * gpu.resetPeak();
 * network.fit(batch);
 * System.out.println(gpu.getPeakBytes() + " of " + gpu.getLimitBytes());
 * }</pre>
 */
public final class Gpu implements GpuMXBean {
    /** The places of the figures in what {@link #memory} returns. */
    private static final int LIVE = 0;
    private static final int CACHED = 1;
    private static final int PEAK = 2;
    private static final int LIMIT = 3;
    private static final int AVAILABLE = 4;

    private final int id;

    private Gpu(int id) {
        this.id = id;
    }

    /** The usable GPUs, by ND4J's numbers. It starts ND4J, and is empty if that has fallen back to the CPU. */
    public static List<Gpu> all() {
        return RustCudaBackend.isRunning() ? started() : Collections.emptyList();
    }

    /**
     * The GPU on which this thread makes arrays and runs ops.
     *
     * @throws IllegalStateException if ND4J has fallen back to the CPU
     */
    public static Gpu current() {
        if (!RustCudaBackend.isRunning()) {
            throw new IllegalStateException("ND4J is running on " + Nd4j.getBackend() + ", without a GPU");
        }
        return new Gpu(Nd4j.getAffinityManager().getDeviceForCurrentThread());
    }

    /** For use while ND4J is starting, once the devices have. */
    static List<Gpu> started() {
        return IntStream.range(0, count()).mapToObj(Gpu::new).collect(Collectors.toList());
    }

    /** The number by which ND4J knows it. */
    public int getId() {
        return id;
    }

    @Override
    public String getName() {
        return NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceName(id);
    }

    @Override
    public long getLiveBytes() {
        return memory(id)[LIVE];
    }

    @Override
    public long getCachedBytes() {
        return memory(id)[CACHED];
    }

    @Override
    public long getPeakBytes() {
        return memory(id)[PEAK];
    }

    @Override
    public long getLimitBytes() {
        return memory(id)[LIMIT];
    }

    @Override
    public long getAvailableBytes() {
        return memory(id)[AVAILABLE];
    }

    @Override
    public long getLaunches() {
        return counter(id, "launches");
    }

    @Override
    public long getWaits() {
        return counter(id, "waits");
    }

    @Override
    public long getCollections() {
        return counter(id, "collections");
    }

    @Override
    public long getPeerBytes() {
        return counter(id, "peer_bytes");
    }

    @Override
    public long getStagedBytes() {
        return counter(id, "staged_bytes");
    }

    @Override
    public void resetPeak() {
        resetPeak(id);
    }

    /** Waits until all ops that any thread has called on this GPU have run. */
    public void synchronize() {
        synchronize(id);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Gpu && ((Gpu) other).id == id;
    }

    @Override
    public int hashCode() {
        return id;
    }

    /** The number, the model and the memory figures. */
    @Override
    public String toString() {
        long[] bytes = memory(id);
        return "GPU " + id + " (" + getName() + "): " + bytes[LIVE] + " bytes live, " + bytes[CACHED] + " cached, "
                + bytes[AVAILABLE] + " available, peak " + bytes[PEAK] + ", limit " + bytes[LIMIT];
    }

    private static native int count();

    private static native long[] memory(int id);

    private static native long counter(int id, String name);

    private static native void resetPeak(int id);

    private static native void synchronize(int id);
}

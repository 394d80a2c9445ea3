package nd4jrs.cliffs;

import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Map;
import java.util.stream.IntStream;
import nd4jrs.Native;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** What this card does in a second, by our own simplest ops in FLOAT. */
final class Rates {
    private static final int SAMPLES = 8;

    /** The seconds that a tiny op and a wait take. */
    private final double latency;
    private final double deviceBytes;
    private final double multiplications;
    private final double busBytes;
    private final double heapBytes;
    /** Keeps the JVM from leaving out an allocation. */
    private float[] allocated;

    Rates(long elements) {
        long side = (long) Math.sqrt(elements / 2.0);
        try (INDArray tiny = Nd4j.rand(FLOAT, 1000L);
                INDArray x = Nd4j.rand(FLOAT, side, side);
                INDArray z = Nd4j.rand(FLOAT, side, side).dup('f')) {
            double bytes = x.length() * FLOAT.width();
            latency = shortest(() -> tiny.muli(tiny));
            multiplications = Math.pow(side, 3) / beyondLatency(() -> x.mmuli(x, z));
            deviceBytes = 2 * bytes / beyondLatency(x::negi);
            busBytes = bytes / beyondLatency(
                    () -> Nd4j.getAffinityManager().ensureLocation(x.negi(), AffinityManager.Location.HOST));
            heapBytes = bytes / beyondLatency(() -> allocated = new float[(int) x.length()]);
        }
    }

    /** The least time that some work could take. */
    double floor(Work work, long products) {
        return latency + Math.max(work.deviceBytes() / deviceBytes, products / multiplications)
                + work.busBytes() / busBytes + work.heapBytes() / heapBytes;
    }

    Map<String, Double> figures() {
        return Map.of("latency", latency, "device_bytes", deviceBytes, "multiplications", multiplications,
                "bus_bytes", busBytes, "heap_bytes", heapBytes);
    }

    /** The mean of some runs. Each ends with a wait, so that none is dropped as unread. */
    static double seconds(Runnable code, int runs) {
        Native.synchronize();
        long start = System.nanoTime();
        for (int run = 0; run < runs; run++) {
            code.run();
            Native.synchronize();
        }
        return (System.nanoTime() - start) / 1e9 / runs;
    }

    private double beyondLatency(Runnable code) {
        return Math.max(shortest(code) - latency, latency);
    }

    private static double shortest(Runnable code) {
        return IntStream.range(0, SAMPLES).mapToDouble(sample -> seconds(code, 1)).min().orElseThrow();
    }
}

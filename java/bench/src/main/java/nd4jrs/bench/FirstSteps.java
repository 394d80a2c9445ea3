package nd4jrs.bench;

import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.concurrent.TimeUnit;
import nd4jrs.examples.Device;
import org.nd4j.linalg.factory.Nd4j;

/** One network in a JVM of its own, on whichever backend is there. It needs nothing from our jar. */
public final class FirstSteps {
    private static final int COLD_STEPS = 100;
    private static final int LONGEST_MILLIS = 10_000;
    private static final int WARM_UP_MILLIS = 3000;
    private static final int TIMED_MILLIS = 1000;

    private FirstSteps() {}

    /** Prints the time of the first steps, the median step after a warm-up, and the device memory that is held. */
    public static void main(String[] args) {
        Runnable step = Benchmarks.network(args[0]);
        LongSummaryStatistics held = new LongSummaryStatistics();
        boolean isOnGpu = !Nd4j.getEnvironment().isCPU();
        long[] cold = Benchmarks.time(() -> {
            step.run();
            held.accept(isOnGpu ? Device.heldBytes() : 0);
        }, COLD_STEPS, LONGEST_MILLIS);
        Benchmarks.time(step, Short.MAX_VALUE, WARM_UP_MILLIS);
        long[] warm = Benchmarks.time(step, Short.MAX_VALUE, TIMED_MILLIS);
        Arrays.sort(warm);
        System.out.printf("%s: the first %d steps take %d ms, and a warm one %.3f ms", args[0], cold.length,
                TimeUnit.NANOSECONDS.toMillis(Arrays.stream(cold).sum()), warm[warm.length / 2] / 1e6);
        if (isOnGpu) {
            System.out.printf(", holding %d MiB, and at most %d after one of the first", Device.heldBytes() >> 20,
                    held.getMax() >> 20);
        }
        System.out.println();
    }
}

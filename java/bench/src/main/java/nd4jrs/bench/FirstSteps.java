package nd4jrs.bench;

import java.util.Arrays;
import java.util.LongSummaryStatistics;
import nd4jrs.examples.Device;
import org.nd4j.linalg.factory.Nd4j;

/** One network in a JVM of its own, on whichever backend is there. It needs nothing from our jar. */
public final class FirstSteps {
    private static final int COLD_STEPS = 100;
    private static final int MAX_COLD_SECONDS = 10;
    private static final int WARM_UP_SECONDS = 3;
    private static final int TIMED_SECONDS = 1;

    private FirstSteps() {}

    /** Prints the time of the first steps, the mean step after a warm-up, and the device memory that is held. */
    public static void main(String[] args) {
        Runnable step = Rows.step(args[0]);
        LongSummaryStatistics held = new LongSummaryStatistics();
        boolean isOnGpu = !Nd4j.getEnvironment().isCPU();
        double[] cold = Benchmarks.time(() -> {
            step.run();
            held.accept(isOnGpu ? Device.heldBytes() : 0);
        }, MAX_COLD_SECONDS, 1, COLD_STEPS);
        Benchmarks.time(step, WARM_UP_SECONDS, 0, Integer.MAX_VALUE);
        double[] warm = Benchmarks.time(step, TIMED_SECONDS, 1, Integer.MAX_VALUE);
        System.out.printf("%s: the first %d steps take %.0f ms, and a warm one %.3f ms", args[0], cold.length,
                Arrays.stream(cold).sum() * 1e3, Arrays.stream(warm).sum() * 1e3 / warm.length);
        if (isOnGpu) {
            System.out.printf(", holding %d MiB, and at most %d after one of the first", Device.heldBytes() >> 20,
                    held.getMax() >> 20);
        }
        System.out.println();
    }
}

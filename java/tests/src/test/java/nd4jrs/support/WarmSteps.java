package nd4jrs.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.stream.IntStream;
import nd4jrs.Native;

/** What a training step may cost once it is warm, in counts that need no clock. */
public final class WarmSteps {
    private static final int WARM_UP_STEPS = 4;
    private static final int STEPS = 3;

    private WarmSteps() {}

    /** Each step must wait once, for its score, and take no memory from the driver. */
    public static void check(Runnable step, int mostLaunches) {
        IntStream.range(0, WARM_UP_STEPS).forEach(i -> step.run());
        for (int i = 0; i < STEPS; i++) {
            long launches = Native.counter("launches");
            long waits = Native.counter("waits");
            long allocations = Native.counter("allocations");
            step.run();
            launches = Native.counter("launches") - launches;
            assertTrue(launches <= mostLaunches, launches + " launches");
            assertEquals(1, Native.counter("waits") - waits, "waits");
            assertEquals(0, Native.counter("allocations") - allocations, "allocations");
        }
    }
}

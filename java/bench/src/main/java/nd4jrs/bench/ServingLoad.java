package nd4jrs.bench;

import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import nd4jrs.examples.Device;
import nd4jrs.examples.Models;

/** The latency of the compiled MLP at batch 1, for many callers who never pause, while another thread trains LeNet. */
public final class ServingLoad {
    private static final int CALLERS = Size.of(32, 3);
    private static final double WARM_UP_SECONDS = Size.of(4, 0);
    private static final double TIMED_SECONDS = Size.of(3, 0);
    private static final int MIN_STEPS = 3;

    private ServingLoad() {}

    /** Prints one line. */
    public static void main(String[] args) throws InterruptedException, ExecutionException {
        Benchmarks.requireGpu();
        Runnable training = new TrainingStep(Models.lenet(FLOAT, 1e-3), Size.of(64, 2));
        Runnable request = Rows.step("mlp_compiled");
        ExecutorService threads = Executors.newFixedThreadPool(CALLERS + 1);
        try {
            measure(threads, training, request, WARM_UP_SECONDS);
            System.out.println(measure(threads, training, request, TIMED_SECONDS));
        } finally {
            threads.shutdown();
        }
    }

    private static String measure(ExecutorService threads, Runnable training, Runnable request, double seconds)
            throws InterruptedException, ExecutionException {
        List<Callable<double[]>> loops = new ArrayList<>();
        for (int i = 0; i <= CALLERS; i++) {
            Runnable step = i == 0 ? training : request;
            loops.add(() -> Benchmarks.time(step, seconds, MIN_STEPS, Integer.MAX_VALUE));
        }
        List<double[]> times = new ArrayList<>();
        for (Future<double[]> loop : threads.invokeAll(loops)) {
            times.add(loop.get());
        }
        double step = Arrays.stream(times.remove(0)).average().orElseThrow();
        double[] latencies = times.stream().flatMapToDouble(Arrays::stream).sorted().toArray();
        double median = latencies[latencies.length / 2];
        double tail = latencies[latencies.length * 99 / 100];
        return String.format(Locale.ROOT, "%d callers on %s: median %.3f ms, 99th percentile %.3f ms (%.1f times "
                + "that), worst %.1f ms, %.0f requests a second. A training step takes %.2f ms.", CALLERS,
                Device.name(), 1e3 * median, 1e3 * tail, tail / median, 1e3 * latencies[latencies.length - 1],
                CALLERS / Arrays.stream(latencies).average().orElseThrow(), 1e3 * step);
    }
}

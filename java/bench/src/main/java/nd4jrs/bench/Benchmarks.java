package nd4jrs.bench;

import java.util.Arrays;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import nd4jrs.Native;
import nd4jrs.examples.Device;
import nd4jrs.examples.Models;
import org.nd4j.linalg.api.buffer.DataType;

/** Our side of the benchmarks. {@code bench/compare.py} runs it and reads its lines of {@code median ROW SECONDS}. */
public final class Benchmarks {
    /** Each row makes a step that ends by waiting for the GPU. {@code bench/torch_rows.py} has its twin. */
    private static final Map<String, Supplier<Runnable>> ROWS = Map.ofEntries(
            Map.entry("tiny_add", ArraySteps::tinyAdds),
            Map.entry("resnet50", ResNetSteps::training),
            Map.entry("resnet50_tf32", ResNetSteps::training),
            Map.entry("resnet50_inference", ResNetSteps::inference),
            Map.entry("lstm", () -> SequenceStep.lstm(256, 32, 50)),
            Map.entry("transformer", () -> SequenceStep.transformer(4, 512, 8, 32, 128, 10)),
            Map.entry("lenet", () -> new TrainingStep(Models.lenet(DataType.FLOAT, 1e-3), 64)),
            Map.entry("mlp", () -> new TrainingStep(Models.mlp(DataType.FLOAT, 1e-3), 128)));

    /** The JIT needs thousands of steps. The limits in time keep slow rows short. */
    private static final int WARM_UP_STEPS = 4000;
    private static final int WARM_UP_MILLIS = 5000;
    private static final int TIMED_STEPS = 1000;
    private static final int TIMED_MILLIS = 1000;
    private static final int ARRAY_WARM_UP_MILLIS = 200;
    private static final int ARRAY_TIMED_MILLIS = 100;

    private Benchmarks() {}

    /** Takes the names of the rows to run. */
    public static void main(String[] args) {
        for (String row : args) {
            if (!ROWS.containsKey(row) && !ArraySteps.ROWS.containsKey(row)) {
                refuse("no row is named " + row + "; there are the networks " + new TreeSet<>(ROWS.keySet())
                        + " and the arrays " + new TreeSet<>(ArraySteps.ROWS.keySet()));
            }
        }
        if (Device.isEmulator()) {
            refuse("this is the CUDA emulator, whose speed means nothing: run the benchmarks on a GPU");
        }
        System.out.println("device " + Device.name());
        for (String row : args) {
            boolean isArray = ArraySteps.ROWS.containsKey(row);
            Runnable step = (isArray ? ArraySteps.ROWS : ROWS).get(row).get();
            long callsBefore = vendorCalls();
            step.run(); // Loading kernels and libraries would use up the warm-up's time.
            time(step, WARM_UP_STEPS, isArray ? ARRAY_WARM_UP_MILLIS : WARM_UP_MILLIS);
            long[] nanos = time(step, TIMED_STEPS, isArray ? ARRAY_TIMED_MILLIS : TIMED_MILLIS);
            Arrays.sort(nanos);
            System.out.println("median " + row + " " + nanos[nanos.length / 2] / 1e9);
            if (vendorCalls() > callsBefore) {
                System.out.println("vendor " + row);
            }
        }
    }

    static Runnable network(String row) {
        if (!ROWS.containsKey(row)) {
            refuse("no network is named " + row + "; there are " + new TreeSet<>(ROWS.keySet()));
        }
        return ROWS.get(row).get();
    }

    private static long vendorCalls() {
        return Native.counter("cublas") + Native.counter("cudnn");
    }

    static long[] time(Runnable step, int steps, int millis) {
        long[] nanos = new long[steps];
        long now = System.nanoTime();
        long deadline = now + TimeUnit.MILLISECONDS.toNanos(millis);
        int done = 0;
        for (; done < steps && now < deadline; done++) {
            step.run();
            nanos[done] = System.nanoTime() - now;
            now += nanos[done];
        }
        return Arrays.copyOf(nanos, done);
    }

    private static void refuse(String reason) {
        System.err.println("bench: " + reason);
        System.exit(2);
    }
}

package nd4jrs.bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.stream.DoubleStream;
import nd4jrs.Native;
import nd4jrs.examples.Device;

/**
 * Our side of the benchmarks, which {@code bench/worker.py} drives. Each line of input is a request, {@code ROW MODE
 * WARM_UP_SECONDS TIMED_SECONDS MIN_SAMPLES}, and gets a line of {@code result JSON}.
 */
public final class Benchmarks {
    /** The JIT compiler has done its work after so many. */
    private static final int MAX_WARM_UP_STEPS = 4000;
    /** The first steps load kernels and libraries, and teach DL4J's workspaces their sizes. */
    private static final int FIRST_STEPS = 2;

    /** The last row's step stays alive while its memory is measured. */
    private static Runnable step;

    private Benchmarks() {}

    /** Answers requests until the input ends. Rows that are named as arguments are run in their place. */
    public static void main(String[] args) {
        requireGpu();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        (args.length > 0 ? Arrays.stream(args).map(row -> row + " ours 5 3 10") : input.lines())
                .forEach(request -> answer(request.split(" ")));
    }

    private static void answer(String[] request) {
        long callsBefore = vendorCalls();
        step = Rows.step(request[0]);
        time(step, 0, FIRST_STEPS, FIRST_STEPS);
        time(step, Double.parseDouble(request[2]), 0, MAX_WARM_UP_STEPS);
        double[] seconds = time(step, Double.parseDouble(request[3]), Integer.parseInt(request[4]), Integer.MAX_VALUE);
        System.out.println("result {\"system\": \"" + Device.name() + "\", \"vendor\": " + (vendorCalls() > callsBefore)
                + ", \"seconds\": " + Arrays.toString(seconds) + "}");
    }

    private static long vendorCalls() {
        return Native.counter("cublas") + Native.counter("cudnn") + Native.counter("cusolver");
    }

    /** Takes steps for about so many seconds, and returns the seconds that each took. */
    static double[] time(Runnable step, double seconds, int minSteps, int maxSteps) {
        DoubleStream.Builder times = DoubleStream.builder();
        long now = System.nanoTime();
        long deadline = now + (long) (seconds * 1e9);
        for (int done = 0; done < minSteps || done < maxSteps && now < deadline; done++) {
            long start = now;
            step.run();
            now = System.nanoTime();
            times.add((now - start) / 1e9);
        }
        return times.build().toArray();
    }

    static void requireGpu() {
        if (Device.isEmulator() && !Size.IS_TINY) {
            refuse("this is the CUDA emulator, whose speed means nothing: run the benchmarks on a GPU");
        }
    }

    static void refuse(String reason) {
        System.err.println("bench: " + reason);
        System.exit(2);
    }
}

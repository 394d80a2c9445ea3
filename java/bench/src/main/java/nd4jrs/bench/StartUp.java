package nd4jrs.bench;

import com.sun.jna.NativeLibrary;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.RustCudaBackend;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Times a fresh JVM up to the result of its first op, beside what the JVM and the driver need on their own.
 *
 * <p>Every JVM gets an empty JIT cache, which must stay empty. The first of each kind is not counted: it extracts jars
 * and warms the disk's cache.
 */
public final class StartUp {
    private static final int RUNS = 5;
    private static final String READY = "ready ";

    private StartUp() {}

    /** Takes no arguments, except in the JVMs that it starts. */
    public static void main(String[] args) throws IOException, InterruptedException {
        if (args.length > 0) {
            System.out.println(READY + reach(args[0]));
            return;
        }
        Path jitCache = Files.createTempDirectory("nd4j-rs-jit");
        double jvm = median("jvm", jitCache);
        double floor = jvm + median("driver", jitCache);
        double backend = median("backend", jitCache);
        double firstOp = median("op", jitCache);
        System.out.printf("the JVM alone            %5.0f ms%n", jvm);
        System.out.printf("the JVM and the driver   %5.0f ms%n", floor);
        System.out.printf("our backend, self-tested %5.0f ms, %4.0f more than those%n", backend, backend - floor);
        System.out.printf("ND4J's first op          %5.0f ms, %4.0f more than those%n", firstOp, firstOp - floor);
        System.out.println("kernels compiled by the driver: " + empty(jitCache));
    }

    /** Returns the milliseconds that are to count, or 0 if the JVM's whole life so far does. */
    private static double reach(String stage) {
        if (stage.equals("driver")) {
            return startDriver();
        } else if (stage.equals("backend")) {
            new RustCudaBackend().canRun();
        } else if (stage.equals("op") && Nd4j.createFromArray(1f, 2f).addi(1).getFloat(1) != 3) {
            throw new IllegalStateException("the first op gave a wrong result");
        }
        return 0;
    }

    /** Times loading the driver and making a context, but not JNA's own start. */
    private static double startDriver() {
        NativeLibrary.getProcess();
        String system = System.getProperty("os.name").startsWith("Windows") ? "nvcuda" : "libcuda.so.1";
        long start = System.nanoTime();
        NativeLibrary driver = NativeLibrary.getInstance(System.getenv().getOrDefault("ND4J_RS_DRIVER", system));
        if (driver.getFunction("cuInit").invokeInt(new Object[] {0}) != 0
                || driver.getFunction("cuDevicePrimaryCtxRetain").invokeInt(new Object[] {new long[1], 0}) != 0) {
            throw new IllegalStateException("the driver did not start");
        }
        return (System.nanoTime() - start) / 1e6;
    }

    private static double median(String stage, Path jitCache) throws IOException, InterruptedException {
        double[] times = new double[1 + RUNS];
        for (int run = 0; run < times.length; run++) {
            times[run] = time(stage, jitCache);
        }
        Arrays.sort(times, 1, times.length);
        return times[1 + RUNS / 2];
    }

    private static double time(String stage, Path jitCache) throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp", System.getProperty("java.class.path"), StartUp.class.getName(), stage).redirectErrorStream(true);
        builder.environment().put("CUDA_CACHE_PATH", jitCache.toString());
        long start = System.nanoTime();
        Process child = builder.start();
        StringBuilder output = new StringBuilder();
        try (BufferedReader in = new BufferedReader(
                new InputStreamReader(child.getInputStream(), StandardCharsets.UTF_8))) {
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                if (line.startsWith(READY)) {
                    double elapsed = (System.nanoTime() - start) / 1e6;
                    double reported = Double.parseDouble(line.substring(READY.length()));
                    child.waitFor();
                    return reported > 0 ? reported : elapsed;
                }
                output.append('\n').append(line);
            }
        }
        throw new IllegalStateException("the JVM for '" + stage + "' failed:" + output);
    }

    /** Deletes the cache, and returns how many compiled modules it held. Its index is there in any case. */
    private static long empty(Path jitCache) throws IOException {
        List<Path> paths;
        try (Stream<Path> walk = Files.walk(jitCache)) {
            paths = walk.sorted(Comparator.reverseOrder()).collect(Collectors.toList());
        }
        long modules = paths.stream().filter(path -> Files.isRegularFile(path) && !path.endsWith("index")).count();
        for (Path path : paths) {
            Files.delete(path);
        }
        return modules;
    }
}

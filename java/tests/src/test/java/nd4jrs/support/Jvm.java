package nd4jrs.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Starts a child JVM. It begins as a copy of this one: the same classpath, the same device. */
public final class Jvm {
    /** The property that names the folder where JavaCPP extracts libraries. */
    public static final String JAVACPP_CACHE = "org.bytedeco.javacpp.cachedir";
    /** Only there to end a hang. */
    private static final long DEADLINE_MINUTES = 20;

    private final List<String> classpath = new ArrayList<>(TestSetup.entries(System.getProperty("java.class.path")));
    private final Map<String, String> properties = new TreeMap<>();
    private final Map<String, String> environment = new HashMap<>(System.getenv());
    private List<String> launcher = List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    private Function<List<String>, String> joinPaths = paths -> String.join(File.pathSeparator, paths);

    /** A child with the allocator's cache on, as users have it. It starts sooner without JMX. */
    public Jvm() {
        environment.remove("ND4J_RS_CACHE");
        environment.put("ND4J_RS_JMX", "0");
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.startsWith(TestSetup.PREFIX) || name.equals(JAVACPP_CACHE))
                .forEach(name -> properties.put(name, System.getProperty(name)));
    }

    /** A child whose only backend is nd4j-native. */
    public static Jvm onCpuBackend() {
        Jvm jvm = new Jvm().without(TestSetup.product()).with(TestSetup.cpuBackend());
        jvm.classpath.removeIf(entry -> Path.of(entry).getFileName().toString().matches("(nd4j-)?cuda-.*\\.jar"));
        if ("amd64".equals(System.getProperty("os.arch"))) {
            // On Skylake servers, the routines that its OpenBLAS would choose crash, or give wrong results.
            jvm.env("OPENBLAS_CORETYPE", "Nehalem");
        }
        // One thread gives sums a fixed order, and spins no core while other work waits.
        return jvm.env("OMP_NUM_THREADS", "1").property(JAVACPP_CACHE, TestSetup.get("cpuCache"));
    }

    /**
     * A child on the emulator and its cuBLAS, which takes all large products, even where there is a GPU. It has no
     * launch thread, whatever the number of cores, so that a failure is reported by the call that caused it.
     */
    public static Jvm onEmulator() {
        Path folder = TestSetup.emulator();
        return new Jvm().env("ND4J_RS_DRIVER", folder.resolve("libcuda_emulator.so").toString())
                .env("ND4J_RS_CUDA_PATH", folder.toString()).env("ND4J_RS_DISABLE", "split")
                .env("ND4J_RS_LAUNCH_THREAD", "0");
    }

    /** A child without our jar, which finds the library through links that this makes in a folder. */
    public static Jvm withLibraryAlone(Path folder) throws IOException {
        for (String name : List.of("nd4jcuda", "cudart", "cublas", "cusparse", "cusolver")) {
            Files.createSymbolicLink(folder.resolve("libjni" + name + ".so"), TestSetup.library());
        }
        return new Jvm().without(TestSetup.product()).property("java.library.path", folder.toString());
    }

    /** Makes it a Windows JVM under wine. */
    public Jvm underWine() {
        launcher = List.of("wine", TestSetup.get("windowsJava"));
        joinPaths = paths -> paths.stream().map(Jvm::windowsPath).collect(Collectors.joining(";"));
        return this;
    }

    /** What wine calls a file of this machine. */
    public static String windowsPath(Object path) {
        return "Z:" + path.toString().replace('/', '\\');
    }

    /** The classpath as it stands. */
    public List<String> classpath() {
        return List.copyOf(classpath);
    }

    /** Replaces the classpath. */
    public Jvm only(List<String> entries) {
        classpath.clear();
        return with(entries);
    }

    /** Prepends to the classpath. */
    public Jvm first(List<String> entries) {
        classpath.addAll(0, entries);
        return this;
    }

    /** Appends to the classpath. */
    public Jvm with(List<String> entries) {
        classpath.addAll(entries);
        return this;
    }

    /** Removes from the classpath. */
    public Jvm without(List<String> entries) {
        classpath.removeAll(entries);
        return this;
    }

    /** Sets an environment variable, or with null unsets it. */
    public Jvm env(String name, String value) {
        environment.compute(name, (key, old) -> value);
        return this;
    }

    /** Turns some of NVIDIA's libraries off, even if this run requires them. */
    public Jvm disabling(String libraries) {
        return env("ND4J_RS_DISABLE", libraries).env("ND4J_RS_REQUIRE", null);
    }

    /** Sets a system property. */
    public Jvm property(String name, String value) {
        properties.put(name, value);
        return this;
    }

    /** Runs a main class to its end. */
    public Result run(Class<?> main, String... args) throws IOException {
        return run(List.of("-cp", joinPaths.apply(classpath), main.getName()), args);
    }

    /** Runs a jar to its end, with nothing else on the classpath. */
    public Result runJar(Path jar, String... args) throws IOException {
        return run(List.of("-jar", joinPaths.apply(List.of(jar.toString()))), args);
    }

    private Result run(List<String> program, String... args) throws IOException {
        Path log = Files.createTempFile("nd4jrs-jvm", ".log");
        Path crashReport = Path.of(log + ".crash");
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of(
                "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:-CreateCoredumpOnCrash",
                "-XX:ErrorFile=" + crashReport));
        properties.forEach((name, value) -> command.add("-D" + name + "=" + value));
        command.addAll(program);
        command.addAll(List.of(args));

        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().clear();
        builder.environment().putAll(environment);
        Process process = builder.start();
        try {
            if (!process.waitFor(DEADLINE_MINUTES, TimeUnit.MINUTES)) {
                process.destroyForcibly().waitFor();
            }
            return new Result(process.exitValue(), new String(Files.readAllBytes(log), StandardCharsets.UTF_8));
        } catch (InterruptedException e) {
            process.destroyForcibly();
            Thread.currentThread().interrupt();
            throw new IOException("interrupted while waiting for " + program, e);
        } finally {
            Files.delete(log);
            Files.deleteIfExists(crashReport);
        }
    }

    /** How a child ended. */
    public static final class Result {
        private final int status;
        private final String output;

        private Result(int status, String output) {
            this.status = status;
            this.output = output;
        }

        /** The exit status. */
        public int status() {
            return status;
        }

        /** Standard output and standard error, interleaved. */
        public String output() {
            return output;
        }

        /** Fails, showing the output, unless the child succeeded. */
        public Result assertSuccess() {
            return assertStatus(0);
        }

        /** Fails, showing the output, unless the child ended with this status. */
        public Result assertStatus(int expected) {
            assertEquals(expected, status, output);
            return this;
        }

        /** Fails, showing the output, if the child printed this. */
        public Result assertNotPrinted(String text) {
            assertFalse(output.contains(text), () -> "\"" + text + "\" in:\n" + output);
            return this;
        }

        /** Fails, showing the output, unless the child printed this. */
        public Result assertPrinted(String text) {
            assertTrue(output.contains(text), () -> "no \"" + text + "\" in:\n" + output);
            return this;
        }
    }
}

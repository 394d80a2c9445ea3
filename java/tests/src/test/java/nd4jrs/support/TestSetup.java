package nd4jrs.support;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Where things are, as the test script or Maven tells it in system properties. */
public final class TestSetup {
    /** The tag of tests that need the emulator. They are left out where there is none, as in the bundle. */
    public static final String EMULATOR = "emulator";
    /** The tag of tests that need the CPU backend itself, not its record. */
    public static final String CPU_BACKEND = "cpuBackend";
    /** The tag of tests that need the jars of ND4J's other versions. */
    public static final String VERSIONS = "versions";
    /** The tag of tests that need wine and the build for Windows. */
    public static final String WINDOWS = "windows";

    static final String PREFIX = "nd4jrs.test.";

    private TestSetup() {}

    /** The folder of the oracle's records. */
    public static Path records() {
        return Path.of(get("records"));
    }

    /** Our native library. */
    public static Path library() {
        return Path.of(get("library"));
    }

    /** The folder of the emulator and its cuBLAS. */
    public static Path emulator() {
        return Path.of(get(EMULATOR));
    }

    /** The classpath entries of the CPU backend. */
    public static List<String> cpuBackend() {
        return listedIn(Path.of(get(CPU_BACKEND)));
    }

    /** The classpath entries of a module in {@code java/versions}. */
    public static List<String> version(String name) {
        return listedIn(Path.of(get(VERSIONS), name, "target", "classpath"));
    }

    /** The checkout, of which {@code java/versions} is a folder. */
    public static Path checkout() {
        return Path.of(get(VERSIONS), "..", "..").normalize();
    }

    /** The folder of all that was built or fetched for Windows. */
    public static Path windows() {
        return Path.of(get(WINDOWS));
    }

    /** The classpath entries of our classes and natives. */
    public static List<String> product() {
        return has("product") ? entries(get("product")) : List.of();
    }

    private static List<String> listedIn(Path file) {
        try {
            return entries(Files.readString(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static List<String> entries(String classpath) {
        return List.of(classpath.split(File.pathSeparator));
    }

    static boolean has(String name) {
        return System.getProperty(PREFIX + name) != null;
    }

    static String get(String name) {
        if (!has(name)) {
            throw new IllegalStateException(PREFIX + name + " is not set: run the tests with scripts/test or mvn");
        }
        return System.getProperty(PREFIX + name);
    }
}

package nd4jrs.startup;

import static nd4jrs.startup.FirstOp.assertRefused;
import static nd4jrs.startup.FirstOp.assertRuns;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import nd4jrs.samediff.OlderVersionGradients;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each version of ND4J that is served gives its own CPU backend's results, and the others are refused. */
@Tag(TestSetup.VERSIONS)
@InChildJvms
final class VersionsTest {
    private static final String[] ALL_PARTS = {"images", "sequences", "npy", "lapack", "arrays", "graph"};
    private static final double TOLERANCE = 1e-5;

    @TempDir
    Path folder;

    @Test
    void beta7() throws IOException {
        Map<String, double[]> expected = onCpu("beta7", ALL_PARTS);
        assertServed("beta7", expected);

        List<String> classpath = TestSetup.version("beta7");
        Path library = TestSetup.library();
        Path standIns = library.getParent().resolveSibling("global").resolve(Jars.PLATFORM);
        Jvm alone = on("beta7").without(TestSetup.product()).without(Jars.named(classpath, "deeplearning4j-cuda.*"))
                .property("java.library.path", library.getParent() + ":" + standIns)
                .property("org.bytedeco.javacpp.pathsFirst", "true");
        assertMatches(expected, run(alone, "images", "sequences", "npy").assertPrinted("backend: JCublasBackend"));
    }

    @Test
    void m1() throws IOException {
        Map<String, double[]> expected = onCpu("m1", "images", "npy", "lapack", "arrays", "graph");
        // Its own CPU backend throws on an LSTM.
        expected.putAll(onCpu("m2.1", "sequences"));
        assertServed("m1", expected);
    }

    @Test
    void m11() throws IOException {
        assertServed("m1.1", onCpu("m1.1", ALL_PARTS));
    }

    @Test
    void m2() throws IOException {
        assertServed("m2", onCpu("m2", ALL_PARTS));
    }

    @Test
    void m21() throws IOException {
        Map<String, double[]> expected = onCpu("m2.1", ALL_PARTS);
        assertServed("m2.1", expected);
        assertMatches(expected, run(on("cuda-11.4"), "images").assertPrinted("backend: RustCudaBackend"));
    }

    @Test
    void gradientsAreCorrectedOnOlderVersions() throws IOException {
        List<String> junit = Jars.named(new Jvm().classpath(), "junit.*|opentest4j.*");
        for (String version : List.of("beta7", "m1.1", "m2")) {
            on(version).with(junit).run(OlderVersionGradients.class).assertSuccess();
        }
    }

    @Test
    void bothArtifactsOfM21MayBePresent() throws IOException {
        assertRuns(new Jvm().first(Jars.named(TestSetup.version("cuda-11.4"), ".*cuda-11\\.4.*")));
    }

    @Test
    void aVersionIsRecognisedWithoutMavensRecords() throws IOException {
        List<String> jars = Jars.named(TestSetup.version("beta7"), "nd4j-api.*");
        Map<String, byte[]> stripped = Jars.read(jars);
        stripped.keySet().removeIf(name -> name.startsWith("META-INF/maven"));
        assertRuns(on("beta7").without(jars).with(Jars.write(folder.resolve("stripped.jar"), stripped)));
    }

    @Test
    void theJavaCppOfBeta7PreloadsNothing() throws IOException {
        for (String name : List.of("libcudnn.so", "libcusparse.so")) {
            Libraries.build(folder.resolve(name), Libraries.ANNOUNCE);
        }
        assertRuns(on("beta7").property("java.library.path", folder.toString())).assertNotPrinted("WRONG COPY");
    }

    @Test
    void beta6IsRefusedByName() throws IOException {
        Jvm jvm = on("beta6").with(Jars.named(TestSetup.version("m2.1"), ".*cuda-11\\.6.*"));
        assertRefused(jvm, "nd4j-cuda-rs cannot serve ND4J 1.0.0-beta6.")
                .assertPrinted("The nearest is 1.0.0-beta7, with nd4jrs:nd4j-cuda-rs-platform-beta7.");
    }

    @Test
    void aLaterVersionIsRefusedByName() throws IOException {
        Jvm jvm = new Jvm().first(claiming("org.nd4j/nd4j-api", "1.0.0-M3"));
        assertRefused(jvm, "nd4j-cuda-rs cannot serve ND4J 1.0.0-M3.").assertPrinted("The nearest is 1.0.0-M2.1");
    }

    @Test
    void theWrongDependencyNamesTheRightOne() throws IOException {
        List<String> newest = Jars.named(TestSetup.version("m2.1"), ".*cuda-11\\.6.*");
        assertRefused(on("beta7").first(newest), "The classpath mixes nd4j-api 1.0.0-beta7 with nd4j-cuda-11.6")
                .assertPrinted("depend on nd4jrs:nd4j-cuda-rs-platform-beta7,");
        List<String> older = Jars.named(TestSetup.version("m1"), "(nd4j-)?cuda-11\\.2.*");
        assertRefused(on("m2.1").without(newest).with(older), "The classpath mixes nd4j-api 1.0.0-M2.1 with")
                .assertPrinted("depend on nd4jrs:nd4j-cuda-rs-platform,");
        // Gradle takes the highest version of each artifact, and so moves ND4J out from under an older DL4J.
        assertRuns(new Jvm().first(claiming("org.deeplearning4j/deeplearning4j-nn", "1.0.0-M1")))
                .assertPrinted("depend on nd4jrs:nd4j-cuda-rs-platform-m1,");
    }

    /** Our jars come after the version's own in one run, and before them in the other. */
    private void assertServed(String version, Map<String, double[]> expected) throws IOException {
        Jvm last = on(version).without(TestSetup.product()).with(TestSetup.product());
        assertMatches(expected, run(last, ALL_PARTS).assertPrinted("backend: RustCudaBackend")
                .assertPrinted("images helpers: [Convolution, BatchNormalization, Convolution, "
                        + "LocalResponseNormalization, Dropout]")
                .assertPrinted("sequences helpers: [LSTM]").assertNotPrinted("Cudnn").assertNotPrinted("WARN nd4jrs"));
        assertMatches(expected, run(on(version).env("ND4J_RS_HELPERS", "0"), "images", "sequences")
                .assertPrinted("images helpers: []").assertPrinted("sequences helpers: []").assertNotPrinted("Cudnn"));
    }

    /** Each result may be off by the tolerance times its largest element. */
    private static void assertMatches(Map<String, double[]> expected, Jvm.Result run) {
        Map<String, double[]> results = results(run);
        assertFalse(results.isEmpty(), run.output());
        results.forEach((name, actual) -> {
            double scale = Arrays.stream(expected.get(name)).map(Math::abs).max().orElseThrow();
            assertArrayEquals(expected.get(name), actual, TOLERANCE * scale, name);
        });
    }

    private Map<String, double[]> onCpu(String version, String... parts) throws IOException {
        Jvm jvm = Jvm.onCpuBackend().only(Container.testClasses()).with(TestSetup.version(version));
        jvm.without(Jars.named(jvm.classpath(), ".*cuda-.*"));
        return results(run(jvm, parts).assertPrinted("backend: CpuBackend"));
    }

    /** A child with our jars and a version's, among which are its CPU backend and its deeplearning4j-cuda. */
    private static Jvm on(String version) {
        return new Jvm().only(TestSetup.product()).with(Container.testClasses()).with(TestSetup.version(version));
    }

    private Jvm.Result run(Jvm jvm, String... parts) throws IOException {
        String[] args = Stream.concat(Stream.of(folder.toString()), Stream.of(parts)).toArray(String[]::new);
        return jvm.run(Workload.class, args).assertSuccess();
    }

    private static Map<String, double[]> results(Jvm.Result run) {
        Map<String, double[]> results = new HashMap<>();
        run.output().lines().filter(line -> line.startsWith(Workload.RESULT)).forEach(line -> {
            String[] numbers = line.substring(line.indexOf('[') + 1, line.length() - 1).split(", ");
            results.put(line.split(":")[0], Stream.of(numbers).mapToDouble(Double::parseDouble).toArray());
        });
        return results;
    }

    /** A jar with Maven's record of another version of an artifact. */
    private List<String> claiming(String artifact, String version) throws IOException {
        return Jars.write(folder.resolve("records.jar"),
                Map.of("META-INF/maven/" + artifact + "/pom.properties", Jars.bytes("version=" + version)));
    }
}

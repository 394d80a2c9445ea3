package nd4jrs.startup;

import static nd4jrs.startup.FirstOp.assertRefused;
import static nd4jrs.startup.FirstOp.assertRuns;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which versions of ND4J are served, and how the others are refused. */
@Tag(TestSetup.VERSIONS)
final class VersionsTest {
    private static final String CUDA_JARS = "(nd4j-)?cuda-11\\.6.*";

    @TempDir
    Path folder;

    @Test
    void m11TrainsToTheSameScores() throws IOException {
        Jvm jvm = new Jvm();
        jvm.without(Jars.named(jvm.classpath(), ".*-M2\\.1\\.jar|javacpp.*|" + CUDA_JARS))
                .with(TestSetup.version("m1.1"));
        assertRuns(jvm);
        assertTrains(jvm);
    }

    @Test
    void theArtifactForCuda114TrainsToTheSameScores() throws IOException {
        Jvm jvm = new Jvm();
        assertTrains(jvm.without(Jars.named(jvm.classpath(), CUDA_JARS)).with(TestSetup.version("cuda-11.4")));
    }

    @Test
    void bothArtifactsMayBePresent() throws IOException {
        assertRuns(new Jvm().first(TestSetup.version("cuda-11.4")));
    }

    @Test
    void m2IsAcceptedAndMarked() throws IOException {
        assertRuns(claiming("1.0.0-M2")).assertPrinted("ND4J 1.0.0-M2 (untested)");
    }

    @Test
    void anyOtherVersionIsRefusedByName() throws IOException {
        assertRefused(claiming("1.0.0-beta7"), "nd4j-cuda-rs cannot serve ND4J 1.0.0-beta7. Use 1.0.0-M2.1 or");
    }

    @Test
    void aMixOfVersionsIsRefusedByName() throws IOException {
        assertRefused(new Jvm().first(TestSetup.version("m1.1")),
                "The classpath mixes nd4j-api 1.0.0-M1.1 with nd4j-cuda-11.6 1.0.0-M2.1");
    }

    /** The answers are those that the CPU backend of 1.0.0-M2.1 gives, so this JVM's classpath records them. */
    private static void assertTrains(Jvm jvm) throws IOException {
        Training.record();
        jvm.run(TestMain.class, Training.LENET).assertSuccess();
    }

    /** The usual jars, under Maven's records of another version. */
    private Jvm claiming(String version) throws IOException {
        byte[] record = Jars.bytes("version=" + version);
        List<String> jar = Jars.write(folder.resolve("records.jar"), Map.of(
                "META-INF/maven/org.nd4j/nd4j-api/pom.properties", record,
                "META-INF/maven/org.nd4j/nd4j-cuda-11.6/pom.properties", record));
        return new Jvm().first(jar);
    }
}

package nd4jrs.startup;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import nd4jrs.Doctor;
import nd4jrs.Native;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** The doctor, run as {@code java -jar} and on a program's classpath. */
final class DoctorTest {
    static final String VERSION = version();

    private static final String NAME = "nd4j-cuda-rs-" + VERSION;

    @TempDir
    Path folder;

    @Test
    void itNeedsOnlyTheJarOfNativesBesideIt() throws IOException {
        new Jvm().runJar(install(folder, folder)).assertSuccess().assertPrinted("supports CUDA 1")
                .assertPrinted("image: machine code for sm_").assertPrinted("self-test: passed")
                .assertPrinted("cuBLAS: ").assertPrinted("ND4J will run on the GPU.");
    }

    @Test
    void itFindsThatJarInGradlesCache() throws IOException {
        new Jvm().runJar(install(folder.resolve(VERSION + "/1a2b"), folder.resolve(VERSION + "/3c4d"))).assertSuccess();
    }

    @Test
    void withoutThatJarItSaysSo() throws IOException {
        JsonNode report = parse(new Jvm().runJar(install(folder.resolve("a"), folder), "--json").assertStatus(1));
        assertFalse(report.get("will_run").asBoolean(true));
        assertTrue(report.at("/problems/0").asText().startsWith(NAME + "-" + Jars.PLATFORM + ".jar is not on"));
    }

    @Test
    void withoutADriverItFailsWithTheCure() throws IOException {
        new Jvm().env("ND4J_RS_DRIVER", folder.resolve("absent").toString()).run(Doctor.class).assertStatus(1)
                .assertPrinted("What to do next\n  No NVIDIA driver").assertPrinted("ND4J will not run on the GPU.");
    }

    @Test
    void anUnknownOptionGivesTheUsage() throws IOException {
        new Jvm().run(Doctor.class, "--jsn").assertStatus(2).assertPrinted("Usage: ");
    }

    @Test
    @Tag(TestSetup.VERSIONS)
    void onAProgramsClasspathItChecksNd4jToo() throws IOException {
        new Jvm().run(Doctor.class).assertSuccess().assertPrinted("ND4J 1.0.0-M2.1");
        new Jvm().first(TestSetup.version("m1.1")).run(Doctor.class).assertStatus(1)
                .assertPrinted("The classpath mixes").assertPrinted("self-test: passed");
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void itsJsonHasEveryCardAndEveryCopy() throws IOException {
        Path damaged = Files.createDirectory(folder.resolve("é \"\\")).resolve("libcublas.so.12");
        Files.createFile(damaged);
        JsonNode report = parse(Jvm.onEmulator().env("ND4J_RS_EMULATOR_CAPABILITY", "3.7,5.2").env("ND4J_RS_LOG", "off")
                .env("ND4J_RS_CUDA_PATH", damaged.getParent() + ":" + TestSetup.emulator())
                .runJar(install(folder, folder), "--json").assertSuccess());
        assertTrue(report.get("will_run").asBoolean());
        assertEquals("12.9", report.get("driver_cuda").asText());
        assertTrue(report.at("/gpus/0/error").asText().contains("3.7 is too old"));
        assertEquals("machine code for sm_50", report.at("/gpus/1/image").asText());
        assertTrue(report.at("/libraries/1/usable").asBoolean());
        assertEquals(damaged.toString(), report.at("/libraries/1/rejected/0/copy/path").asText());
    }

    /** Returns the jar of classes. */
    private static Path install(Path classesFolder, Path nativesFolder) throws IOException {
        Jars.write(nativesFolder.resolve(NAME + "-" + Jars.PLATFORM + ".jar"), Jars.natives());
        return Path.of(Jars.write(classesFolder.resolve(NAME + ".jar"), Jars.classes()).get(0));
    }

    private static JsonNode parse(Jvm.Result result) throws IOException {
        return new ObjectMapper().readTree(result.output());
    }

    /** The start-up line begins with the product's name and version. */
    private static String version() {
        Nd4j.getBackend();
        return Native.start().split(" ")[1];
    }
}

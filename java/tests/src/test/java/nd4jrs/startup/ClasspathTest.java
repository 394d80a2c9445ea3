package nd4jrs.startup;

import static nd4jrs.startup.FirstOp.assertRefused;
import static nd4jrs.startup.FirstOp.assertRuns;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.bytedeco.cuda.global.cudart;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ways in which programs are packed and started. */
@Tag(TestSetup.EMULATOR)
@InChildJvms
final class ClasspathTest {
    @TempDir
    Path folder;

    @Test
    void oursWinsOverTheStockNativesInEitherOrder() throws IOException {
        byte[] stock = Files.readAllBytes(Libraries.build(folder.resolve("stock.so"), Libraries.ANNOUNCE));
        Map<String, byte[]> entries = new HashMap<>();
        for (String variant : List.of("", "-cudnn")) {
            String bindings = "org/nd4j/linalg/jcublas/bindings/" + Jars.PLATFORM + variant;
            entries.put(bindings + "/libjnind4jcuda.so", stock);
            entries.put(bindings + "/libnd4jcuda.so", stock);
        }
        entries.put("org/bytedeco/cuda/" + Jars.PLATFORM + "/libjnicudart.so", stock);
        List<String> jar = Jars.write(folder.resolve("stock.jar"), entries);
        for (Jvm jvm : List.of(withCache().first(jar), withCache().with(jar))) {
            jvm.run(RuntimeFirst.class).assertSuccess().assertPrinted("devices: 1")
                    .assertPrinted("RustCudaBackend gave").assertNotPrinted("WRONG COPY");
        }
        assertFalse(Files.exists(folder.resolve("cache/stock.jar")));
    }

    @Test
    void aShadedJarWorks() throws IOException {
        Jvm jvm = withCache();
        Map<String, byte[]> entries = Jars.read(jvm.without(Jars.named(jvm.classpath(), "fastutil.*")).classpath());
        assertRuns(jvm.only(Jars.write(folder.resolve("shaded.jar"), entries)));
    }

    @Test
    void twoChildLoadersEachGetTheLibrary() throws IOException {
        String output = Container.run(withNatives(Jars.natives()).env("ND4J_RS_JMX", null), 2).assertSuccess()
                .assertPrinted("nd4jrs:type=Gpu,device=0,copy=2").output();
        assertEquals(2, output.lines().filter("RustCudaBackend gave 256"::equals).count(), output);
    }

    @Test
    void aRedeployedApplicationGetsItsPredecessorsMemory() throws IOException {
        Jvm jvm = withNatives(Jars.natives()).env("ND4J_RS_EMULATOR_MEMORY", String.valueOf(Deployment.CARD_BYTES));
        Container.run(jvm, Deployment.class, 2).assertSuccess();
    }

    @Test
    void aStaleLibraryOfTheSameSizeAndTimeIsReplaced() throws IOException {
        Jvm jvm = withNatives(Jars.natives());
        assertRuns(jvm);
        Path cached = folder.resolve("cache/natives.jar").resolve(Jars.LIBRARY);
        FileTime time = Files.getLastModifiedTime(cached);
        Files.setLastModifiedTime(Files.write(cached, ofVersionZero(Files.readAllBytes(cached))), time);
        assertRuns(jvm);
    }

    @Test
    void nativesOfAnotherVersionAreRefused() throws IOException {
        // The classes are the side to change: an optimised library holds its version inside instructions.
        Map<String, byte[]> classes = Jars.classes();
        classes.compute("nd4jrs/release.properties", (name, bytes) -> ofVersionZero(bytes));
        Jvm jvm = withCache().without(TestSetup.product().subList(0, 1))
                .with(Jars.write(folder.resolve("classes.jar"), classes));
        assertRefused(jvm, "The classes of nd4j-cuda-rs are of version 0.0.0")
                .assertPrinted("but its natives are of " + DoctorTest.VERSION);
    }

    @Test
    void pathsMayHaveSpacesAndAccents() throws IOException {
        Path home = Files.createDirectory(folder.resolve("José María"));
        Files.copy(TestSetup.emulator().resolve("libcublas.so.12"), home.resolve("libcublas.so.12"));
        assertRuns(Jvm.onEmulator().without(TestSetup.product())
                .with(Jars.write(home.resolve("mes classes é.jar"), Jars.classes()))
                .with(Jars.write(home.resolve("natifs é.jar"), Jars.natives()))
                .property(Jvm.JAVACPP_CACHE, home.resolve("caché").toString())
                .property("nd4j.rs.cuda_path", home.toString()).property("nd4j.rs.require", "cublas"));
        assertTrue(Files.exists(home.resolve("caché/natifs é.jar").resolve(Jars.LIBRARY)));
    }

    @Test
    void anUnwritableCacheIsNamed() throws IOException {
        // A file in a folder's place stops root too, which permissions would not.
        String blocked = Files.createFile(folder.resolve("file")).resolve("folder").toString();
        Jvm jvm = withNatives(Jars.natives()).property(Jvm.JAVACPP_CACHE, blocked).property("user.home", blocked);
        assertRuns(jvm.property("java.io.tmpdir", folder.toString()));
        assertRefused(jvm.property("java.io.tmpdir", blocked), "libjnind4jcuda.so cannot be extracted")
                .assertPrinted("Set -Dorg.bytedeco.javacpp.cachedir to a writable folder");
    }

    @Test
    void aLibraryThatDoesNotLoadIsNamed() throws IOException {
        assertRefused(withNatives(Map.of(Jars.LIBRARY, new byte[100])),
                folder.toRealPath().resolve("cache/natives.jar").resolve(Jars.LIBRARY) + " does not load")
                .assertPrinted("invalid ELF header");
    }

    @Test
    void aMissingJarIsNamed() throws IOException {
        assertRefused(withNatives(Map.of()), "nd4j-cuda-rs-").assertPrinted(Jars.PLATFORM + ".jar is not on the");
        Jvm jvm = withCache();
        assertRefused(jvm.without(Jars.named(jvm.classpath(), "javacpp-.*-linux.*")), "JavaCPP's own natives");
    }

    private Jvm withCache() {
        return Jvm.onEmulator().property(Jvm.JAVACPP_CACHE, folder.resolve("cache").toString());
    }

    private Jvm withNatives(Map<String, byte[]> natives) throws IOException {
        return withCache().without(TestSetup.product().subList(1, 2))
                .with(Jars.write(folder.resolve("natives.jar"), natives));
    }

    /** The same file, except that it says it is of another version. */
    private static byte[] ofVersionZero(byte[] file) {
        String version = DoctorTest.VERSION;
        return new String(file, StandardCharsets.ISO_8859_1).replace(version, version.replaceAll("\\d", "0"))
                .getBytes(StandardCharsets.ISO_8859_1);
    }

    /** Reaches the library through bytedeco's bindings before ND4J starts. */
    static final class RuntimeFirst {
        public static void main(String[] args) {
            int[] count = {0};
            cudart.cudaGetDeviceCount(count);
            System.out.println("devices: " + count[0]);
            FirstOp.main(args);
        }
    }
}

package nd4jrs.startup;

import static nd4jrs.startup.FirstOp.assertRefused;
import static nd4jrs.startup.FirstOp.assertRuns;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import nd4jrs.Doctor;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A bad copy of one of NVIDIA's libraries is named, and costs a program nothing but speed. */
@Tag(TestSetup.EMULATOR)
final class VendorLibrariesTest {
    private static final String CUBLAS = "libcublas.so.12";

    @TempDir
    Path folder;

    @Test
    void aMissingDependency() throws IOException {
        Path light = Libraries.dependency(folder.resolve("libcublasLt.so.12"));
        Path cublas = Libraries.importing(folder.resolve(CUBLAS), light);
        Files.delete(light);
        assertPassedOver(cublas + " needs libcublasLt.so.12, which is not beside it. Reinstall it");
    }

    @Test
    void aTruncatedLibrary() throws IOException {
        Path cublas = Libraries.truncated(folder.resolve(CUBLAS), TestSetup.emulator().resolve(CUBLAS));
        assertPassedOver(cublas + " is truncated or damaged");
    }

    @Test
    void aRequiredLibraryThatLacksAFunction() throws IOException {
        Path cublas = Libraries.dependency(folder.resolve(CUBLAS));
        assertRefused(searching(folder).env("ND4J_RS_REQUIRE", "cublas"), "")
                .assertPrinted("ND4J_RS_REQUIRE asks for cuBLAS, which cannot be used: " + cublas + " lacks");
    }

    @Test
    void aLibraryThatLoadsAndThenFails() throws IOException {
        Map<String, String> failures = Map.of(
                "cublasCreate:1:8", "cublasCreate failed with CUBLAS_STATUS_ARCH_MISMATCH",
                "cublasGemmEx:1:2", "cublasGemmEx failed with CUBLAS_STATUS_EXECUTION_FAILED");
        for (Map.Entry<String, String> failure : failures.entrySet()) {
            Jvm jvm = Jvm.onEmulator().env("ND4J_RS_EMULATOR_FAIL", failure.getKey());
            String message = "it does not work on GPU 0: " + failure.getValue();
            assertRuns(jvm).assertPrinted("cuBLAS is not used, since " + message);
            jvm.run(Doctor.class).assertSuccess().assertPrinted("cuBLAS: not used: " + message);
        }
    }

    @Test
    void aRequiredLibraryThatLoadsAndThenFails() throws IOException {
        Jvm jvm = Jvm.onEmulator().env("ND4J_RS_EMULATOR_FAIL", "cublasCreate:1:8").env("ND4J_RS_REQUIRE", "cublas");
        String message = "ND4J_RS_REQUIRE asks for cuBLAS, which cannot be used: it does not work on GPU 0";
        assertRefused(jvm, "").assertPrinted(message);
        jvm.run(Doctor.class).assertStatus(1).assertPrinted(message);
    }

    @Test
    void twoCudaVersionsOnThePath() throws IOException {
        Path old = Libraries.build(folder.resolve("libcublas.so.11"), Libraries.ANNOUNCE);
        // The name under which JavaCPP would preload it.
        Files.createSymbolicLink(folder.resolve("libcublas.so"), old);
        Jvm jvm = Jvm.onEmulator().env("LD_LIBRARY_PATH", folder.toString());
        assertRuns(jvm).assertPrinted("cuBLAS 12 (ND4J_RS_CUDA_PATH)").assertNotPrinted("WRONG COPY");
        jvm.run(Doctor.class).assertSuccess()
                .assertPrinted("Clashes\n  " + old + " is built for CUDA 11, but the libraries in use are for CUDA 12");
    }

    @Test
    void classesThatAreFirstUsedAfterStartUpPreloadNothing() throws IOException {
        for (String name : List.of("libcudnn.so", "libcublas.so", "libcusolver.so")) {
            Libraries.build(folder.resolve(name), Libraries.ANNOUNCE);
        }
        Jvm jvm = Jvm.onEmulator().env("LD_LIBRARY_PATH", folder.toString());
        jvm.run(LateClasses.class, "org.nd4j.linalg.jcublas.bindings.Nd4jCuda$utf8string",
                "org.bytedeco.cuda.global.cusolver", "org.bytedeco.cuda.cublas.cublasContext")
                .assertSuccess().assertNotPrinted("WRONG COPY");
        // Bindings whose natives are not ours still get what they need.
        jvm.run(LateClasses.class, "org.bytedeco.cuda.global.cudnn").assertPrinted("WRONG COPY");
    }

    @Test
    void aRedistJarUnderAChildLoaderGivesUpOnlyWhatIsUsed() throws IOException {
        String jar = "cuda-12.9-9.10-1.5.12-" + Jars.PLATFORM + "-redist.jar";
        String inside = "org/bytedeco/cuda/" + Jars.PLATFORM + "/";
        Path cache = folder.resolve("cache");
        Jvm jvm = Jvm.onEmulator().env("ND4J_RS_CUDA_PATH", null).property(Jvm.JAVACPP_CACHE, cache.toString())
                .env("ND4J_RS_REQUIRE", "cublas")
                .with(Jars.write(folder.resolve(jar), Map.of("org/bytedeco/cuda/", new byte[0],
                        inside + CUBLAS, Files.readAllBytes(TestSetup.emulator().resolve(CUBLAS)),
                        inside + "libcurand.so.10", new byte[1])));
        Container.run(jvm, 1).assertSuccess().assertPrinted("cuBLAS 12 (redist jar)").assertPrinted("gave 256");
        assertFalse(Files.exists(cache.resolve(jar).resolve(inside + "libcurand.so.10")));
    }

    private void assertPassedOver(String message) throws IOException {
        assertRuns(searching(folder));
        searching(folder).run(Doctor.class).assertSuccess().assertPrinted("rejected: " + message);
    }

    private static Jvm searching(Path folder) {
        return Jvm.onEmulator().env("ND4J_RS_CUDA_PATH", folder.toString());
    }

    /** Initialises the named classes once ND4J is running. */
    static final class LateClasses {
        public static void main(String[] names) throws ClassNotFoundException {
            FirstOp.main(names);
            for (String name : names) {
                Class.forName(name);
            }
        }
    }
}

package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.factory.Nd4j;

/** Which backend ND4J ends up with, and what the user is told. */
final class BackendTest {
    private static final String ABSENT_DRIVER = "libabsent-driver.so";

    @TempDir
    Path folder;

    @Test
    void oursIsChosenOverTheStockOne() throws IOException {
        new Jvm().run(Start.class).assertSuccess().assertPrinted("RustCudaBackend with RustCudaExecutioner");
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void startUpNamesTheDevice() throws IOException {
        Jvm.onEmulator().run(Start.class).assertSuccess().assertPrinted("CUDA emulator");
    }

    @Test
    void theLimitOnPhysicalMemoryIsOffUnlessTheUserSetsIt() throws IOException {
        new Jvm().run(Start.class).assertPrinted("limit 0");
        new Jvm().property("org.bytedeco.javacpp.maxphysicalbytes", "64G").run(Start.class)
                .assertPrinted("limit " + (64L << 30));
    }

    @Test
    @Tag(TestSetup.CPU_BACKEND)
    void withoutAGpuTheCpuBackendTakesOver() throws IOException {
        withoutDriver().with(TestSetup.cpuBackend()).run(Start.class).assertSuccess()
                .assertPrinted("No usable GPU").assertPrinted(ABSENT_DRIVER).assertPrinted("CpuBackend with");
    }

    @Test
    void withoutAnyBackendOurReasonIsTheCause() throws IOException {
        Jvm.Result result = withoutDriver().run(Start.class);
        assertEquals(1, result.status(), result.output());
        assertTrue(result.output().lines().anyMatch(line -> line.matches("Caused by.*" + ABSENT_DRIVER + ".*")),
                result.output());
    }

    private Jvm withoutDriver() {
        return new Jvm().env("ND4J_RS_DRIVER", folder.resolve(ABSENT_DRIVER).toString());
    }

    /** Starts ND4J and says on what. */
    static final class Start {
        public static void main(String[] args) {
            System.out.println(Nd4j.getBackend().getClass().getSimpleName() + " with "
                    + Nd4j.getExecutioner().getClass().getSimpleName()
                    + ", limit " + Pointer.maxPhysicalBytes());
        }
    }
}

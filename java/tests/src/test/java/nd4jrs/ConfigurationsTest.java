package nd4jrs;

import java.io.IOException;
import java.nio.file.Path;
import nd4jrs.harness.DifferentialTest;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import nd4jrs.support.VendorLibraries;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Repeats every case as users run the product. The main run has the allocator's cache off, so that overruns show, but
 * then every free waits for the GPU, which hides a missing order. Each repeat changes several things at once, to keep
 * the suite short.
 */
@InChildJvms
final class ConfigurationsTest {
    /** Narrows the repeats to the cases that match a regular expression. */
    private static final String CASES = System.getenv().getOrDefault("REPEAT_CASES", DifferentialTest.ALL_CASES);

    /** On the emulator, this also runs each kernel's threads last first. */
    @Test
    void withTheCacheTheLaunchThreadAndCublasForEveryProduct() throws IOException {
        repeat(new Jvm().env("ND4J_RS_LAUNCH_THREAD", "1").env("ND4J_RS_EMULATOR_REVERSED", "1")
                .env("ND4J_RS_FORCE", VendorLibraries.has("cublas") ? "cublas" : null));
    }

    /** On the emulator, this is also the run without tensor cores. */
    @Test
    void withTheLibraryAloneAndOnlyTheDriver(@TempDir Path folder) throws IOException {
        repeat(Jvm.withLibraryAlone(folder).disabling("cublas,cudnn,cusolver")
                .env("ND4J_RS_EMULATOR_CAPABILITY", "5.0"));
    }

    private static void repeat(Jvm jvm) throws IOException {
        jvm.run(TestMain.class, CASES).assertSuccess();
    }
}

package nd4jrs.startup;

import static nd4jrs.startup.FirstOp.assertRefused;
import static nd4jrs.startup.FirstOp.assertRuns;
import static nd4jrs.startup.FirstOp.assertRunsOn;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import nd4jrs.Doctor;
import nd4jrs.Gpu;
import nd4jrs.Profiler;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A driver or a card that cannot be used gives one message with the cause and the cure, and a live JVM. */
@Tag(TestSetup.EMULATOR)
@InChildJvms
final class DeviceTest {
    private static final String NO_DRIVER = "No NVIDIA driver was found";
    private static final String FIRST_CARD = "GPU 0 (CUDA emulator) cannot be used: ";

    @TempDir
    Path folder;

    @Test
    void noDriverAndNoOtherBackend() throws IOException {
        assertRefused(withoutDriver(), NO_DRIVER).assertPrinted("libabsent.so")
                .assertPrinted("Install NVIDIA's driver, version 525 or later");
    }

    @Test
    void anOldDriver() throws IOException {
        assertRefused(emulating("DRIVER_VERSION", "11080"), "The NVIDIA driver is too old: it supports CUDA 11.8.")
                .assertPrinted("version 525 or later");
    }

    @Test
    void aDriverThatWasUpdatedWithoutAReboot() throws IOException {
        assertRefused(emulating("FAIL", "cuInit:1:803"), "cuInit failed").assertPrinted("Reboot");
    }

    @Test
    void noDevice() throws IOException {
        assertRefused(emulating("DEVICES", "0"), "The NVIDIA driver reports no GPU")
                .assertPrinted("CUDA_VISIBLE_DEVICES");
    }

    @Test
    void aKeplerCard() throws IOException {
        assertRefused(emulating("CAPABILITY", "3.7"), FIRST_CARD + "compute capability 3.7 is too old: 5.0 or later");
    }

    @Test
    void aCardNewerThanEveryImage() throws IOException {
        Jvm jvm = emulating("CAPABILITY", "13.0");
        if (jvm.run(Doctor.class).output().contains("PTX from")) {
            assertRuns(jvm).assertPrinted("The driver will compile").assertPrinted("CUDA_CACHE_PATH");
        } else {
            assertRefused(jvm, FIRST_CARD + "compute capability 13.0 is newer than every image in this build (sm_")
                    .assertPrinted("ND4J_RS_ARCHS=all");
        }
    }

    @Test
    void aBuildWithoutTheCardsImage() throws IOException {
        assertRefused(emulating("CAPABILITY", "6.2"), FIRST_CARD + "compute capability 6.2 has no image in this build")
                .assertPrinted("Build with ND4J_RS_ARCHS=62");
    }

    @Test
    void anImageOrASymbolThatTheDriverRejects() throws IOException {
        for (String failure : new String[] {"cuModuleLoadData:1:209", "cuModuleGetGlobal:1:500"}) {
            assertRefused(emulating("FAIL", failure), FIRST_CARD + "the self-test failed")
                    .assertPrinted("The driver does not accept this library's kernels. Update it");
        }
    }

    @Test
    void oneBadCardOfTwo() throws IOException {
        assertRuns(emulating("CAPABILITY", "3.7,5.0")).assertPrinted(FIRST_CARD + "compute capability 3.7")
                .assertPrinted("on CUDA emulator (sm_50);");
        assertRuns(emulating("DEVICES", "2").env("ND4J_RS_EMULATOR_FAIL", "cuLaunchKernel:1:719"))
                .assertPrinted(FIRST_CARD + "the self-test failed").assertPrinted("on CUDA emulator (sm_80);");
    }

    @Test
    void aBadSetting() throws IOException {
        assertRefused(Jvm.onEmulator().property("nd4j.rs.sync", "2"), "ND4J_RS_SYNC is \"2\". Set it to 1 or 0.");
    }

    @Test
    @Tag(TestSetup.CPU_BACKEND)
    void theCpuBackendTakesOverAfterOneWarning() throws IOException {
        String output = assertRunsOn("CpuBackend", withoutDriver().with(TestSetup.cpuBackend())).output();
        assertTrue(output.startsWith("WARN No usable GPU, so ND4J will run on the CPU: " + NO_DRIVER), output);
        assertEquals(2, output.lines().count(), output);
    }

    @Test
    @Tag(TestSetup.CPU_BACKEND)
    void aMonitoredProgramRunsOnTheCpuToo() throws IOException {
        withoutDriver().with(TestSetup.cpuBackend()).run(Monitored.class).assertSuccess()
                .assertPrinted("[] No GPU is in use.");
    }

    @Test
    @Tag(TestSetup.CPU_BACKEND)
    void theWarningNeedsNoLogger() throws IOException {
        Jvm jvm = withoutDriver().with(TestSetup.cpuBackend());
        assertRunsOn("CpuBackend", jvm.without(Jars.named(jvm.classpath(), "slf4j-simple.*")))
                .assertPrinted("nd4j-cuda-rs: No usable GPU");
    }

    @Test
    @Tag(TestSetup.CPU_BACKEND)
    void aRequirementForbidsTheCpu() throws IOException {
        assertRefused(withoutDriver().with(TestSetup.cpuBackend()).env("ND4J_RS_REQUIRE", "gpu"), NO_DRIVER);
        assertRefused(Jvm.onEmulator().with(TestSetup.cpuBackend()).env("ND4J_RS_DISABLE", "cudnn")
                .property("nd4j.rs.require", "cudnn"), "ND4J_RS_REQUIRE asks for cuDNN");
    }

    private Jvm withoutDriver() {
        return new Jvm().env("ND4J_RS_DRIVER", folder.resolve("libabsent.so").toString());
    }

    private static Jvm emulating(String setting, String value) {
        return Jvm.onEmulator().env("ND4J_RS_EMULATOR_" + setting, value);
    }

    static final class Monitored {
        public static void main(String[] args) {
            System.out.println(Gpu.all() + " " + Profiler.run(() -> Profiler.range("step").close()));
        }
    }
}

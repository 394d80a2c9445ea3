package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.factory.Nd4j;

/** Which backend ND4J ends up with, and what the user is told. */
final class BackendTest {
    @Test
    void oursIsChosenOverTheStockOne() throws IOException {
        new Jvm().run(Start.class).assertSuccess().assertPrinted("RustCudaBackend with nd4jrs.RustCudaExecutioner");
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

    /** Starts ND4J and says on what. */
    static final class Start {
        public static void main(String[] args) {
            System.out.println(Nd4j.getBackend().getClass().getSimpleName() + " with "
                    + Nd4j.getExecutioner().getClass().getName()
                    + ", limit " + Pointer.maxPhysicalBytes());
        }
    }

    /** Upstream's tests, among other programs, ask every backend that the classpath offers. */
    @Test
    void theGuardAgainstOldVersionsDescribesItself() {
        assertEquals("this class only checks ND4J's version", new OldVersionGuard().buildInfo());
    }
}

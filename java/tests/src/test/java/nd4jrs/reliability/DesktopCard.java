package nd4jrs.reliability;

import java.io.IOException;
import nd4jrs.support.Jvm;

/**
 * A program on an emulated card that behaves as one under Windows: a desktop holds most of it, the driver grants more
 * than there is, and the GPU sees the host's memory at other addresses.
 */
public final class DesktopCard {
    private static final long MIB = 1 << 20;

    private DesktopCard() {}

    /** Runs the program on a JVM's emulator. Nothing may spill into the host's memory. */
    public static void check(Jvm jvm) throws IOException {
        configure(jvm).run(DesktopCard.class).assertSuccess().assertNotPrinted("spilled");
    }

    static Jvm configure(Jvm jvm) {
        return jvm.env("ND4J_RS_EMULATOR_MEMORY", String.valueOf(256 * MIB))
                .env("ND4J_RS_EMULATOR_HELD_BY_OTHERS", String.valueOf(160 * MIB))
                .env("ND4J_RS_EMULATOR_OVERCOMMIT", "1").env("ND4J_RS_EMULATOR_HOST_ALIAS", "1")
                .env("JAVA_TOOL_OPTIONS", "-Xmn1g");
    }

    public static void main(String[] args) {
        GarbageTest.Churn.main(new String[] {"40"});
        // The cache and the garbage now fill the card, and must give way to a workspace's pages.
        PagingTest.denseStep();
        PagingTest.denseStep();
        new OrderingTest().aWorkspaceCanBeReusedWhileWorkOnItIsQueued("HOST_ONLY");
    }
}

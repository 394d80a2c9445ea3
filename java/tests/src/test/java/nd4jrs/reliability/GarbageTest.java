package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import nd4jrs.Native;
import nd4jrs.examples.Device;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.MemoryWorkspaceManager;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Dropped arrays and the cache give their memory back, also on a card that is small or shared. */
@Tag(TestSetup.EMULATOR)
final class GarbageTest {
    private static final long MIB = 1 << 20;

    @Test
    void garbageFollowsLiveDataAndNotTheCard() throws IOException {
        card(80 << 10).run(LargeCard.class).assertSuccess();
    }

    @Test
    @EnabledForJreRange(max = JRE.JAVA_17)
    void youngGarbageNeedsNoFullCollectionAndOldGarbageGetsOne() throws IOException {
        card(80 << 10).env("JAVA_TOOL_OPTIONS", "-Xcheck:jni -Xmn1g").run(Generations.class).assertSuccess()
                .assertNotPrinted("in native method");
    }

    @Test
    void disablingExplicitCollectionsDoesNotRunOutOfMemory() throws IOException {
        card(64).env("JAVA_TOOL_OPTIONS", "-XX:+DisableExplicitGC -Xcheck:jni -Xmn1g").run(Churn.class, "0")
                .assertSuccess().assertNotPrinted("JNI local refs").assertNotPrinted("in native method");
    }

    @Test
    void garbageDoesNotSpillWhereTheDriverWouldLetIt() throws IOException {
        DesktopCard.check(Jvm.onEmulator());
    }

    @Test
    void liveArraysStillMay() throws IOException {
        DesktopCard.configure(Jvm.onEmulator()).run(Churn.class, "100").assertSuccess().assertPrinted("spilled");
    }

    @Test
    void anIntegratedGpuLeavesAQuarterOfItsMemoryToTheHost() throws IOException {
        card(128).env("ND4J_RS_EMULATOR_INTEGRATED", "1").env("JAVA_TOOL_OPTIONS", "-Xmn1g").run(Churn.class, "0")
                .assertSuccess().assertPrinted("held at most 96 MiB");
    }

    @Test
    void theCacheMakesRoomForKernelsAndForCublas() throws IOException {
        card(128).env("ND4J_RS_EMULATOR_CODE_BYTES", String.valueOf(6 * MIB)).run(FullCache.class).assertSuccess();
    }

    @Test
    void theWorkspacesOfEndedThreadsAreFreedWhenMemoryRunsOut() throws IOException {
        card(64).run(ThreadPerRequest.class).assertSuccess();
    }

    @Test
    void theCacheGoesBackOnRequestAndWhenIdle() throws IOException {
        card(256).run(GivingBack.class).assertSuccess();
    }

    private static Jvm card(long mebibytes) {
        return Jvm.onEmulator().env("ND4J_RS_EMULATOR_MEMORY", String.valueOf(mebibytes * MIB));
    }

    private static INDArray allocate(long mebibytes) {
        return Nd4j.createUninitialized(INT8, mebibytes * MIB);
    }

    private static long cachedBytes() {
        return NativeOpsHolder.getInstance().getDeviceNativeOps().getCachedMemory(0);
    }

    static final class LargeCard {
        private static final List<INDArray> LIVE = new ArrayList<>();

        public static void main(String[] args) {
            // With this on, one of ND4J's two deallocator threads sleeps.
            Nd4j.getMemoryManager().togglePeriodicGc(true);
            Nd4j.getMemoryManager().setAutoGcWindow(1_000_000);
            for (int i = 0; i < 100; i++) {
                allocate(4);
            }
            assertTrue(Device.heldBytes() <= 270 * MIB, () -> Device.heldBytes() + " bytes are held");

            // This much live data lets the device's garbage grow further than the host's may.
            LIVE.add(allocate(640));
            Native.emptyCache();
            Nd4j.getEnvironment().setMaxPrimaryMemory(270 * MIB);
            for (int i = 0; i < 76; i++) {
                allocate(4).getInt(0);
            }
        }
    }

    static final class Generations {
        public static void main(String[] args) {
            List<INDArray> old = new ArrayList<>(List.of(allocate(100)));
            Native.emptyCache();
            long before = Churn.collections();
            for (int i = 0; i < 40; i++) {
                allocate(16);
            }
            assertEquals(before, Churn.collections());
            assertTrue(Device.heldBytes() < 640 * MIB, () -> Device.heldBytes() + " bytes are held");

            // The program's own collection makes these old.
            old.add(allocate(200));
            old.add(allocate(200));
            System.gc();
            old.clear();
            long peak = 0;
            while (Nd4j.getEnvironment().getDeviceCouner(0) >= 500 * MIB) {
                peak = Math.max(peak, Device.heldBytes());
                assertTrue(peak < 3072 * MIB, "old garbage stayed");
                allocate(16);
            }
        }
    }

    /** Keeps as many MiB as its argument says, and drops many more. */
    static final class Churn {
        public static void main(String[] args) {
            List<INDArray> live = new ArrayList<>();
            while (2 * live.size() < Integer.parseInt(args[0])) {
                live.add(allocate(2));
            }
            long before = collections();
            int dropped = 150;
            long peak = 0;
            for (int i = 0; i < dropped; i++) {
                allocate(2);
                peak = Math.max(peak, Device.heldBytes());
            }
            System.out.println("held at most " + peak / MIB + " MiB");
            assertTrue(collections() - before < dropped / 4, (collections() - before) + " collections");
            live.forEach(INDArray::close);
        }

        private static long collections() {
            return ManagementFactory.getGarbageCollectorMXBeans().stream()
                    .filter(collector -> collector.getName().equals("MarkSweepCompact"))
                    .mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
        }
    }

    /** Leaves the whole card in the cache before each op that needs new code. */
    static final class FullCache {
        public static void main(String[] args) {
            INDArray ones = Nd4j.ones(FLOAT, 256, 256);
            INDArray product = Nd4j.createUninitialized(FLOAT, 256, 256);
            fillCache();
            assertEquals(256 * 256, ones.sumNumber().intValue());
            fillCache();
            assertEquals(256, ones.mmul(ones, product).getInt(0));
            assertEquals(1, Native.counter("cublas"));
        }

        private static void fillCache() {
            List<INDArray> arrays = new ArrayList<>();
            while (NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceFreeMemory(0) >= 4 * MIB) {
                arrays.add(allocate(2));
            }
            arrays.forEach(INDArray::close);
        }
    }

    static final class ThreadPerRequest {
        public static void main(String[] args) {
            WorkspaceConfiguration configuration = WorkspaceConfiguration.builder().initialSize(8 * MIB).build();
            MemoryWorkspaceManager workspaces = Nd4j.getWorkspaceManager();
            for (int request = 0; request < 60; request++) {
                Fixtures.inParallel(1, index -> {
                    try (MemoryWorkspace scope = workspaces.getAndActivateWorkspace(configuration, "request")) {
                        assertEquals(scope, Nd4j.createUninitialized(FLOAT, 9).data().getParentWorkspace());
                    }
                });
            }
        }
    }

    static final class GivingBack {
        private static final long DEADLINE_SECONDS = 120;

        public static void main(String[] args) throws InterruptedException {
            allocate(16).close();
            allocate(32);
            assertTrue(Device.heldBytes() >= 48 * MIB);
            Nd4j.getMemoryManager().purgeCaches();
            assertTrue(Device.heldBytes() < 16 * MIB);

            allocate(16).close();
            allocate(32);
            assertTrue(cachedBytes() >= 16 * MIB);
            for (int second = 0; Device.heldBytes() >= 16 * MIB; second++) {
                assertTrue(second < DEADLINE_SECONDS, "an idle process kept its cache or its garbage");
                Thread.sleep(1000);
            }
        }
    }
}

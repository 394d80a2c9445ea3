package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.cache.TADManager;
import org.nd4j.linalg.factory.Environment;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Memory comes back, stays within its limits, and runs out politely. */
final class MemoryTest {
    private static final int MIB = 1 << 20;

    @Test
    void nothingGrowsWithUse() throws IOException {
        new Jvm().env("ND4J_RS_MEMORY_LIMIT", "512M").run(Soak.class, "2").assertSuccess();
    }

    @Test
    void runningOutIsAnExceptionAndTheProgramGoesOn() throws IOException {
        new Jvm().env("ND4J_RS_MEMORY_LIMIT", "64M").run(Exhaustion.class).assertSuccess()
                .assertPrinted("Failed to allocate 1048576 bytes on device 0").assertPrinted("bytes are in use, ")
                .assertPrinted("ND4J_RS_MEMORY_LIMIT allows 67108864");
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void soIsAFullCard() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_MEMORY", String.valueOf(64 * MIB)).run(Exhaustion.class)
                .assertSuccess().assertPrinted("Failed to allocate 1048576 bytes on device 0");
    }

    @Test
    void aLimitThatCannotBeMeantIsRefused() throws IOException {
        new Jvm().env("ND4J_RS_MEMORY_LIMIT", "0.5").run(Exhaustion.class).assertPrinted("such as 512M or 8G");
    }

    @Test
    void theEnvironmentCountsAndLimitsBytes() throws IOException {
        new Jvm().run(Limits.class).assertSuccess();
    }

    @Test
    void shapesAndTadsThatNoArrayUsesAreDropped() {
        INDArray kept = Nd4j.arange(6).castTo(FLOAT).reshape(2, 3);
        WeakReference<DataBuffer> shape = new WeakReference<>(kept.reshape(1, 1, 6, 1, 1).shapeInfoDataBuffer());
        for (int stride = 1; stride <= 60_000; stride++) {
            long[] strides = {stride};
            Nd4j.getShapeInfoProvider().createShapeInformation(new long[] {2}, strides, 0, 'c', INT8, false);
        }
        INDArray column = Nd4j.createUninitialized(INT8, MIB, 1);
        TADManager tads = Nd4j.getExecutioner().getTADManager();
        for (int rows = MIB; rows > MIB - 6; rows--) {
            INDArray part = column.get(NDArrayIndex.interval(0, rows), NDArrayIndex.all());
            assertEquals(rows - 1, tads.getTADOnlyShapeInfo(part, new int[] {1}).getSecond().getLong(rows - 1));
            System.gc();
        }
        assertNull(shape.get());
        assertTrue(tads.getCachedBytes() <= 32 * MIB);
        assertArrayEquals(new long[] {2, 2, 3, 3, 1}, Arrays.copyOf(kept.shapeInfoDataBuffer().asLong(), 5));
        assertArrayEquals(new float[] {1, 4}, kept.tensorAlongDimension(1, 0).toFloatVector());
    }

    /** Fills memory with 1 MB arrays, lets go of them, and then needs nearly all of it at once. */
    static final class Exhaustion {
        public static void main(String[] args) {
            Nd4j.getEnvironment();
            long free = NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceFreeMemory(0);
            List<INDArray> arrays = new ArrayList<>();
            Throwable error = assertThrows(RuntimeException.class, () -> {
                while (true) {
                    arrays.add(Nd4j.createUninitialized(INT8, MIB));
                }
            });
            System.out.println(Fixtures.rootMessage(error));
            System.out.println("1 MB arrays filled " + 100L * arrays.size() * MIB / free + "% of free memory");
            assertTrue((double) arrays.size() * MIB >= 0.95 * free);
            arrays.clear();
            INDArray large = Nd4j.createUninitialized(INT8, Math.min(free * 3 / 4, 1 << 30));
            assertEquals(30, large.get(NDArrayIndex.interval(0, 10)).assign(3).sumNumber().intValue());
        }
    }

    static final class Limits {
        public static void main(String[] args) throws InterruptedException {
            Environment environment = Nd4j.getEnvironment();
            long before = Fixtures.liveBytes();
            try (INDArray array = Nd4j.createUninitialized(FLOAT, 1000)) {
                assertEquals(before + 4 * array.length(), environment.getDeviceCouner(0));
            }
            assertEquals(before, environment.getDeviceCouner(0));

            environment.setDeviceLimit(0, before + MIB);
            assertEquals(before + MIB, environment.getDeviceLimit(0));
            Throwable error = assertThrows(RuntimeException.class, () -> Nd4j.createUninitialized(INT8, MIB + 1));
            assertTrue(Fixtures.rootMessage(error).contains("limits this device's memory"), error::toString);
            environment.setDeviceLimit(0, 0);

            INDArray array = Nd4j.ones(INT8, 2 * MIB);
            environment.setMaxPrimaryMemory(MIB);
            error = assertThrows(RuntimeException.class, () -> array.getInt(0));
            assertTrue(Fixtures.rootMessage(error).contains("limits host memory"), error::toString);
            environment.setMaxPrimaryMemory(-1);
            assertEquals(1, array.getInt(0));
        }
    }
}

package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import nd4jrs.Gpu;
import nd4jrs.support.Driver;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.jita.allocator.impl.AtomicAllocator;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/** What travels between GPUs, and by which way. The emulator runs a stream only when something waits for it. */
@Tag(TestSetup.EMULATOR)
@InChildJvms
final class PeerTrafficTest {
    private static final int DEVICES = 3;
    /** Enough for a shard on each device, and no multiple of their number. */
    private static final int LENGTH = 50_000;
    private static final long BYTES = (long) LENGTH * Float.BYTES;

    @ParameterizedTest
    @CsvSource({"1, 1, true", "0, 1, false", "1, 0, false"})
    void theHostCarriesBytesOnlyWithoutPeerAccessAndNeverWaits(String driver, String setting, String isDirect)
            throws IOException {
        onDevices().env("ND4J_RS_EMULATOR_PEER_ACCESS", driver).env("ND4J_RS_PEER_ACCESS", setting)
                .run(Traffic.class, isDirect).assertSuccess();
    }

    @Test
    void aCopyThatFailsThrowsAndTheNextWorks() throws IOException {
        onDevices().env("ND4J_RS_EMULATOR_FAIL", "cuMemcpyPeerAsync:2:1").run(Failing.class).assertSuccess();
    }

    private static Jvm onDevices() {
        return Jvm.onEmulator().env("ND4J_RS_EMULATOR_DEVICES", String.valueOf(DEVICES));
    }

    private static <T> T on(int device, Supplier<T> body) {
        Nd4j.getAffinityManager().unsafeSetDevice(device);
        return body.get();
    }

    static final class Traffic {
        private static boolean isDirect;

        public static void main(String[] args) {
            isDirect = Boolean.parseBoolean(args[0]);
            float[][] values = new float[DEVICES][LENGTH];
            float[] mean = new float[LENGTH];
            Random random = new Random(1);
            for (int i = 0; i < LENGTH; i++) {
                for (float[] row : values) {
                    row[i] = random.nextFloat();
                    mean[i] += row[i];
                }
                mean[i] /= DEVICES;
            }
            INDArray[] arrays = IntStream.range(0, DEVICES)
                    .mapToObj(device -> on(device, () -> Nd4j.createFromArray(values[device]).dup()))
                    .toArray(INDArray[]::new);

            INDArray[] copies = new INDArray[2];
            expectTraffic(BYTES, () -> copies[0] = on(1, arrays[0]::dup));
            expectTraffic(BYTES, () -> copies[1] = Nd4j.getAffinityManager().replicateToDevice(2, arrays[0]));

            long[] sent = Gpu.all().stream().mapToLong(Traffic::sentBy).toArray();
            expectTraffic(2 * (DEVICES - 1) * BYTES, () -> Nd4j.averageAndPropagate(null, List.of(arrays)));
            for (Gpu gpu : Gpu.all()) {
                assertEquals(2 * (DEVICES - 1) * BYTES / DEVICES, sentBy(gpu) - sent[gpu.getId()], 8);
            }

            // Last device first, so that its stream has to wait for the others.
            for (int device = DEVICES - 1; device >= 0; device--) {
                assertArrayEquals(mean, arrays[device].toFloatVector());
            }
            for (INDArray copy : copies) {
                assertArrayEquals(values[0], copy.toFloatVector());
            }
            aBlockIsNotReusedTooSoon();
            layoutsAndTypesMayDiffer();
            aPagedWorkspaceIsAtEitherEnd();
        }

        /** The copy's target is a block that work on the target's own stream has still to read. */
        private static void aBlockIsNotReusedTooSoon() {
            INDArray source = on(0, () -> Nd4j.rand(FLOAT, 1000).addi(5));
            INDArray earlier = on(1, () -> Nd4j.rand(FLOAT, 1000));
            INDArray largest = earlier.max();
            earlier.close();
            INDArray copy = source.dup();
            Gpu.all().get(0).synchronize();
            assertTrue(largest.getFloat(0) <= 1 && copy.minNumber().floatValue() >= 5);
        }

        private static void layoutsAndTypesMayDiffer() {
            Supplier<INDArray> counting = () -> Nd4j.createFromArray(0f, 1f, 2f, 3f, 4f, 5f).reshape(2, 3);
            INDArray wide = on(2, () -> Nd4j.zeros(FLOAT16, 6, 2));
            INDArray[] arrays = {
                on(0, () -> counting.get().castTo(FLOAT16).dup('f')),
                on(0, () -> counting.get().mul(4).castTo(FLOAT16)),
                wide.getColumn(1),
            };
            INDArray target = on(1, () -> Nd4j.create(DOUBLE, 3, 2));
            Nd4j.averageAndPropagate(target, List.of(arrays));
            float[] mean = {0, 5 / 3f, 10 / 3f, 5, 20 / 3f, 25 / 3f};
            assertArrayEquals(mean, target.ravel().toFloatVector());
            for (INDArray array : arrays) {
                assertArrayEquals(mean, array.dup('c').reshape(6).toFloatVector(), 0.004f);
            }
            assertArrayEquals(new float[6], wide.getColumn(0).toFloatVector());
        }

        private static void aPagedWorkspaceIsAtEitherEnd() {
            INDArray away = on(1, () -> Nd4j.valueArrayOf(new long[] {100}, 7f, FLOAT));
            var learning = WorkspaceConfiguration.builder().policyLearning(LearningPolicy.FIRST_LOOP).build();
            for (int round = 0; round < 2; round++) {
                MemoryWorkspace scope = on(0, () -> Nd4j.getWorkspaceManager().getAndActivateWorkspace(learning, "w"));
                try (scope) {
                    Nd4j.createUninitialized(FLOAT, 5 << 20);
                    INDArray inside = Nd4j.zeros(FLOAT, 100);
                    NativeOps natives = NativeOpsHolder.getInstance().getDeviceNativeOps();
                    natives.memcpyAsync(addressOf(inside), addressOf(away), 100 * Float.BYTES, 0, null);
                    inside.addi(1);
                    natives.memcpyAsync(addressOf(away), addressOf(inside), 100 * Float.BYTES, 0, null);
                }
            }
            assertEquals(900, away.sumNumber().floatValue());
        }

        private static Pointer addressOf(INDArray array) {
            return AtomicAllocator.getInstance().getPointer(array, null);
        }

        private static void expectTraffic(long bytes, Runnable work) {
            Gpu.all().forEach(Gpu::synchronize);
            List<Supplier<Long>> counters = List.of(Driver::hostTraffic, total(Gpu::getStagedBytes),
                    total(Gpu::getPeerBytes), total(Gpu::getWaits));
            long[] before = counters.stream().mapToLong(Supplier::get).toArray();
            work.run();
            long staged = isDirect ? 0 : bytes;
            assertArrayEquals(new long[] {staged, staged, bytes - staged, 0},
                    IntStream.range(0, before.length).mapToLong(i -> counters.get(i).get() - before[i]).toArray());
        }

        private static Supplier<Long> total(ToLongFunction<Gpu> figure) {
            return () -> Gpu.all().stream().mapToLong(figure).sum();
        }

        private static long sentBy(Gpu gpu) {
            return gpu.getPeerBytes() + gpu.getStagedBytes();
        }
    }

    static final class Failing {
        public static void main(String[] args) {
            INDArray[] arrays = IntStream.range(0, DEVICES)
                    .mapToObj(device -> on(device, () -> Nd4j.valueArrayOf(new long[] {100}, 3f * device, FLOAT)))
                    .toArray(INDArray[]::new);
            RuntimeException failure = assertThrows(RuntimeException.class, () -> Nd4j.averageAndPropagate(arrays));
            assertTrue(Fixtures.rootMessage(failure).contains("cuMemcpyPeerAsync"), failure::toString);
            assertEquals(6, arrays[2].getFloat(99));
            Nd4j.averageAndPropagate(null, List.of(arrays));
            assertEquals(3, arrays[2].getFloat(99));
        }
    }
}

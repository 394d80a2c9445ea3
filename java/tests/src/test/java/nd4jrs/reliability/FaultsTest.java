package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.bench.TrainingStep;
import nd4jrs.examples.Device;
import nd4jrs.examples.Models;
import nd4jrs.Doctor;
import nd4jrs.startup.FirstOp;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A failure is a Java exception, never a crash, a hang, a leak or a wrong number. */
final class FaultsTest {
    private static final int UNKNOWN_ERROR = 999;
    private static final int ILLEGAL_ADDRESS = 700;
    private static final int LAUNCH_TIMEOUT = 702;
    /** Each driver call of a training run, and an occurrence of it that comes after start-up. */
    private static final Map<String, Integer> CALLS = Map.ofEntries(
            Map.entry("cuCtxSetCurrent", 305), Map.entry("cuMemAlloc", 3), Map.entry("cuMemHostAlloc", 3),
            Map.entry("cuMemcpyAsync", 12), Map.entry("cuMemsetD8Async", 1), Map.entry("cuEventCreate", 2),
            Map.entry("cuEventRecord", 8), Map.entry("cuEventSynchronize", 12), Map.entry("cuModuleLoadData", 3),
            Map.entry("cuModuleGetFunction", 5), Map.entry("cuLaunchKernel", 900));

    @Test
    @Tag(TestSetup.EMULATOR)
    void eachDriverCallMayFailDuringTraining() throws IOException {
        String failures = CALLS.entrySet().stream()
                .map(call -> call.getKey() + ":" + call.getValue() + ":" + UNKNOWN_ERROR)
                .collect(Collectors.joining(","));
        Jvm.Result run = Jvm.onEmulator().env("ND4J_RS_EMULATOR_FAIL", failures).run(Retries.class).assertSuccess();
        CALLS.keySet().forEach(call -> run.assertPrinted(call + " failed with"));
    }

    /** Only without the cache does a training run free memory to the driver. */
    @Test
    @Tag(TestSetup.EMULATOR)
    void soMayAFree() throws IOException {
        String failures = "cuMemFree:3:" + UNKNOWN_ERROR + ",cuStreamSynchronize:6:" + UNKNOWN_ERROR;
        Jvm.onEmulator().env("ND4J_RS_CACHE", "0").env("ND4J_RS_EMULATOR_FAIL", failures).run(Retries.class)
                .assertSuccess();
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void afterAFatalFaultEveryCallNamesIt() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_FAIL", "cuLaunchKernel:2:" + ILLEGAL_ADDRESS).run(Fatal.class)
                .assertSuccess();
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void aTimeoutNamesTheWatchdog() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_FAIL", "cuLaunchKernel:2:" + LAUNCH_TIMEOUT).run(FirstOp.class)
                .assertPrinted("CUDA_ERROR_LAUNCH_TIMEOUT").assertPrinted("has a watchdog");
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_WATCHDOG", "1").run(Doctor.class).assertSuccess()
                .assertPrinted("GPU 0 limits a kernel's time");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "1"})
    @Tag(TestSetup.EMULATOR)
    void aFailedLaunchReachesEveryThreadThatLostWork(String launchThread) throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_FAIL", "cuLaunchKernel:2:" + UNKNOWN_ERROR)
                .env("ND4J_RS_LAUNCH_THREAD", launchThread).run(LostWork.class).assertSuccess();
    }

    @Test
    void aClosedArrayThrowsWhenUsed() {
        INDArray array = Nd4j.ones(FLOAT, 4, 4);
        INDArray row = array.getRow(1);
        array.close();
        assertThrows(RuntimeException.class, () -> array.add(1));
        assertThrows(RuntimeException.class, () -> array.mmul(array));
        assertThrows(RuntimeException.class, row::sumNumber);
        assertThrows(RuntimeException.class, () -> row.getFloat(0));
    }

    @Test
    void theJvmExitsCleanlyInTheMiddleOfWork() throws IOException {
        assertEquals(Abrupt.STATUS, new Jvm().run(Abrupt.class).status());
    }

    @Test
    void twoRunsOfAJobGiveTheSameBits() throws IOException {
        String first = new Jvm().run(Job.class).assertSuccess().output();
        new Jvm().run(Job.class).assertSuccess().assertPrinted(first.substring(first.indexOf("parameters")));
    }

    /** Trains from the same seed again and again. Each attempt either throws or gives the same score. */
    static final class Retries {
        public static void main(String[] args) throws InterruptedException {
            Set<Double> scores = new HashSet<>();
            for (int attempt = 0; attempt < 2 * CALLS.size(); attempt++) {
                System.gc();
                try {
                    scores.add(train());
                } catch (RuntimeException e) {
                    System.out.println(Fixtures.rootMessage(e));
                }
            }
            assertEquals(Set.of(train()), scores);
            Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
            assertTrue(Fixtures.liveBytes() < 1024, "memory has leaked");
        }

        private static double train() {
            MultiLayerNetwork network = Fixtures.smallNetwork();
            IntStream.range(0, 3).forEach(step -> network.fit(Fixtures.examples(8, step)));
            // These are not whole words, so the driver fills the one and copies the other.
            double zero = Stream.of(Nd4j.zeros(DataType.INT8, 501), Nd4j.createFromArray(new byte[501]))
                    .mapToDouble(zeros -> zeros.maxNumber().doubleValue()).sum();
            return network.score() + network.params().sumNumber().doubleValue() + zero;
        }
    }

    /** The first launch after start-up fails. It holds work of this thread's, and another thread causes it. */
    static final class LostWork {
        public static void main(String[] args) {
            INDArray lost = Nd4j.zeros(FLOAT, 100).addi(1);
            INDArray unrelated = Nd4j.zeros(FLOAT, 100).addi(2);
            Future<Float> other = Fixtures.start(() -> lost.mul(3).getFloat(0));
            assertLost(() -> Fixtures.resultOf(other));
            assertLost(() -> lost.getFloat(0));
            assertLost(() -> lost.add(unrelated).sumNumber());
            assertEquals(200, unrelated.sumNumber().doubleValue());
            assertEquals(500, lost.assign(5).sumNumber().doubleValue());
        }

        private static void assertLost(Runnable read) {
            String message = Fixtures.rootMessage(assertThrows(RuntimeException.class, read::run));
            assertTrue(message.contains("cuLaunchKernel failed"), message);
        }
    }

    static final class Fatal {
        public static void main(String[] args) {
            INDArray array = Nd4j.ones(FLOAT, 100);
            String first = Fixtures.rootMessage(assertThrows(RuntimeException.class, array.muli(2)::sumNumber));
            assertTrue(first.contains("ILLEGAL_ADDRESS"), first);
            List<Runnable> calls = List.of(array::sum, () -> array.getFloat(0), () -> Nd4j.create(FLOAT, 9));
            for (Runnable call : calls) {
                String later = Fixtures.rootMessage(assertThrows(RuntimeException.class, call::run));
                assertTrue(later.contains("earlier fault: " + first), later);
            }
        }
    }

    /** Exits while threads are queueing work and the deallocators are freeing it. */
    static final class Abrupt {
        static final int STATUS = 7;

        public static void main(String[] args) {
            Fixtures.inParallel(4, thread -> {
                for (int i = 0; thread > 0 || i < 200; i++) {
                    Nd4j.ones(FLOAT, 20, 20).mmul(Nd4j.ones(FLOAT, 20, 20));
                }
                System.gc();
                System.exit(STATUS);
            });
        }
    }

    static final class Job {
        public static void main(String[] args) {
            MultiLayerNetwork network = Models.lenet(FLOAT, 1e-3);
            TrainingStep step = new TrainingStep(network, Device.isEmulator() ? 2 : 256);
            IntStream.range(0, Device.isEmulator() ? 2 : 200).forEach(i -> step.run());
            System.out.println("parameters " + Arrays.hashCode(network.params().toFloatVector()));
        }
    }
}

package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import nd4jrs.Gpu;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.solvers.accumulation.encoding.threshold.FixedThresholdAlgorithm;
import org.deeplearning4j.parallelism.ParallelInference;
import org.deeplearning4j.parallelism.ParallelWrapper;
import org.deeplearning4j.parallelism.ParallelWrapper.TrainingMode;
import org.deeplearning4j.parallelism.inference.InferenceMode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.jita.conf.Configuration;
import org.nd4j.jita.conf.CudaEnvironment;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.TestDataSetIterator;
import org.nd4j.linalg.factory.Nd4j;

/** Several GPUs, of different generations. */
@Tag(TestSetup.EMULATOR)
@InChildJvms
final class DevicesTest {
    @ParameterizedTest
    @ValueSource(strings = {"0", "1"})
    void arraysWorkOnEveryDevice(String peerAccess) throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_CAPABILITY", "5.2,8.0").env("ND4J_RS_EMULATOR_PEER_ACCESS", peerAccess)
                .run(Crossing.class).assertSuccess();
    }

    @ParameterizedTest
    @CsvSource({"2, 0", "4, 1"})
    void dl4jTrainsAndPredictsInParallel(String devices, String peerAccess) throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_DEVICES", devices).env("ND4J_RS_EMULATOR_PEER_ACCESS", peerAccess)
                .run(Parallel.class, devices, peerAccess).assertSuccess();
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "1"})
    void threadsKeepToTheChosenDevices(String spreads) throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_DEVICES", "4").env("ND4J_RS_SPREAD_THREADS", spreads)
                .run(Choosing.class, spreads).assertSuccess();
    }

    static final class Choosing {
        public static void main(String[] args) {
            boolean spreads = args[0].equals("1");
            Nd4j.getBackend();
            Configuration configuration = CudaEnvironment.getInstance().getConfiguration();
            configuration.banDevice(0);
            assertEquals(1, deviceOfNewArray());
            assertEquals(spreads ? Set.of(1, 2, 3) : Set.of(1), devicesOf(3, thread -> { }));
            assertEquals(List.of(1, 2, 3), configuration.getAvailableDevices());

            configuration.useDevices(3, 2);
            assertEquals(3, deviceOfNewArray());
            assertEquals(spreads ? Set.of(2, 3) : Set.of(3), devicesOf(2, thread -> { }));
            // As the workers of ParallelWrapper do.
            assertEquals(Set.of(2, 3), devicesOf(2, Nd4j.getAffinityManager()::unsafeSetDevice));

            configuration.useDevice(2);
            assertThrows(RuntimeException.class, () -> configuration.banDevice(2));
            assertEquals(2, deviceOfNewArray());
            assertEquals(Set.of(2), devicesOf(4, Nd4j.getAffinityManager()::unsafeSetDevice));
            assertEquals(0, Gpu.all().get(0).getPeakBytes());
        }

        private static Set<Integer> devicesOf(int threads, IntConsumer start) {
            Set<Integer> devices = ConcurrentHashMap.newKeySet();
            Fixtures.inParallel(threads, thread -> {
                start.accept(thread);
                devices.add(deviceOfNewArray());
            });
            return devices;
        }

        private static int deviceOfNewArray() {
            int device = Nd4j.getAffinityManager().getDeviceForArray(Nd4j.rand(FLOAT, 10));
            assertEquals(device, Nd4j.getAffinityManager().getDeviceForCurrentThread());
            return device;
        }
    }

    static final class Crossing {
        public static void main(String[] args) {
            INDArray home = Nd4j.createFromArray(1f, 2f, 3f, 4f, 5f, 6f).reshape(2, 3).dup();
            INDArray unused = Nd4j.scalar(1f);
            Nd4j.getAffinityManager().unsafeSetDevice(1);
            assertEquals(0, Nd4j.getAffinityManager().getDeviceForArray(unused));
            INDArray sum = home.add(Nd4j.ones(FLOAT, 2, 3));
            assertEquals(1, Nd4j.getAffinityManager().getDeviceForArray(sum));
            assertArrayEquals(new float[] {2, 3, 4, 5, 6, 7}, sum.ravel().toFloatVector());

            home.getColumn(1).muli(10);
            home.putScalar(0, 0, 7).addi(sum);
            assertEquals(0, Nd4j.getAffinityManager().getDeviceForArray(home));
            assertArrayEquals(new float[] {9, 23, 7, 9, 56, 13}, home.ravel().toFloatVector());
            assertArrayEquals(new float[] {9, 56, 13}, Nd4j.pullRows(home, 1, 1).toFloatVector());

            // Each thread writes its own column, with operands from both devices.
            INDArray counts = Nd4j.zeros(FLOAT, 3, 4);
            Fixtures.inParallel(4, thread -> {
                Nd4j.getAffinityManager().unsafeSetDevice(thread % 2);
                IntStream.range(0, 50).forEach(i -> counts.getColumn(thread).addi(home.getRow(0)));
            });
            assertEquals(Nd4j.createFromArray(450f, 1150f, 350f).reshape(3, 1).repeat(1, 4), counts);
            crossInEveryType();
        }

        private static void crossInEveryType() {
            for (DataType type : EnumSet.range(DataType.DOUBLE, DataType.UINT64)) {
                if (type == DataType.COMPRESSED) {
                    continue;
                }
                boolean isText = type == DataType.UTF8;
                Nd4j.getAffinityManager().unsafeSetDevice(0);
                INDArray source = isText ? Nd4j.create("one", "none") : Nd4j.create(type, 2).putScalar(0, 1);
                INDArray back = isText ? Nd4j.create("first", "second") : Nd4j.create(type, 2);
                Nd4j.getAffinityManager().unsafeSetDevice(1);
                INDArray there = isText ? Nd4j.create("first", "second").assign(source) : source.unsafeDuplication();
                back.assign(Nd4j.getAffinityManager().replicateToDevice(0, there));
                for (INDArray copy : List.of(there, back)) {
                    assertEquals(isText ? List.of("one", "none") : List.of(1, 0), isText
                            ? List.of(copy.getString(0), copy.getString(1))
                            : List.of(copy.getInt(0), copy.getInt(1)), type.name());
                }
            }
        }
    }

    static final class Parallel {
        public static void main(String[] args) throws Exception {
            int devices = Integer.parseInt(args[0]);
            assertEquals(devices, Nd4j.getAffinityManager().getNumberOfDevices());
            DataSet examples = Fixtures.examples(256, 1);
            for (var mode : List.of(TrainingMode.AVERAGING, TrainingMode.SHARED_GRADIENTS)) {
                MultiLayerNetwork network = Fixtures.smallNetwork();
                double before = network.score(examples);
                ParallelWrapper wrapper = new ParallelWrapper.Builder<>(network).workers(devices).trainingMode(mode)
                        .averagingFrequency(2).prefetchBuffer(4).temporaryMemory(1L << 20)
                        .thresholdAlgorithm(new FixedThresholdAlgorithm(0.01)).build();
                // One call, because a second can deadlock in DL4J's own code.
                wrapper.fit(new TestDataSetIterator(Fixtures.examples(1536, 2), 16));
                wrapper.shutdown();
                double after = network.score(examples);
                assertTrue(after < 0.8 * before, mode + " took the loss from " + before + " to " + after);
            }
            for (Gpu gpu : Gpu.all()) {
                assertEquals(args[1].equals("1") ? List.of(true, false) : List.of(false, true),
                        List.of(gpu.getPeerBytes() > 0, gpu.getStagedBytes() > 0));
            }

            MultiLayerNetwork network = Fixtures.smallNetwork();
            INDArray expected = network.output(examples.getFeatures());
            for (InferenceMode mode : InferenceMode.values()) {
                ParallelInference inference =
                        new ParallelInference.Builder(network).inferenceMode(mode).workers(devices).build();
                Fixtures.inParallel(8, row -> assertEquals(expected.getRow(row, true),
                        inference.output(examples.getFeatures().getRow(row, true))));
                inference.shutdown();
            }
            System.exit(0);
        }
    }
}

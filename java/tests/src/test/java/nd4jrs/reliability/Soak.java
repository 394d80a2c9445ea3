package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import java.util.Random;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import nd4jrs.examples.Device;
import org.bytedeco.javacpp.Pointer;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.BooleanIndexing;
import org.nd4j.linalg.indexing.conditions.Conditions;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Long runs that must leave memory flat. The argument is the percentage of their full length to run. */
public final class Soak {
    private static final double MIB = 1 << 20;
    /** The JVM's own code and heap grow for a long time, so only a long run's resident size says anything. */
    private static final int JUDGE_RESIDENT_SIZE_FROM = 100;

    private final int percent;

    private Soak(int percent) {
        this.percent = percent;
    }

    /** Prints what each run has added, and fails if that is more than noise. */
    public static void main(String[] args) throws InterruptedException {
        Soak soak = new Soak(Integer.parseInt(args[0]));
        INDArray shared = Nd4j.ones(FLOAT, 1000);
        IntConsumer read = index -> assertEquals(1000 * index, shared.mul(index).sumNumber().intValue());
        soak.run("rounds of 400 readers", 5, round -> Fixtures.inParallel(Math.min(400, 20 * soak.percent), read));
        soak.run("short-lived threads", 1000, round -> Fixtures.inParallel(1, read));

        MultiLayerNetwork recurrent = recurrentNetwork();
        Random lengths = new Random(1);
        soak.run("inferences at random lengths", 10_000,
                round -> recurrent.output(Nd4j.ones(FLOAT, 2, 4, 1 + lengths.nextInt(20))).getFloat(0));
        soak.run("changing constants", 100_000,
                round -> BooleanIndexing.replaceWhere(shared, 1, Conditions.greaterThan(2 + round)));

        MultiLayerNetwork network = Fixtures.smallNetwork();
        DataSet batch = Fixtures.examples(8, 1);
        soak.run("training steps", 100_000, round -> network.fit(batch));
        soak.dropArrays();
    }

    private void run(String what, int fullCount, IntConsumer round) throws InterruptedException {
        int count = Math.max(2, (int) ((long) fullCount * percent / 100));
        int warmUp = Math.max(1, count / 5);
        IntStream.range(0, warmUp).forEach(round);
        long live = Fixtures.liveBytes();
        long resident = Pointer.physicalBytes();
        IntStream.range(warmUp, count).forEach(round);
        double liveGrowth = (Fixtures.liveBytes() - live) / MIB;
        double residentGrowth = (Pointer.physicalBytes() - resident) / MIB;
        System.out.printf("%d %s: device %+.3f MB (%.0f held), resident %+.0f MB%n",
                count, what, liveGrowth, Device.heldBytes() / MIB, residentGrowth);
        assertTrue(liveGrowth < 0.001, what);
        assertTrue(percent < JUDGE_RESIDENT_SIZE_FROM || residentGrowth < 64, what);
    }

    /** Drops several cards' worth of arrays, which only the garbage collector can free. */
    private void dropArrays() {
        long capacity = NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceFreeMemory(0);
        int arrays = 500;
        for (int card = 1; card <= 4; card++) {
            long start = System.nanoTime();
            for (int i = 0; i < arrays; i++) {
                Nd4j.createUninitialized(INT8, capacity / arrays);
            }
            System.out.printf("dropped a card's worth of arrays in %d ms, holding %d%% of it%n",
                    (System.nanoTime() - start) / 1_000_000, 100 * Device.heldBytes() / capacity);
        }
        assertTrue(Device.heldBytes() < 0.75 * capacity);
    }

    private static MultiLayerNetwork recurrentNetwork() {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(new LSTM.Builder().nIn(4).nOut(8).activation(Activation.TANH).build())
                .layer(new RnnOutputLayer.Builder().nIn(8).nOut(3).activation(Activation.SOFTMAX).build())
                .build());
        network.init();
        return network;
    }
}

package nd4jrs.reliability;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import nd4jrs.examples.ToyData;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** What the reliability tests share. */
final class Fixtures {
    static final int FEATURES = 12;
    static final int CLASSES = 3;

    private Fixtures() {}

    static MultiLayerNetwork smallNetwork() {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(1).updater(new Adam(0.02)).list()
                .layer(new DenseLayer.Builder().nIn(FEATURES).nOut(16).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder().nIn(16).nOut(CLASSES).activation(Activation.SOFTMAX).build())
                .build());
        network.init();
        return network;
    }

    static DataSet examples(int count, long seed) {
        return ToyData.largestFeature(count, FEATURES, CLASSES, seed);
    }

    /** Runs the body on that many new threads at once, and passes on the first failure. */
    static void inParallel(int threads, IntConsumer body) {
        CyclicBarrier start = new CyclicBarrier(threads);
        List<Future<Object>> results = IntStream.range(0, threads).mapToObj(index -> start(() -> {
            start.await();
            body.accept(index);
            return null;
        })).collect(Collectors.toList());
        results.forEach(Fixtures::resultOf);
    }

    static <T> Future<T> start(Callable<T> body) {
        FutureTask<T> task = new FutureTask<>(body);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return task;
    }

    static <T> T resultOf(Future<T> future) {
        try {
            return future.get();
        } catch (InterruptedException | ExecutionException e) {
            throw new IllegalStateException(e);
        }
    }

    static String rootMessage(Throwable error) {
        return error.getCause() == null ? String.valueOf(error.getMessage()) : rootMessage(error.getCause());
    }

    /** The bytes in live arrays on device 0, once the garbage has been collected. */
    static long liveBytes() throws InterruptedException {
        long bytes = -1;
        for (long before = -2; bytes != before; bytes = Nd4j.getEnvironment().getDeviceCouner(0)) {
            before = bytes;
            System.gc();
            Thread.sleep(100);
        }
        return bytes;
    }
}

package nd4jrs.examples;

import static nd4jrs.examples.Models.CLASSES;
import static nd4jrs.examples.Models.SIDE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import nd4jrs.Precision;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** Trains three networks on MNIST in float32 and in bf16, from the same seeds, and prints their test accuracies. */
public final class PrecisionStudy {
    private static final int SEEDS = Integer.getInteger("seeds", 5);
    private static final int STEPS = Integer.getInteger("steps", 200);
    private static final int BATCH = 128;
    /** The transformer's. Its products are then large enough to be rounded to BF16. */
    private static final int WIDTH = 256;
    private static final double LEARNING_RATE = 1e-3;
    /** A token is a row of pixels, and its number as a one-hot vector. */
    private static final int TOKEN = 2 * SIDE;

    /** A network with fresh weights. It trains on a batch at a learning rate, and scores the classes of images. */
    private static final class Learner {
        final BiConsumer<DataSet, Double> step;
        final UnaryOperator<INDArray> scores;

        Learner(BiConsumer<DataSet, Double> step, UnaryOperator<INDArray> scores) {
            this.step = step;
            this.scores = scores;
        }
    }

    private PrecisionStudy() {}

    /** Takes a folder of IDX files, or the sample's CSV file. Further arguments choose among the networks. */
    public static void main(String[] args) throws IOException {
        Mnist digits = Mnist.read(Path.of(args[0]));
        Map<String, LongFunction<Learner>> networks = Map.of("LeNet", PrecisionStudy::lenet,
                "ResNet", PrecisionStudy::resNet, "Transformer", PrecisionStudy::transformer);
        System.out.println("device: " + Device.name());
        for (String name : args.length > 1 ? Arrays.copyOfRange(args, 1, args.length)
                : networks.keySet().stream().sorted().toArray(String[]::new)) {
            for (Precision precision : List.of(Precision.FLOAT32, Precision.BF16)) {
                Precision.Scope scope = precision.enter();
                try (scope) {
                    report(name + " in " + Precision.current(), LongStream.rangeClosed(1, SEEDS)
                            .mapToDouble(seed -> accuracy(networks.get(name).apply(seed), digits, seed)).toArray());
                }
            }
        }
    }

    private static void report(String title, double[] accuracies) {
        double mean = Arrays.stream(accuracies).average().orElse(Double.NaN);
        double squares = Arrays.stream(accuracies).map(accuracy -> Math.pow(accuracy - mean, 2)).sum();
        System.out.printf(Locale.ROOT, "%s: mean %.4f, standard deviation %.4f, of %s%n",
                title, mean, Math.sqrt(squares / (accuracies.length - 1)), Arrays.toString(accuracies));
    }

    private static double accuracy(Learner learner, Mnist digits, long seed) {
        List<Digit> train = new ArrayList<>(digits.train);
        Random random = new Random(seed);
        for (int step = 0; step < STEPS; step++) {
            int first = step % (train.size() / BATCH) * BATCH;
            if (first == 0) {
                Collections.shuffle(train, random);
            }
            // The rate rises for a tenth of the run, and falls to zero over its second half.
            double rate = Math.min(1, Math.min(10.0 * (step + 1), 2.0 * (STEPS - step)) / STEPS);
            learner.step.accept(Digit.batch(train.subList(first, first + BATCH)), LEARNING_RATE * rate);
        }
        long right = 0;
        for (int first = 0; first < digits.test.size(); first += BATCH) {
            List<Digit> batch = digits.test.subList(first, Math.min(first + BATCH, digits.test.size()));
            int[] guesses = learner.scores.apply(Digit.batch(batch).getFeatures()).argMax(1).toIntVector();
            right += IntStream.range(0, guesses.length).filter(i -> guesses[i] == batch.get(i).label).count();
        }
        return (double) right / digits.test.size();
    }

    private static Learner lenet(long seed) {
        MultiLayerConfiguration configuration = Models.lenet(FLOAT, LEARNING_RATE).getLayerWiseConfigurations();
        configuration.getConfs().forEach(layer -> layer.setSeed(seed));
        MultiLayerNetwork network = new MultiLayerNetwork(configuration);
        network.init();
        return new Learner((batch, rate) -> {
            network.setLearningRate(rate);
            network.fit(batch);
        }, network::output);
    }

    private static Learner resNet(long seed) {
        ComputationGraphConfiguration configuration =
                new ResNet(new int[] {1, 1}, 32, SIDE, CLASSES).build().getConfiguration();
        configuration.getDefaultConfiguration().setSeed(seed);
        ComputationGraph network = new ComputationGraph(configuration);
        network.init();
        UnaryOperator<INDArray> grey = pixels -> Nd4j.tile(pixels.reshape(-1, 1, SIDE, SIDE), 1, ResNet.CHANNELS, 1, 1);
        return new Learner((batch, rate) -> {
            network.setLearningRate(rate);
            network.fit(new DataSet(grey.apply(batch.getFeatures()), batch.getLabels()));
        }, pixels -> network.outputSingle(grey.apply(pixels)));
    }

    /** Every token is to name the digit, and their votes are added. */
    private static Learner transformer(long seed) {
        SameDiff graph = new Transformer(FLOAT, WIDTH, 4, SIDE).seeded(seed).build(2, TOKEN);
        return new Learner((batch, rate) -> {
            ((Adam) graph.getTrainingConfig().getUpdater()).setLearningRate(rate);
            INDArray labels = Nd4j.zeros(FLOAT, BATCH, SIDE, TOKEN);
            labels.get(all(), all(), interval(0, CLASSES))
                    .assign(Nd4j.tile(batch.getLabels().reshape(BATCH, 1, CLASSES), 1, SIDE, 1));
            graph.fit(new DataSet(tokens(batch.getFeatures()), labels.reshape(-1, TOKEN)));
        }, pixels -> graph.outputSingle(Map.of(Transformer.INPUT, tokens(pixels)), Transformer.LOGITS)
                .reshape(-1, SIDE, TOKEN).sum(1));
    }

    private static INDArray tokens(INDArray pixels) {
        INDArray numbers = Nd4j.tile(Nd4j.eye(SIDE).castTo(FLOAT), pixels.rows(), 1);
        return Nd4j.concat(1, pixels.reshape(-1, SIDE), numbers);
    }
}

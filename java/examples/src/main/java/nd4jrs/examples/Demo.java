package nd4jrs.examples;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.DataSet;

/** Trains LeNet on MNIST and prints its accuracy on digits that it has not seen. */
public final class Demo {
    private static final int BATCH = 64;
    private static final double LEARNING_RATE = 3e-3;
    /** Training lasts one pass over the digits, or this many steps if that is more. */
    private static final int LEAST_STEPS = 80;
    private static final int REPORTS = 10;

    private Demo() {}

    /** Takes a folder of IDX files, or the sample's CSV file. */
    public static void main(String[] args) {
        if (args.length != 1) {
            System.err.println("usage: Demo FOLDER_OF_IDX_FILES | mnist_5k.csv.gz");
            System.exit(2);
        }
        try {
            run(Mnist.read(Path.of(args[0])));
        } catch (IOException e) {
            System.err.println("cannot read the digits: " + e.getMessage());
            System.exit(1);
        }
    }

    private static void run(Mnist digits) {
        String note = Device.isEmulator() ? " (not a GPU: the kernels run on the CPU, far more slowly)" : "";
        System.out.println("device: " + Device.name() + note);
        System.out.println("training LeNet on " + digits.train.size() + " digits, testing on " + digits.test.size());
        MultiLayerNetwork network = Models.lenet(DataType.FLOAT, LEARNING_RATE);
        train(network, digits.train);
        System.out.printf(Locale.ROOT, "accuracy %.3f%n", accuracy(network, digits.test));
    }

    private static void train(MultiLayerNetwork network, List<Digit> digits) {
        int batch = Math.min(BATCH, digits.size());
        int stepsPerPass = digits.size() / batch;
        int steps = Math.max(LEAST_STEPS, stepsPerPass);
        Random random = new Random(1);
        long start = System.nanoTime();
        for (int step = 1; step <= steps; step++) {
            int first = (step - 1) % stepsPerPass * batch;
            if (first == 0) {
                Collections.shuffle(digits, random);
            }
            // A rate that falls to zero lets so short a run settle.
            network.setLearningRate(LEARNING_RATE * Math.min(1, 2.0 * (steps - step + 1) / steps));
            network.fit(Digit.batch(digits.subList(first, first + batch)));
            if (step == 1 || step % (steps / REPORTS) == 0) {
                System.out.printf(Locale.ROOT, "step %d/%d  loss %.3f  %.1f s%n",
                        step, steps, network.score(), (System.nanoTime() - start) / 1e9);
            }
        }
    }

    private static double accuracy(MultiLayerNetwork network, List<Digit> digits) {
        Evaluation evaluation = new Evaluation(Models.CLASSES);
        for (int first = 0; first < digits.size(); first += BATCH) {
            DataSet batch = Digit.batch(digits.subList(first, Math.min(first + BATCH, digits.size())));
            evaluation.eval(batch.getLabels(), network.output(batch.getFeatures()));
        }
        return evaluation.accuracy();
    }
}

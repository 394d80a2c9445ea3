package nd4jrs.spark;

import static nd4jrs.spark.SparkTraining.BATCH;
import static nd4jrs.spark.SparkTraining.CLASSES;
import static nd4jrs.spark.SparkTraining.FEATURES;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.spark.impl.multilayer.SparkDl4jMultiLayer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;

/** Checks the example, and the arithmetic of parameter averaging, on a Spark master with two workers. */
final class SparkTest {
    private static final int WORKERS = 2;
    private static final int STEPS = 3;
    private static final double RATE = 0.5;

    private SparkTest() {}

    public static void main(String[] args) {
        try (JavaSparkContext spark = SparkTraining.connect()) {
            tasksRunOnThisBackend(spark);
            averagedStepsEqualStepsOnAllTheData(spark);
            double accuracy = SparkTraining.trainAndEvaluate(spark);
            assertTrue(accuracy > 0.9, "accuracy " + accuracy);
            System.out.println("passed, with accuracy " + accuracy);
        }
    }

    private static void tasksRunOnThisBackend(JavaSparkContext spark) {
        assertEquals(List.of("nd4jrs.RustCudaBackend"),
                spark.parallelize(List.of(0)).map(task -> Nd4j.getBackend().getClass().getName()).collect());
    }

    private static void averagedStepsEqualStepsOnAllTheData(JavaSparkContext spark) {
        MultiLayerConfiguration layer = new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(RATE)).list()
                .layer(new OutputLayer.Builder().nIn(FEATURES).nOut(CLASSES).hasBias(false)
                        .activation(Activation.SOFTMAX).build())
                .build();
        SparkDl4jMultiLayer network = new SparkDl4jMultiLayer(spark, layer, SparkTraining.averagingEvery(1));
        double[][] expected = network.getNetwork().getParam("0_W").toDoubleMatrix();
        for (int step = 0; step < STEPS; step++) {
            network.fit(SparkTraining.batches(spark, 0, WORKERS));
            expected = descend(expected);
        }
        double[][] actual = network.getNetwork().getParam("0_W").toDoubleMatrix();
        for (int feature = 0; feature < FEATURES; feature++) {
            assertArrayEquals(expected[feature], actual[feature], 1e-5);
        }
    }

    /** One step of softmax regression on every worker's batch, in plain Java. */
    private static double[][] descend(double[][] weights) {
        double[][] next = Arrays.stream(weights).map(double[]::clone).toArray(double[][]::new);
        for (int seed = 0; seed < WORKERS; seed++) {
            DataSet batch = SparkTraining.batch(seed);
            double[][] features = batch.getFeatures().toDoubleMatrix();
            double[][] labels = batch.getLabels().toDoubleMatrix();
            for (int row = 0; row < BATCH; row++) {
                double[] predicted = predict(weights, features[row]);
                for (int i = 0; i < FEATURES; i++) {
                    for (int j = 0; j < CLASSES; j++) {
                        next[i][j] -= RATE * features[row][i] * (predicted[j] - labels[row][j]) / (WORKERS * BATCH);
                    }
                }
            }
        }
        return next;
    }

    private static double[] predict(double[][] weights, double[] features) {
        double[] logits = new double[CLASSES];
        for (int i = 0; i < FEATURES; i++) {
            for (int j = 0; j < CLASSES; j++) {
                logits[j] += features[i] * weights[i][j];
            }
        }
        double total = Arrays.stream(logits).map(Math::exp).sum();
        return Arrays.stream(logits).map(logit -> Math.exp(logit) / total).toArray();
    }
}

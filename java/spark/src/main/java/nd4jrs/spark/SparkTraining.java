package nd4jrs.spark;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import nd4jrs.examples.ToyData;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.spark.api.RDDTrainingApproach;
import org.deeplearning4j.spark.impl.multilayer.SparkDl4jMultiLayer;
import org.deeplearning4j.spark.impl.paramavg.ParameterAveragingTrainingMaster;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.learning.config.Adam;

/** Trains a small classifier on Spark by parameter averaging. Nothing in it is special to this backend. */
public final class SparkTraining {
    static final int FEATURES = 8;
    static final int CLASSES = 3;
    static final int BATCH = 32;
    private static final int EPOCHS = 3;
    private static final int STEPS_BETWEEN_AVERAGES = 8;

    private SparkTraining() {}

    /** Takes its master and other settings from spark-submit, or from system properties. */
    public static void main(String[] args) {
        try (JavaSparkContext spark = connect()) {
            System.out.printf(Locale.ROOT, "accuracy %.3f%n", trainAndEvaluate(spark));
        }
    }

    static JavaSparkContext connect() {
        return new JavaSparkContext(new SparkConf().setAppName("nd4j-cuda-rs example"));
    }

    static double trainAndEvaluate(JavaSparkContext spark) {
        MultiLayerConfiguration layers = new NeuralNetConfiguration.Builder().seed(1).updater(new Adam(0.03)).list()
                .layer(new DenseLayer.Builder().nIn(FEATURES).nOut(16).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder().nIn(16).nOut(CLASSES).activation(Activation.SOFTMAX).build())
                .build();
        SparkDl4jMultiLayer network = new SparkDl4jMultiLayer(spark, layers, averagingEvery(STEPS_BETWEEN_AVERAGES));
        JavaRDD<DataSet> training = batches(spark, 0, 32);
        for (int epoch = 1; epoch <= EPOCHS; epoch++) {
            network.fit(training);
            System.out.printf(Locale.ROOT, "epoch %d  loss %.3f%n", epoch, network.getScore());
        }
        return network.evaluate(batches(spark, 1000, 16)).accuracy();
    }

    static ParameterAveragingTrainingMaster averagingEvery(int steps) {
        return new ParameterAveragingTrainingMaster.Builder(BATCH).batchSizePerWorker(BATCH).averagingFrequency(steps)
                .rddTrainingApproach(RDDTrainingApproach.Direct).rngSeed(1).build();
    }

    /** The executors make the batches, from these seeds. */
    static JavaRDD<DataSet> batches(JavaSparkContext spark, int firstSeed, int count) {
        List<Integer> seeds = IntStream.range(firstSeed, firstSeed + count).boxed().collect(Collectors.toList());
        return spark.parallelize(seeds).map(SparkTraining::batch);
    }

    /** Random points. The class of each is the largest of its first features. */
    static DataSet batch(int seed) {
        return ToyData.largestFeature(BATCH, FEATURES, CLASSES, seed);
    }
}

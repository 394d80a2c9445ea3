package nd4jrs.cases;

import static nd4jrs.harness.Input.uniform;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;
import static org.nd4j.linalg.indexing.NDArrayIndex.point;

import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import nd4jrs.examples.Transformer;
import nd4jrs.harness.CallCase;
import nd4jrs.harness.Cases;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions;

/** Sequence models on both backends. */
final class SequenceTrainingCases extends Cases {
    private static final String DISABLE_HELPERS = "org.eclipse.deeplearning4j.helpers.disable";
    private static final int BATCH = 3;
    private static final int SYMBOLS = 5;
    private static final int TIME = 7;

    @Override
    protected void define() {
        for (boolean helped : new boolean[] {true, false}) {
            lstm("masked, truncated", helped, in -> training(truncated(in, 3, 3), in[0], true))
                    .tolerance(DOUBLE, 1e-9).covers(helped ? new String[] {"rs_lstm", "rs_lstm_bp"} : new String[0]);
        }
        lstm("shorter way back", true, in -> training(truncated(in, 4, 2), in[0], false)).types(DOUBLE);
        lstm("masked", true, in -> training(network(in, plain(), plain()), in[0], true)).types(DOUBLE);
        lstm("scores in HALF", true, in -> Arrays.copyOf(training(truncated(in, 3, 3), in[0], true), 1)).types(FLOAT16);
        lstm("bidirectional, with other activations", true, in -> training(network(in,
                new Bidirectional(layer(Activation.HARDSIGMOID, Activation.SOFTSIGN).build()),
                layer(Activation.SIGMOID, Activation.RELU).build()), in[0], true)).types(DOUBLE);
        lstm("one layer declined", true, in -> training(network(in,
                layer(Activation.SIGMOID, Activation.SWISH).build(), plain()), in[0], false)).types(DOUBLE);
        lstm("features last", true, SequenceTrainingCases::featuresLast).types(DOUBLE);
        lstm("rnnTimeStep", true, SequenceTrainingCases::timeSteps).types(FLOAT, DOUBLE, FLOAT16);
        lstm("rnnTimeStep of one example", true, SequenceTrainingCases::singleSteps).types(FLOAT, DOUBLE);

        transformer(3).types(FLOAT);
        transformer(20).types(DOUBLE).tolerance(DOUBLE, 1e-9);
    }

    private CallCase lstm(String name, boolean helped, UnaryOperator<INDArray[]> body) {
        return calls("LSTM, " + name + (helped ? "" : ", no helpers"), in -> {
            // DL4J reads this whenever it builds a layer.
            String before = System.setProperty(DISABLE_HELPERS, String.valueOf(!helped));
            try {
                return body.apply(in);
            } finally {
                System.getProperties().compute(DISABLE_HELPERS, (key, value) -> before);
            }
        }).in(uniform(-1, 1, BATCH, SYMBOLS, TIME)).plain();
    }

    private static LSTM.Builder layer(Activation gates, Activation activation) {
        return new LSTM.Builder().nOut(4).gateActivationFunction(gates).activation(activation);
    }

    private static LSTM plain() {
        return layer(Activation.SIGMOID, Activation.TANH).build();
    }

    private static MultiLayerNetwork truncated(INDArray[] in, int forward, int backward) {
        MultiLayerNetwork network = network(in, plain(), plain());
        network.getLayerWiseConfigurations().setBackpropType(BackpropType.TruncatedBPTT);
        network.getLayerWiseConfigurations().setTbpttFwdLength(forward);
        network.getLayerWiseConfigurations().setTbpttBackLength(backward);
        return network;
    }

    private static MultiLayerNetwork network(INDArray[] in, Layer first, Layer second) {
        return network(in[0].dataType(), RNNFormat.NCW, first, second);
    }

    /** With plain SGD, each step's change of the weights shows its gradient. */
    private static MultiLayerNetwork network(DataType type, RNNFormat format, Layer first, Layer second) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .dataType(type).updater(new Sgd(0.1)).list().layer(first).layer(second)
                .layer(new RnnOutputLayer.Builder(LossFunctions.LossFunction.MCXENT)
                        .nOut(SYMBOLS).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.recurrent(SYMBOLS, TIME, format)).build());
        network.init();
        double[] weights = new Random(1).doubles(network.numParams(), -0.7, 0.7).toArray();
        network.setParams(Nd4j.createFromArray(weights).castTo(type).reshape(network.params().shape()));
        return network;
    }

    /** One-hot, with a row for each step. */
    private static INDArray labels(DataType type) {
        double[][] labels = new double[BATCH * TIME][SYMBOLS];
        Random random = new Random(2);
        Stream.of(labels).forEach(label -> label[random.nextInt(SYMBOLS)] = 1);
        return Nd4j.createFromArray(labels).castTo(type);
    }

    private static INDArray[] training(MultiLayerNetwork network, INDArray x, boolean isMasked) {
        // Padding at the end, padding at the start, and a hole.
        double[][] steps = {{1, 1, 1, 1, 1, 0, 0}, {0, 0, 1, 1, 1, 1, 1}, {1, 1, 1, 0, 1, 1, 1}};
        INDArray mask = isMasked ? Nd4j.createFromArray(steps).castTo(x.dataType()) : null;
        INDArray labels = labels(x.dataType()).reshape(BATCH, TIME, SYMBOLS).permute(0, 2, 1).dup('c');
        return training(network, new DataSet(x.dup(), labels, mask, mask));
    }

    /** The scores of three steps, the last gradients, and the weights. */
    private static INDArray[] training(MultiLayerNetwork network, DataSet data) {
        double[] scores = new double[3];
        for (int step = 0; step < scores.length; step++) {
            network.fit(data);
            scores[step] = network.score();
        }
        INDArray weights = network.params().dup();
        INDArray gradients = network.getGradientsViewArray().dup();
        return new INDArray[] {Nd4j.createFromArray(scores).castTo(weights.dataType()), gradients, weights};
    }

    private static INDArray[] featuresLast(INDArray[] in) {
        DataType type = in[0].dataType();
        DataSet data = new DataSet(in[0].permute(0, 2, 1).dup('c'), labels(type).reshape(BATCH, TIME, SYMBOLS));
        return training(network(type, RNNFormat.NWC, plain(), plain()), data);
    }

    private static INDArray[] timeSteps(INDArray[] in) {
        MultiLayerNetwork network = network(in, plain(), plain());
        return new INDArray[] {
            network.rnnTimeStep(in[0].get(all(), all(), interval(0, 3)).dup()),
            network.rnnTimeStep(in[0].get(all(), all(), point(3)).dup()),
            network.rnnTimeStep(in[0].get(all(), all(), interval(4, TIME)).dup())};
    }

    /** The outputs, and the cell state that the second step left, which later ones must not change. */
    private static INDArray[] singleSteps(INDArray[] in) {
        MultiLayerNetwork network = network(in, plain(), plain());
        INDArray[] results = new INDArray[TIME + 1];
        for (int time = 0; time < TIME; time++) {
            results[time] = network.rnnTimeStep(in[0].get(interval(0, 1), all(), point(time)).dup());
            if (time == 1) {
                results[TIME] = network.rnnGetPreviousState(0).get("prevMem");
            }
        }
        return results;
    }

    /** The loss at each step, and the predictions after the last. */
    private CallCase transformer(int steps) {
        return calls("SameDiff transformer, " + steps + " steps", in -> {
            DataType type = in[0].dataType();
            SameDiff graph = new Transformer(type, 8, 2, TIME).build(1, SYMBOLS);
            DataSet data = new DataSet(in[0].dup(), labels(type));
            double[] losses = new double[steps];
            Arrays.setAll(losses, step -> Transformer.fit(graph, Stream.of(data)));
            INDArray logits = graph.outputSingle(Map.of(Transformer.INPUT, data.getFeatures()), Transformer.LOGITS);
            return new INDArray[] {Nd4j.createFromArray(losses).castTo(type), logits};
        }).in(uniform(-1, 1, BATCH * TIME, SYMBOLS)).plain();
    }
}

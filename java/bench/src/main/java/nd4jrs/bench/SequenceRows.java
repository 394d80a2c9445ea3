package nd4jrs.bench;

import static java.util.Map.entry;
import static nd4jrs.bench.SequenceStep.SYMBOLS;

import java.util.Map;
import java.util.function.Supplier;
import nd4jrs.examples.SequenceModels;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.Convolution1DLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** DL4J's networks on sequences. {@code bench/torch_sequences.py} has the twins. */
final class SequenceRows {
    private static final int UNITS = Size.of(256, 8);
    private static final int BATCH = Size.of(32, 2);
    private static final int TIME = Size.of(50, 3);

    static final Map<String, Supplier<Runnable>> ROWS = Map.ofEntries(
            entry("lstm", () -> SequenceStep.lstm(UNITS, BATCH, TIME)),
            entry("rnn_time_step", SequenceRows::timeSteps),
            entry("simple_rnn", () -> recurrent(() -> new SimpleRnn.Builder().nOut(UNITS).build())),
            entry("graves_lstm", () -> recurrent(SequenceRows::gravesLstm)),
            entry("text_cnn", SequenceRows::textCnn));

    private SequenceRows() {}

    @SuppressWarnings("deprecation") // Many programs still use it.
    private static Layer gravesLstm() {
        return new org.deeplearning4j.nn.conf.layers.GravesLSTM.Builder().nOut(UNITS).build();
    }

    private static Runnable recurrent(Supplier<Layer> layer) {
        return SequenceStep.recurrent(SequenceModels.recurrent(DataType.FLOAT, SYMBOLS, layer), BATCH, TIME);
    }

    /** As in sampling text: each step's input comes from the host, and its output goes there. */
    private static Runnable timeSteps() {
        MultiLayerNetwork network = SequenceModels.lstm(DataType.FLOAT, SYMBOLS, UNITS);
        HostArray symbol = HostArray.uniform(1, SYMBOLS);
        return () -> {
            for (int call = 0; call < Size.of(200, 3); call++) {
                Steps.read(network.rnnTimeStep(symbol.upload()));
            }
        };
    }

    private static Runnable textCnn() {
        int words = Size.of(20_000, 50);
        int tokens = Size.of(400, 12);
        int batch = 2 * BATCH;
        int embedding = UNITS / 2;
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(1)
                .weightInit(WeightInit.XAVIER)
                .activation(Activation.RELU)
                .updater(new Adam(1e-3))
                .list()
                .layer(new EmbeddingSequenceLayer.Builder().nIn(words).nOut(embedding).inputLength(tokens)
                        .activation(Activation.IDENTITY).build())
                .layer(new Convolution1DLayer.Builder(5).nIn(embedding).nOut(UNITS).build())
                .layer(new Convolution1DLayer.Builder(5).nIn(UNITS).nOut(UNITS).build())
                .layer(new GlobalPoolingLayer.Builder(PoolingType.MAX).build())
                .layer(new OutputLayer.Builder(LossFunction.MCXENT).nIn(UNITS).nOut(2)
                        .activation(Activation.SOFTMAX).build())
                .build());
        network.init();
        return Steps.training(network, HostArray.indices(words, batch, tokens), HostArray.oneHot(batch, 2));
    }
}

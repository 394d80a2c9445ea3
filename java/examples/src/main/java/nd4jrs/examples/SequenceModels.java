package nd4jrs.examples;

import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions;

/** The sequence models of the benchmarks and the tests. Each predicts a symbol at every step, and trains with Adam. */
public final class SequenceModels {
    private SequenceModels() {}

    /** Two LSTM layers and a softmax. Sequences are {@code [batch, symbols, time]}. */
    public static MultiLayerNetwork lstm(DataType type, int symbols, int units) {
        return recurrent(type, symbols, () -> new LSTM.Builder().nOut(units).build());
    }

    /** Two recurrent layers of any kind, and a softmax. */
    public static MultiLayerNetwork recurrent(DataType type, int symbols, Supplier<Layer> layer) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(1)
                .dataType(type)
                .weightInit(WeightInit.XAVIER)
                .activation(Activation.TANH)
                .updater(new Adam(1e-3))
                .list()
                .layer(layer.get())
                .layer(layer.get())
                .layer(new RnnOutputLayer.Builder(LossFunctions.LossFunction.MCXENT)
                        .nOut(symbols).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.recurrent(symbols))
                .build());
        network.init();
        return network;
    }
}

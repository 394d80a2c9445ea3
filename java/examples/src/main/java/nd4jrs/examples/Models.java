package nd4jrs.examples;

import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions;

/** The networks of the demo, the benchmarks and the tests. Each takes rows of 784 pixels and trains with Adam. */
public final class Models {
    public static final int SIDE = 28;
    public static final int PIXELS = SIDE * SIDE;
    public static final int CLASSES = 10;

    private Models() {}

    /** Convolutions of 20 and 50 filters, each followed by pooling, and a dense layer of 500. */
    public static MultiLayerNetwork lenet(DataType type, double learningRate) {
        return finish(start(type, learningRate)
                .layer(new ConvolutionLayer.Builder(5, 5).nOut(20).build())
                .layer(new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).stride(2, 2).build())
                .layer(new ConvolutionLayer.Builder(5, 5).nOut(50).build())
                .layer(new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).stride(2, 2).build())
                .layer(new DenseLayer.Builder().nOut(500).build())
                .setInputType(InputType.convolutionalFlat(SIDE, SIDE, 1)));
    }

    /** Dense layers of 784, 1024, 1024 and 10. */
    public static MultiLayerNetwork mlp(DataType type, double learningRate) {
        return finish(start(type, learningRate)
                .layer(new DenseLayer.Builder().nOut(1024).build())
                .layer(new DenseLayer.Builder().nOut(1024).build())
                .setInputType(InputType.feedForward(PIXELS)));
    }

    private static NeuralNetConfiguration.ListBuilder start(DataType type, double learningRate) {
        return new NeuralNetConfiguration.Builder()
                .seed(1)
                .dataType(type)
                .weightInit(WeightInit.XAVIER)
                .activation(Activation.RELU)
                .updater(new Adam(learningRate))
                .list();
    }

    private static MultiLayerNetwork finish(NeuralNetConfiguration.ListBuilder layers) {
        OutputLayer output = new OutputLayer.Builder(LossFunctions.LossFunction.MCXENT)
                .nOut(CLASSES).activation(Activation.SOFTMAX).build();
        MultiLayerNetwork network = new MultiLayerNetwork(layers.layer(output).build());
        network.init();
        return network;
    }
}

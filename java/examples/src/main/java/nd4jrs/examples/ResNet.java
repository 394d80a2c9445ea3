package nd4jrs.examples;

import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions;

/** A residual network of bottleneck blocks over RGB images, with the strides in the 3 x 3 convolutions. */
public final class ResNet {
    public static final int CHANNELS = 3;
    private static final int EXPANSION = 4;

    private final GraphBuilder graph = new NeuralNetConfiguration.Builder()
            .seed(1)
            .weightInit(WeightInit.XAVIER)
            .activation(Activation.IDENTITY)
            .updater(new Adam(1e-3))
            .graphBuilder()
            .addInputs("image");
    private int vertices;

    /** ResNet50 has {3, 4, 6, 3} blocks in its stages, and a first width of 64. */
    public ResNet(int[] blocks, int width, int side, int classes) {
        String x = relu(normalised("image", width, 7, 2));
        x = add(new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(3, 3).stride(2, 2).padding(1, 1).build(), x);
        for (int stage = 0; stage < blocks.length; stage++) {
            for (int block = 0; block < blocks[stage]; block++) {
                x = bottleneck(x, width << stage, block == 0 && stage > 0 ? 2 : 1, block == 0);
            }
        }
        x = add(new GlobalPoolingLayer.Builder(PoolingType.AVG).build(), x);
        OutputLayer output = new OutputLayer.Builder(LossFunctions.LossFunction.MCXENT)
                .nOut(classes).activation(Activation.SOFTMAX).build();
        graph.setOutputs(add(output, x)).setInputTypes(InputType.convolutional(side, side, CHANNELS));
    }

    /** A network with fresh weights, which trains with Adam. */
    public ComputationGraph build() {
        ComputationGraph network = new ComputationGraph(graph.build());
        network.init();
        return network;
    }

    private String bottleneck(String input, int width, int stride, boolean projects) {
        String x = relu(normalised(input, width, 1, 1));
        x = relu(normalised(x, width, 3, stride));
        x = normalised(x, EXPANSION * width, 1, 1);
        String shortcut = projects ? normalised(input, EXPANSION * width, 1, stride) : input;
        String sum = "sum " + vertices++;
        graph.addVertex(sum, new ElementWiseVertex(ElementWiseVertex.Op.Add), x, shortcut);
        return relu(sum);
    }

    private String normalised(String input, int outputs, int taps, int stride) {
        ConvolutionLayer convolution = new ConvolutionLayer.Builder(taps, taps)
                .nOut(outputs).stride(stride, stride).padding(taps / 2, taps / 2).hasBias(false).build();
        return add(new BatchNormalization.Builder().build(), add(convolution, input));
    }

    private String relu(String input) {
        return add(new ActivationLayer(Activation.RELU), input);
    }

    private String add(Layer layer, String input) {
        String name = layer.getClass().getSimpleName() + " " + vertices++;
        graph.addLayer(name, layer, input);
        return name;
    }
}

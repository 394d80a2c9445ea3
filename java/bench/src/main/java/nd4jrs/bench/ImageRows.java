package nd4jrs.bench;

import static java.util.Map.entry;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.function.Supplier;
import nd4jrs.Compiled;
import nd4jrs.examples.ResNet;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.CnnLossLayer;
import org.deeplearning4j.nn.conf.layers.Convolution3D;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.Deconvolution2D;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.DepthwiseConvolution2D;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.LocalResponseNormalization;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.Subsampling3DLayer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.conf.layers.Upsampling2D;
import org.deeplearning4j.nn.conf.layers.ZeroPaddingLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;

/** Convolutional networks on RGB images. {@code bench/torch_images.py} has the twins. */
final class ImageRows {
    private static final int SIDE = Size.of(224, 72);
    private static final int CLASSES = Size.of(1000, 3);
    private static final int BATCH = Size.of(32, 2);
    /** The channels of a first layer. The others' are multiples of it. */
    private static final int WIDTH = Size.of(64, 2);
    private static final int[] RESNET50_BLOCKS = {3, 4, 6, 3};
    private static final int[] MOBILENET_BLOCKS = {1, 2, 2, 6, 2};

    static final Map<String, Supplier<Runnable>> ROWS = Map.ofEntries(
            entry("resnet50_zoo", () -> new ImageRows(DataType.FLOAT).zooResNet50()),
            entry("resnet50_half", () -> new ImageRows(DataType.FLOAT16).zooResNet50()),
            entry("vgg16", () -> new ImageRows(DataType.FLOAT).vgg16()),
            entry("unet", () -> new ImageRows(DataType.FLOAT).unet()),
            entry("alexnet", () -> new ImageRows(DataType.FLOAT).alexNet()),
            entry("mobilenet", () -> new ImageRows(DataType.FLOAT).mobileNet()),
            entry("autoencoder", () -> new ImageRows(DataType.FLOAT).autoencoder()),
            entry("c3d", () -> new ImageRows(DataType.FLOAT).c3d()),
            entry("resnet50", () -> ResNetSteps.training(leanResNet50(), BATCH, SIDE, CLASSES)),
            entry("resnet50_tf32", () -> ResNetSteps.training(leanResNet50(), BATCH, SIDE, CLASSES)),
            entry("resnet50_inference", () -> ResNetSteps.inference(leanResNet50(), SIDE)),
            entry("resnet50_compiled",
                    () -> Steps.compiled(Compiled.of(leanResNet50()), 1, ResNet.CHANNELS, SIDE, SIDE)));

    private final GraphBuilder graph;
    private final LossMCXENT loss;
    /** The vertex that the next one reads. */
    private String last = "image";

    private ImageRows(DataType type) {
        // The usual epsilons are 0 in HALF, which sooner or later gives NaN.
        boolean isHalf = type == DataType.FLOAT16;
        loss = isHalf ? new LossMCXENT(1e-4, null) : new LossMCXENT();
        double epsilon = isHalf ? 1e-3 : Adam.DEFAULT_ADAM_EPSILON;
        graph = new NeuralNetConfiguration.Builder()
                .seed(1)
                .dataType(type)
                .weightInit(WeightInit.XAVIER)
                .activation(Activation.IDENTITY)
                .updater(Adam.builder().learningRate(1e-4).epsilon(epsilon).build())
                .graphBuilder()
                .addInputs(last);
    }

    private static ComputationGraph leanResNet50() {
        return new ResNet(RESNET50_BLOCKS, WIDTH, SIDE, CLASSES).build();
    }

    /** In the zoo's style: a padding layer, biases before batch normalisation, and strides in the 1 x 1 layers. */
    private Runnable zooResNet50() {
        add(new ZeroPaddingLayer.Builder(3, 3).build());
        normalised(new ConvolutionLayer.Builder(7, 7).stride(2, 2).nOut(WIDTH));
        add(new ActivationLayer(Activation.RELU));
        maxPool(3);
        for (int stage = 0; stage < RESNET50_BLOCKS.length; stage++) {
            for (int block = 0; block < RESNET50_BLOCKS[stage]; block++) {
                bottleneck(WIDTH << stage, block == 0 && stage > 0 ? 2 : 1, block == 0);
            }
        }
        add(new GlobalPoolingLayer.Builder(PoolingType.AVG).build());
        return classifier(BATCH);
    }

    private void bottleneck(int width, int stride, boolean projects) {
        String input = last;
        normalised(new ConvolutionLayer.Builder(1, 1).stride(stride, stride).nOut(width));
        add(new ActivationLayer(Activation.RELU));
        normalised(same(3, width));
        add(new ActivationLayer(Activation.RELU));
        normalised(new ConvolutionLayer.Builder(1, 1).nOut(4 * width));
        String body = last;
        last = input;
        if (projects) {
            normalised(new ConvolutionLayer.Builder(1, 1).stride(stride, stride).nOut(4 * width));
        }
        join(new ElementWiseVertex(ElementWiseVertex.Op.Add), body);
        add(new ActivationLayer(Activation.RELU));
    }

    private Runnable vgg16() {
        int[] layers = {2, 2, 3, 3, 3};
        for (int stage = 0; stage < layers.length; stage++) {
            for (int layer = 0; layer < layers[stage]; layer++) {
                rectified(same(3, WIDTH << Math.min(stage, 3)));
            }
            maxPool(2);
        }
        add(wideDense().build());
        add(wideDense().build());
        return classifier(BATCH);
    }

    private Runnable alexNet() {
        rectified(new ConvolutionLayer.Builder(11, 11).stride(4, 4).padding(2, 2).nOut(WIDTH * 3 / 2));
        add(new LocalResponseNormalization.Builder().build());
        maxPool(3);
        rectified(same(5, 4 * WIDTH));
        add(new LocalResponseNormalization.Builder().build());
        maxPool(3);
        rectified(same(3, 6 * WIDTH));
        rectified(same(3, 6 * WIDTH));
        rectified(same(3, 4 * WIDTH));
        maxPool(3);
        add(wideDense().dropOut(0.5).build());
        add(wideDense().dropOut(0.5).build());
        return classifier(2 * BATCH);
    }

    private Runnable mobileNet() {
        normalised(same(3, WIDTH / 2).stride(2, 2).hasBias(false));
        add(new ActivationLayer(Activation.RELU6));
        for (int stage = 0; stage < MOBILENET_BLOCKS.length; stage++) {
            for (int block = 0; block < MOBILENET_BLOCKS[stage]; block++) {
                int stride = block == 0 && stage > 0 ? 2 : 1;
                normalised(new DepthwiseConvolution2D.Builder(3, 3).stride(stride, stride).padding(1, 1)
                        .hasBias(false));
                add(new ActivationLayer(Activation.RELU6));
                normalised(same(1, WIDTH << stage).hasBias(false));
                add(new ActivationLayer(Activation.RELU6));
            }
        }
        add(new GlobalPoolingLayer.Builder(PoolingType.AVG).build());
        return classifier(BATCH);
    }

    /** DCGAN's discriminator, and then its generator. */
    private Runnable autoencoder() {
        for (int level = 0; level < 4; level++) {
            normalised(same(4, WIDTH << level).stride(2, 2));
            add(new ActivationLayer(Activation.RELU));
        }
        for (int level = 2; level >= 0; level--) {
            normalised(doubling(WIDTH << level));
            add(new ActivationLayer(Activation.RELU));
        }
        add(doubling(ResNet.CHANNELS).build());
        add(new CnnLossLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).build());
        int side = Size.of(64, 32);
        int batch = Size.of(128, 2);
        return training(side, batch, HostArray.uniform(batch, ResNet.CHANNELS, side, side));
    }

    private static Deconvolution2D.Builder doubling(int channels) {
        return new Deconvolution2D.Builder(4, 4).stride(2, 2).convolutionMode(ConvolutionMode.Same).nOut(channels);
    }

    /** C3D's convolutions over clips of video. Its first pooling keeps the frames. */
    private Runnable c3d() {
        int[] layers = {1, 1, 2, 2, 2};
        for (int stage = 0; stage < layers.length; stage++) {
            if (stage > 0) {
                int frames = Math.min(stage, 2);
                add(new Subsampling3DLayer.Builder(Subsampling3DLayer.PoolingType.MAX).kernelSize(frames, 2, 2)
                        .stride(frames, 2, 2).build());
            }
            for (int layer = 0; layer < layers[stage]; layer++) {
                add(new Convolution3D.Builder(3, 3, 3).convolutionMode(ConvolutionMode.Same).hasBias(true)
                        .nOut(WIDTH << Math.min(stage, 3)).activation(Activation.RELU).build());
            }
        }
        add(new GlobalPoolingLayer.Builder(PoolingType.AVG).build());
        addOutputLayer();
        int frames = Size.of(16, 8);
        int side = Size.of(112, 16);
        int batch = Size.of(8, 2);
        return training(InputType.convolutional3D(Convolution3D.DataFormat.NCDHW, frames, side, side, ResNet.CHANNELS),
                HostArray.uniform(batch, ResNet.CHANNELS, frames, side, side), HostArray.oneHot(batch, CLASSES));
    }

    private Runnable unet() {
        Deque<String> skips = new ArrayDeque<>();
        for (int level = 0; level < 4; level++) {
            twoConvolutions(WIDTH << level);
            skips.push(last);
            maxPool(2);
        }
        twoConvolutions(WIDTH << 4);
        for (int level = 3; level >= 0; level--) {
            add(new Upsampling2D.Builder(2).build());
            rectified(same(2, WIDTH << level));
            join(new MergeVertex(), skips.pop());
            twoConvolutions(WIDTH << level);
        }
        add(same(1, 1).build());
        add(new CnnLossLayer.Builder(LossFunction.XENT).activation(Activation.SIGMOID).build());
        int side = Size.of(256, 16);
        int batch = Size.of(8, 2);
        return training(side, batch, HostArray.indices(2, batch, 1, side, side));
    }

    private void twoConvolutions(int channels) {
        rectified(same(3, channels));
        rectified(same(3, channels));
    }

    private static ConvolutionLayer.Builder same(int size, int channels) {
        return new ConvolutionLayer.Builder(size, size).convolutionMode(ConvolutionMode.Same).nOut(channels);
    }

    private static DenseLayer.Builder wideDense() {
        return new DenseLayer.Builder().nOut(64 * WIDTH).activation(Activation.RELU);
    }

    private void rectified(ConvolutionLayer.Builder convolution) {
        add(convolution.activation(Activation.RELU).build());
    }

    private void normalised(Layer.Builder<?> convolution) {
        add(convolution.build());
        add(new BatchNormalization.Builder().build());
    }

    private void maxPool(int size) {
        add(new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(size, size).stride(2, 2).build());
    }

    private void add(Layer layer) {
        String name = "layer " + graph.getVertices().size();
        graph.addLayer(name, layer, last);
        last = name;
    }

    private void join(GraphVertex vertex, String other) {
        String name = "vertex " + graph.getVertices().size();
        graph.addVertex(name, vertex, other, last);
        last = name;
    }

    private void addOutputLayer() {
        add(new OutputLayer.Builder(loss).nOut(CLASSES).activation(Activation.SOFTMAX).build());
    }

    private Runnable classifier(int batch) {
        addOutputLayer();
        return training(SIDE, batch, HostArray.oneHot(batch, CLASSES));
    }

    private Runnable training(int side, int batch, HostArray labels) {
        InputType input = InputType.convolutional(side, side, ResNet.CHANNELS);
        return training(input, HostArray.uniform(batch, ResNet.CHANNELS, side, side), labels);
    }

    private Runnable training(InputType input, HostArray features, HostArray labels) {
        graph.setOutputs(last).setInputTypes(input);
        ComputationGraph network = new ComputationGraph(graph.build());
        network.init();
        return Steps.training(network, features, labels);
    }
}

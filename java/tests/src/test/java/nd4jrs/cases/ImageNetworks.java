package nd4jrs.cases;

import static org.deeplearning4j.nn.conf.CNN2DFormat.NHWC;
import static org.deeplearning4j.nn.conf.ConvolutionMode.Same;
import static org.nd4j.linalg.activations.Activation.IDENTITY;
import static org.nd4j.linalg.activations.Activation.TANH;
import static org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction.MSE;

import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.WorkspaceMode;
import org.deeplearning4j.nn.conf.dropout.Dropout;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.CnnLossLayer;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.Deconvolution2D;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.DepthwiseConvolution2D;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.LocalResponseNormalization;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.SeparableConvolution2D;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.conf.layers.Upsampling2D;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.schedule.ScheduleType;
import org.nd4j.linalg.schedule.StepSchedule;

/** The networks of {@link ImageNetworkCases}. */
final class ImageNetworks {
    private ImageNetworks() {}

    static GraphBuilder residual(DataType type) {
        return start(type, InputType.convolutional(9, 8, 3))
                .appendLayer("stem", convolution(3, 4).stride(2, 2).padding(1, 1).hasBias(false).activation(IDENTITY)
                        .build())
                .appendLayer("stem norm", new BatchNormalization.Builder().build())
                .appendLayer("fork", new ActivationLayer(Activation.RELU))
                .appendLayer("narrow", convolution(1, 3).build())
                .appendLayer("wide", convolution(3, 4).convolutionMode(Same).activation(IDENTITY).build())
                .appendLayer("norm", new BatchNormalization.Builder().useLogStd(false).build())
                .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "fork", "norm")
                .appendLayer("max", new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(3, 3).stride(2, 2)
                        .convolutionMode(Same).build())
                .appendLayer("mean", new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .appendLayer("out", output(3));
    }

    static GraphBuilder unet(DataType type) {
        return start(type, InputType.convolutional(8, 6, 2, NHWC))
                .appendLayer("skip", convolution(3, 3).convolutionMode(Same).dataFormat(NHWC).build())
                .appendLayer("down", new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).stride(2, 2)
                        .dataFormat(NHWC).build())
                .appendLayer("bottom", convolution(2, 5).convolutionMode(Same).dataFormat(NHWC).activation(IDENTITY)
                        .build())
                .appendLayer("norm", new BatchNormalization.Builder().dataFormat(NHWC).build())
                .addLayer("repeat", new Upsampling2D.Builder(2).dataFormat(NHWC).build(), "norm")
                .addLayer("up", new Deconvolution2D.Builder(2, 2).stride(2, 2).nOut(2).dataFormat(NHWC).build(), "norm")
                .addVertex("joined", new MergeVertex(), "skip", "repeat", "up")
                .appendLayer("head", convolution(1, 2).dataFormat(NHWC).activation(IDENTITY).build())
                .appendLayer("out", new CnnLossLayer.Builder(MSE).format(NHWC).activation(IDENTITY).build());
    }

    /** Large enough for tensor cores and cuDNN. */
    static GraphBuilder wide(DataType type) {
        return start(type, InputType.convolutional(16, 16, 64))
                .appendLayer("wide", convolution(3, 64).padding(1, 1).activation(IDENTITY).build())
                .appendLayer("bent", new ActivationLayer(TANH))
                .appendLayer("mean", new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .appendLayer("out", output(3));
    }

    /** What the helpers decline, or are not asked to do. */
    static GraphBuilder others(DataType type) {
        // Without a helper, DL4J's frozen batch normalisation keeps an array beyond its workspace, and throws.
        return start(type, InputType.convolutional(9, 9, 2), WorkspaceMode.NONE)
                .appendLayer("dilated", convolution(2, 4).dilation(2, 1).build())
                .appendLayer("frozen", new FrozenLayerWithBackprop(new BatchNormalization.Builder().nOut(4).build()))
                .appendLayer("response", new LocalResponseNormalization.Builder().n(3).alpha(0.5).build())
                .appendLayer("depthwise", new DepthwiseConvolution2D.Builder(2, 2).depthMultiplier(2).build())
                .appendLayer("locked", new BatchNormalization.Builder().lockGammaBeta(true).build())
                .appendLayer("separable", new SeparableConvolution2D.Builder(3, 3).nOut(3).build())
                .appendLayer("average", new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(2, 2).build())
                .appendLayer("dense", new DenseLayer.Builder().nOut(5).build())
                .appendLayer("flat norm", new BatchNormalization.Builder().eps(0.1).build())
                .appendLayer("out", output(2));
    }

    static GraphBuilder dropout(DataType type) {
        Dropout scheduled = new Dropout(new StepSchedule(ScheduleType.ITERATION, 0.9, 0.8, 1));
        return start(type, InputType.convolutional(5, 5, 2))
                .appendLayer("image", convolution(3, 3).dropOut(0.8).build())
                .appendLayer("first", new DenseLayer.Builder().nOut(7).build())
                .appendLayer("second", new DenseLayer.Builder().nOut(6).dropOut(0.6).build())
                .appendLayer("third", new DenseLayer.Builder().nOut(5).dropOut(scheduled).build())
                .appendLayer("out", output(2));
    }

    private static GraphBuilder start(DataType type, InputType input) {
        return start(type, input, WorkspaceMode.ENABLED);
    }

    private static GraphBuilder start(DataType type, InputType input, WorkspaceMode workspaces) {
        return new NeuralNetConfiguration.Builder().seed(1).dataType(type).weightInit(WeightInit.XAVIER)
                .activation(TANH).updater(new Sgd(0.01)).trainingWorkspaceMode(workspaces).graphBuilder()
                .addInputs("in").setInputTypes(input).setOutputs("out");
    }

    private static ConvolutionLayer.Builder convolution(int side, int outputs) {
        return new ConvolutionLayer.Builder(side, side).nOut(outputs).biasInit(0.1).helperAllowFallback(false);
    }

    private static OutputLayer output(int size) {
        return new OutputLayer.Builder(MSE).nOut(size).activation(IDENTITY).build();
    }
}

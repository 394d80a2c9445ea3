package org.deeplearning4j.cuda.convolution;

import java.util.Collections;
import java.util.Map;
import nd4jrs.HelperOp;
import nd4jrs.LayerHelpers;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer.AlgoMode;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer.BwdDataAlgo;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer.BwdFilterAlgo;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer.FwdAlgo;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.convolution.ConvolutionHelper;
import org.deeplearning4j.nn.params.ConvolutionParamInitializer;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.util.ConvolutionUtils;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Runs DL4J's {@code ConvolutionLayer} as one op each way. DL4J finds the class by this name. The op decides whether
 * to use cuDNN, and which algorithm, so the layer's settings for those are ignored.
 */
public final class CudnnConvolutionHelper implements ConvolutionHelper {
    /** The op's code for weights that are outputs by inputs by kernel sizes. */
    private static final int OUTPUTS_FIRST = 1;

    /** Only the backward pass tells. The forward pass of a layer without a bias passes zeros. */
    private boolean hasBias = true;

    /** Called by DL4J from M1.1 on. */
    public CudnnConvolutionHelper(Object[] arguments) {}

    /** Called by DL4J M1. */
    public CudnnConvolutionHelper(Class<?> kind, Object[] arguments) {}

    /** Called by DL4J beta7. */
    public CudnnConvolutionHelper(DataType type) {}

    @Override
    public boolean checkSupported() {
        return LayerHelpers.areEnabled();
    }

    @Override
    public Map<String, Long> helperMemoryUse() {
        return Collections.emptyMap();
    }

    @Override
    public INDArray preOutput(INDArray input, INDArray weights, INDArray bias, int[] kernel, int[] strides,
            int[] padding, AlgoMode algorithms, FwdAlgo algorithm, ConvolutionMode mode, int[] dilation,
            CNN2DFormat format, LayerWorkspaceMgr workspaces) {
        if (mode == ConvolutionMode.Causal) {
            return null;
        }
        int[] size = ConvolutionUtils.getOutputSize(input, kernel, strides, padding, mode, dilation, format);
        long[] shape = format == CNN2DFormat.NHWC
                ? new long[] {input.size(0), size[0], size[1], weights.size(0)}
                : new long[] {input.size(0), weights.size(0), size[0], size[1]};
        INDArray output = workspaces.createUninitialized(ArrayType.ACTIVATIONS, weights.dataType(), shape, 'c');
        INDArray[] inputs = hasBias ? new INDArray[] {input, weights, bias} : new INDArray[] {input, weights};
        long[] arguments = arguments(kernel, strides, padding, dilation, mode, format);
        new HelperOp("conv2d", inputs, new INDArray[] {output}, arguments).run();
        return output;
    }

    /** Leaves the activation to DL4J. */
    @Override
    public INDArray activate(INDArray z, IActivation activation, boolean training) {
        return null;
    }

    @Override
    public Pair<Gradient, INDArray> backpropGradient(INDArray input, INDArray weights, INDArray bias, INDArray delta,
            int[] kernel, int[] strides, int[] padding, INDArray biasGradient, INDArray weightGradient,
            IActivation activation, AlgoMode algorithms, BwdFilterAlgo filterAlgorithm, BwdDataAlgo dataAlgorithm,
            ConvolutionMode mode, int[] dilation, CNN2DFormat format, LayerWorkspaceMgr workspaces) {
        if (mode == ConvolutionMode.Causal) {
            return null;
        }
        hasBias = bias != null;
        INDArray inputGradient =
                workspaces.createUninitialized(ArrayType.ACTIVATION_GRAD, weights.dataType(), input.shape(), 'c');
        long[] arguments = arguments(kernel, strides, padding, dilation, mode, format);
        Gradient gradient = new DefaultGradient();
        if (hasBias) {
            new HelperOp("conv2d_bp", new INDArray[] {input, weights, bias, delta},
                    new INDArray[] {inputGradient, weightGradient, biasGradient}, arguments).run();
            gradient.setGradientFor(ConvolutionParamInitializer.BIAS_KEY, biasGradient);
        } else {
            new HelperOp("conv2d_bp", new INDArray[] {input, weights, delta},
                    new INDArray[] {inputGradient, weightGradient}, arguments).run();
        }
        gradient.setGradientFor(ConvolutionParamInitializer.WEIGHT_KEY, weightGradient, 'c');
        return new Pair<>(gradient, inputGradient);
    }

    private static long[] arguments(
            int[] kernel, int[] strides, int[] padding, int[] dilation, ConvolutionMode mode, CNN2DFormat format) {
        return new long[] {kernel[0], kernel[1], strides[0], strides[1], padding[0], padding[1], dilation[0],
            dilation[1], mode == ConvolutionMode.Same ? 1 : 0, format == CNN2DFormat.NHWC ? 1 : 0, OUTPUTS_FIRST};
    }
}

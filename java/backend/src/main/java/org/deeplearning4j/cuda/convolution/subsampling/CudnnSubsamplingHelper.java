package org.deeplearning4j.cuda.convolution.subsampling;

import java.util.Collections;
import java.util.Map;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.convolution.subsampling.SubsamplingHelper;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Declines everything: DL4J's {@code SubsamplingLayer} is already one pooling op each way, and it does not tell a
 * helper a norm's exponent or whether an average counts padding. DL4J logs errors for each layer if this is missing.
 */
public final class CudnnSubsamplingHelper implements SubsamplingHelper {
    /** Called by DL4J from M1.1 on. */
    public CudnnSubsamplingHelper(Object[] arguments) {}

    /** Called by DL4J M1. */
    public CudnnSubsamplingHelper(Class<?> kind, Object[] arguments) {}

    /** Called by DL4J beta7. */
    public CudnnSubsamplingHelper(DataType type) {}

    @Override
    public boolean checkSupported() {
        return false;
    }

    @Override
    public Map<String, Long> helperMemoryUse() {
        return Collections.emptyMap();
    }

    @Override
    public INDArray activate(INDArray input, boolean training, int[] kernel, int[] strides, int[] padding,
            PoolingType pooling, ConvolutionMode mode, int[] dilation, CNN2DFormat format,
            LayerWorkspaceMgr workspaces) {
        return null;
    }

    @Override
    public Pair<Gradient, INDArray> backpropGradient(INDArray input, INDArray gradient, int[] kernel, int[] strides,
            int[] padding, PoolingType pooling, ConvolutionMode mode, int[] dilation, CNN2DFormat format,
            LayerWorkspaceMgr workspaces) {
        return null;
    }
}

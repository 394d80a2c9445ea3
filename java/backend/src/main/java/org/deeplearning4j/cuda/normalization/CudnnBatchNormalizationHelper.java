package org.deeplearning4j.cuda.normalization;

import java.util.Collections;
import java.util.Map;
import nd4jrs.HelperOp;
import nd4jrs.LayerHelpers;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.normalization.BatchNormalizationHelper;
import org.deeplearning4j.nn.params.BatchNormalizationParamInitializer;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Runs DL4J's {@code BatchNormalization} as one op each way. DL4J finds the class by this name; it does not use cuDNN.
 *
 * <p>It declines a locked gamma and beta, and the backward pass of a forward pass that was not training.
 */
public final class CudnnBatchNormalizationHelper implements BatchNormalizationHelper {
    /** Of the last batch, in float32 at least. Outside training, the variance is the running one. */
    private INDArray mean;
    private INDArray variance;
    /** Set if the last forward pass was not training. */
    private INDArray runningMean;

    /** Called by DL4J from M1.1 on. */
    public CudnnBatchNormalizationHelper(Object[] arguments) {}

    /** Called by DL4J M1. */
    public CudnnBatchNormalizationHelper(Class<?> kind, Object[] arguments) {}

    /** Called by DL4J beta7. */
    public CudnnBatchNormalizationHelper(DataType type) {}

    @Override
    @Needs(Feature.COMMON_HELPER_METHODS)
    public boolean checkSupported() {
        return LayerHelpers.areEnabled();
    }

    @Override
    public boolean checkSupported(double epsilon, boolean isLocked) {
        return LayerHelpers.areEnabled() && !isLocked;
    }

    @Override
    public Map<String, Long> helperMemoryUse() {
        long bytes = mean == null ? 0 : 2 * mean.length() * mean.dataType().width();
        return Collections.singletonMap("statistics", bytes);
    }

    @Override
    public INDArray preOutput(INDArray x, boolean training, long[] shape, INDArray gamma, INDArray beta,
            INDArray globalMean, INDArray globalVariance, double decay, double epsilon, CNN2DFormat format,
            LayerWorkspaceMgr workspaces) {
        if (mean == null) {
            DataType type = x.dataType() == DataType.DOUBLE ? DataType.DOUBLE : DataType.FLOAT;
            mean = Nd4j.createUninitializedDetached(type, gamma.length());
            variance = Nd4j.createUninitializedDetached(type, gamma.length());
        }
        INDArray y = workspaces.createUninitialized(ArrayType.ACTIVATIONS, x.dataType(), x.shape(), x.ordering());
        int axis = axis(x, gamma, format);
        runningMean = training ? null : vector(globalMean);
        if (training) {
            new HelperOp("rs_batch_norm", new INDArray[] {x, gamma, beta}, new INDArray[] {y, mean, variance}, axis)
                    .run(epsilon);
        } else {
            // A frozen layer's backward pass needs this, after the workspace that it may be in has closed.
            variance.assign(vector(globalVariance));
            INDArray[] inputs = {x, runningMean, variance, vector(gamma), vector(beta)};
            new HelperOp("batchnorm", inputs, new INDArray[] {y}, 1, 1, axis).run(epsilon);
        }
        return y;
    }

    @Override
    public Pair<Gradient, INDArray> backpropGradient(INDArray x, INDArray outputGradient, long[] shape, INDArray gamma,
            INDArray beta, INDArray gammaGradient, INDArray betaGradient, double epsilon, CNN2DFormat format,
            LayerWorkspaceMgr workspaces) {
        if (runningMean != null || x.rank() != 4) {
            return null;
        }
        INDArray inputGradient =
                workspaces.createUninitialized(ArrayType.ACTIVATION_GRAD, x.dataType(), x.shape(), x.ordering());
        new HelperOp("rs_batch_norm_bp", new INDArray[] {x, gamma, mean, variance, outputGradient},
                new INDArray[] {inputGradient, gammaGradient, betaGradient}, axis(x, gamma, format)).run(epsilon);
        Gradient gradient = new DefaultGradient();
        gradient.setGradientFor(BatchNormalizationParamInitializer.GAMMA, gammaGradient);
        gradient.setGradientFor(BatchNormalizationParamInitializer.BETA, betaGradient);
        return new Pair<>(gradient, inputGradient);
    }

    @Override
    public INDArray getMeanCache(DataType type) {
        return (runningMean == null ? mean : runningMean).castTo(type);
    }

    /** DL4J's own backward pass, which runs when this helper declines, adds epsilon to the result in place. */
    @Override
    public INDArray getVarCache(DataType type) {
        return (runningMean == null ? variance : variance.dup()).castTo(type);
    }

    /** A matrix arrives as batch x features x 1 x 1 in the forward pass, whatever the format. */
    private static int axis(INDArray x, INDArray gamma, CNN2DFormat format) {
        return format == CNN2DFormat.NHWC && x.size(3) == gamma.length() ? 3 : 1;
    }

    private static INDArray vector(INDArray values) {
        return values.rank() == 1 ? values : values.reshape(values.length());
    }
}

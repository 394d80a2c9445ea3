package org.deeplearning4j.cuda.normalization;

import java.util.Collections;
import java.util.Map;
import nd4jrs.HelperOp;
import nd4jrs.LayerHelpers;
import nd4jrs.array.AxisProbe;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.normalization.LocalResponseNormalizationHelper;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Runs DL4J's {@code LocalResponseNormalization} as one op each way. DL4J finds the class by this name.
 *
 * <p>DL4J does not tell this helper whether channels are first or last, and a guess would normalise some networks along
 * the wrong axis. So it declines its first call. The layer's own code then starts by asking the input for its number of
 * channels, which shows the axis. That code and our op give the same bits in FLOAT and DOUBLE.
 */
public final class CudnnLocalResponseNormalizationHelper implements LocalResponseNormalizationHelper {
    private static final int RANK = 4;
    private static final int FIRST = 1;
    private static final int LAST = 3;
    /** The layer's gradient is an approximation. The op makes the same one, so that training matches the CPU's. */
    private static final int AS_IN_DL4J = 1;

    private final AxisProbe channels = new AxisProbe();

    /** Called by DL4J from M1.1 on. */
    public CudnnLocalResponseNormalizationHelper(Object[] arguments) {}

    /** Called by DL4J M1. */
    public CudnnLocalResponseNormalizationHelper(Class<?> kind, Object[] arguments) {}

    /** Called by DL4J beta7. */
    public CudnnLocalResponseNormalizationHelper(DataType type) {}

    @Override
    @Needs(Feature.COMMON_HELPER_METHODS)
    public boolean checkSupported() {
        return LayerHelpers.areEnabled();
    }

    @Override
    public boolean checkSupported(double k, double n, double alpha, double beta) {
        return LayerHelpers.areEnabled();
    }

    @Override
    public Map<String, Long> helperMemoryUse() {
        return Collections.emptyMap();
    }

    @Override
    public INDArray activate(INDArray input, boolean training, double k, double n, double alpha, double beta,
            LayerWorkspaceMgr workspaces) {
        if (!takes(input)) {
            channels.watch(input);
            return null;
        }
        INDArray output = workspaces.createUninitialized(
                ArrayType.ACTIVATIONS, input.dataType(), input.shape(), input.ordering());
        new HelperOp("lrn", channelsLast(input), channelsLast(output), (int) n / 2).run(k, alpha, beta);
        return output;
    }

    @Override
    public Pair<Gradient, INDArray> backpropGradient(INDArray input, INDArray gradient, double k, double n,
            double alpha, double beta, LayerWorkspaceMgr workspaces) {
        if (!takes(input)) {
            return null;
        }
        INDArray result = workspaces.createUninitialized(
                ArrayType.ACTIVATION_GRAD, gradient.dataType(), gradient.shape(), gradient.ordering());
        new HelperOp("lrn_bp", channelsLast(input, gradient), channelsLast(result), (int) n / 2, AS_IN_DL4J)
                .run(k, alpha, beta);
        return new Pair<>(new DefaultGradient(), result);
    }

    private boolean takes(INDArray input) {
        return (channels.axis() == FIRST || channels.axis() == LAST) && input.rank() == RANK && input.isR();
    }

    private INDArray[] channelsLast(INDArray... images) {
        INDArray[] views = new INDArray[images.length];
        for (int i = 0; i < images.length; i++) {
            views[i] = channels.axis() == LAST ? images[i] : images[i].permute(0, 2, 3, 1);
        }
        return views;
    }
}

package org.deeplearning4j.cuda.normalization;

import java.util.Collections;
import java.util.Map;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.normalization.LocalResponseNormalizationHelper;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Declines everything: DL4J does not tell this helper whether channels are first or last, and a guess would normalise
 * some networks along the wrong axis. DL4J logs errors for each layer if this is missing.
 */
public final class CudnnLocalResponseNormalizationHelper implements LocalResponseNormalizationHelper {
    /** Called by DL4J from M1.1 on. */
    public CudnnLocalResponseNormalizationHelper(Object[] arguments) {}

    /** Called by DL4J M1. */
    public CudnnLocalResponseNormalizationHelper(Class<?> kind, Object[] arguments) {}

    /** Called by DL4J beta7. */
    public CudnnLocalResponseNormalizationHelper(DataType type) {}

    @Override
    @Needs(Feature.COMMON_HELPER_METHODS)
    public boolean checkSupported() {
        return false;
    }

    @Override
    public boolean checkSupported(double k, double n, double alpha, double beta) {
        return false;
    }

    @Override
    public Map<String, Long> helperMemoryUse() {
        return Collections.emptyMap();
    }

    @Override
    public INDArray activate(INDArray input, boolean training, double k, double n, double alpha, double beta,
            LayerWorkspaceMgr workspaces) {
        return null;
    }

    @Override
    public Pair<Gradient, INDArray> backpropGradient(INDArray input, INDArray gradient, double k, double n,
            double alpha, double beta, LayerWorkspaceMgr workspaces) {
        return null;
    }
}

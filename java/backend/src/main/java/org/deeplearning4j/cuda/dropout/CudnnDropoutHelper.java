package org.deeplearning4j.cuda.dropout;

import java.util.Collections;
import java.util.Map;
import nd4jrs.HelperOp;
import nd4jrs.LayerHelpers;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.deeplearning4j.nn.conf.dropout.Dropout;
import org.deeplearning4j.nn.conf.dropout.DropoutHelper;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Runs DL4J's {@code Dropout} as one op each way, with the draws that DL4J's own code would make. It stores no mask:
 * the backward pass repeats the draws. DL4J finds the class by this name; it does not use cuDNN.
 */
public final class CudnnDropoutHelper implements DropoutHelper {
    private double kept;
    /** The order of the last forward pass's draws, and the generator's state before them. */
    private long[] draws;

    /** Called by DL4J from M1.1 on. */
    public CudnnDropoutHelper(Object[] arguments) {}

    /** Called by DL4J M1. */
    public CudnnDropoutHelper(Class<?> kind, Object[] arguments) {}

    /** Called by DL4J beta7. */
    public CudnnDropoutHelper(DataType type) {}

    @Override
    public boolean checkSupported() {
        return LayerHelpers.areEnabled();
    }

    @Override
    @Needs(Feature.COMMON_HELPER_METHODS)
    public Map<String, Long> helperMemoryUse() {
        return Collections.emptyMap();
    }

    @Override
    public void applyDropout(INDArray input, INDArray output, double probabilityOfKeeping) {
        if (Double.isNaN(probabilityOfKeeping)) {
            throw LayerHelpers.decline(Dropout.class, "DL4J does not tell a helper the probability of a dropout that "
                    + "follows a schedule. Its own code computes the same on the GPU.");
        }
        Random random = Nd4j.getRandom();
        kept = probabilityOfKeeping;
        draws = new long[] {output.ordering(), random.rootState(), random.nodeState()};
        run(input, output, output.ordering());
    }

    @Override
    public void backprop(INDArray outputGradient, INDArray inputGradient) {
        if (draws == null) {
            throw new IllegalStateException("a backward pass through dropout needs a forward pass in training first");
        }
        run(outputGradient, inputGradient, draws);
    }

    private void run(INDArray input, INDArray output, long... arguments) {
        new HelperOp("rs_dropout", new INDArray[] {input}, new INDArray[] {output}, arguments).run(kept);
    }
}

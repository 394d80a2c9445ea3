package nd4jrs.plan;

import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.OpContext;

/** The executioner's part in SameDiff's {@code fit}. */
public final class Fit {
    private Fit() {}

    /** If the op stands for a whole training step, puts its outputs in the context and returns them. Otherwise null. */
    public static INDArray[] runIfCompiled(CustomOp op, OpContext context) {
        return Feature.SESSION_VALUES.isPresent() ? deliver(op, context) : null;
    }

    /** Call it after any op has run. The context may be null. */
    public static void afterOp(Object op, OpContext context) {
        if (context != null && op instanceof DifferentialFunction && Feature.SESSION_VALUES.isPresent()) {
            TrainingWatch.afterOp((DifferentialFunction) op, context);
        }
    }

    /** Whether the session should close this buffer once it is dead, and not cache it. */
    public static boolean wantsClosed(DataBuffer buffer) {
        return StepMemory.holds(buffer);
    }

    @Needs(Feature.SESSION_VALUES)
    private static INDArray[] deliver(CustomOp op, OpContext context) {
        return op instanceof CompiledStep ? ((CompiledStep) op).deliver(context) : null;
    }
}

package nd4jrs.corrections;

import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.impl.transforms.gradient.Relu6Derivative;

/** The backward op of {@code relu6} keeps its cutoff among the extra arguments, which a custom op never sends. */
final class Relu6Cutoff {
    private Relu6Cutoff() {}

    static void restore(Relu6Derivative op, OpContext context) {
        Object[] extras = op.getExtraArgs();
        if (context != null && context.numTArguments() == 0 && extras != null && extras.length == 1) {
            context.setTArguments(((Number) extras[0]).doubleValue());
        }
    }
}

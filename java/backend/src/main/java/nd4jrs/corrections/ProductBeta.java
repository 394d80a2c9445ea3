package nd4jrs.corrections;

import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.OpContext;

/**
 * TensorFlow's importer gives a batched product a beta of 1, which adds the product to its output. In a graph that
 * output is an array that SameDiff has recycled, so there is never anything to add to.
 */
final class ProductBeta {
    private ProductBeta() {}

    static void clear(CustomOp op, OpContext context) {
        boolean hasBeta = context != null && context.numTArguments() == 2 && context.getTArguments().get(1) != 0;
        if (hasBeta && op instanceof DifferentialFunction && ((DifferentialFunction) op).getSameDiff() != null) {
            context.setTArguments(context.getTArguments().get(0), 0);
        }
    }
}

package nd4jrs.corrections;

import nd4jrs.gradients.GradientGuard;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.impl.layers.convolution.Upsampling3d;
import org.nd4j.linalg.api.ops.impl.transforms.comparison.Eps;
import org.nd4j.linalg.api.ops.impl.transforms.gradient.Relu6Derivative;

/** What the executioner does with every op before it reads it. The context is null if the op holds its own arrays. */
public final class Corrections {
    private Corrections() {}

    /** Returns the op to run, which is nearly always the one given. */
    public static Op legacy(Op op, OpContext context) {
        guardGradient(op, context);
        return op instanceof Eps ? LineSearch.convergenceTest((Eps) op) : op;
    }

    /** Puts right those of the op's arguments that decide its shapes. */
    public static void shapes(CustomOp op, OpContext context) {
        if (op instanceof Upsampling3d) {
            Upsampling3dFormat.restore((Upsampling3d) op, context);
        }
    }

    /** Puts all the op's arguments right, before it runs. */
    public static void custom(CustomOp op, OpContext context) {
        guardGradient(op, context);
        shapes(op, context);
        if (op instanceof Relu6Derivative) {
            Relu6Cutoff.restore((Relu6Derivative) op, context);
        } else if ("matmul".equals(op.opName())) {
            ProductBeta.clear(op, context);
        }
    }

    private static void guardGradient(Object op, OpContext context) {
        if (context != null && op instanceof DifferentialFunction) {
            GradientGuard.check((DifferentialFunction) op, context);
        }
    }
}

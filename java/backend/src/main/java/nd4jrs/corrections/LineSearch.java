package nd4jrs.corrections;

import nd4jrs.compat.Callers;
import nd4jrs.compat.Feature;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.impl.transforms.bool.IsFinite;
import org.nd4j.linalg.api.ops.impl.transforms.comparison.Eps;

/**
 * Lets L-BFGS, conjugate gradient and line gradient descent move.
 *
 * <p>From M2 on, DL4J's line search has its test for convergence the wrong way round: it gives up unless {@code Eps}
 * says that the step changed no parameter. It trains on the CPU backend only because that runs {@code IsFinite}, which
 * has the same number, in place of every {@code Eps}. So that one caller gets {@code IsFinite} here too.
 */
final class LineSearch {
    private static final String CALLER = "org.deeplearning4j.optimize.solvers.BackTrackLineSearch";

    private LineSearch() {}

    static Op convergenceTest(Eps op) {
        boolean isReversed = Feature.REVERSED_LINE_SEARCH.isPresent()
                && new Callers().classBehind("org.nd4j.").equals(CALLER);
        return isReversed ? new IsFinite(op.x(), op.z()) : op;
    }
}

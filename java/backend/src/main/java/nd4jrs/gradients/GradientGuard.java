package nd4jrs.gradients;

import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.compat.Callers;
import nd4jrs.compat.Feature;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.TrainingSession;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.impl.reduce.floating.LogEntropy;
import org.nd4j.linalg.api.ops.impl.transforms.comparison.CompareAndSet;
import org.nd4j.linalg.api.ops.impl.transforms.custom.Assign;
import org.nd4j.shade.guava.collect.ImmutableMap;
import org.nd4j.shade.guava.collect.ImmutableSet;

/** Throws when an op runs whose gradient is being taken, is wrong, and cannot be replaced by a {@link StandIn}. */
public final class GradientGuard {
    /** The variable from which SameDiff starts the backward pass. Only a gradient graph has it. */
    private static final String SEED = "one-var";
    private static final Set<String> DERIVATIVES =
            ImmutableSet.of("hardtanhderivative", "seluderivative", "softsignderivative");
    /** SameDiff copies a legacy op by its number, and takes some for others. The copy, and then the original. */
    private static final Map<String, String> MISCOPIED = ImmutableMap.of(
            "add_scalar", "and_scalar", "set_scalar", "setvalorless_scalar", "isfinite", "eps", "sign", "copy");

    private GradientGuard() {}

    /** Looks at an op that is about to run on a context, as all of SameDiff's do. */
    public static void check(DifferentialFunction op, OpContext context) {
        if (op.getSameDiff() == null) {
            return;
        }
        if (isMiscopied(op) && op.getSameDiff().hasVariable(SEED)) {
            throw refusal(op, "SameDiff has mistaken another op for this one, so use only ops that it has methods for");
        }
        String wayRound = wayRound(op, context);
        SameDiff graph = wayRound == null ? null : gradientGraph(op);
        if (graph != null && isWrongGradientUsed(graph, op)) {
            throw refusal(op, wayRound);
        }
    }

    static UnsupportedOperationException refusal(DifferentialFunction op, String wayRound) {
        return new UnsupportedOperationException("SameDiff's gradient of " + op.opName() + " (\"" + op.getOwnName()
                + "\") would be wrong: " + wayRound);
    }

    /** The copy keeps the name that the graph gave the original, which is its kind and a number. */
    private static boolean isMiscopied(DifferentialFunction op) {
        String original = MISCOPIED.get(op.opName());
        return original != null && op.getOwnName().contains(original)
                && op.getOwnName().matches("(.*/)?" + original + "(_\\d+)?");
    }

    /** What to do instead, or null if the op's gradient is right. */
    private static String wayRound(DifferentialFunction op, OpContext context) {
        if (DERIVATIVES.contains(op.opName())) {
            return "write the derivative out with arithmetic ops";
        }
        // The copy of a CompareAndReplace is a CompareAndSet, which gives the replacements the gradient of the rest.
        if (op instanceof CompareAndSet && op.args().length == 2) {
            return "multiply the two arrays by a mask and its opposite, and add them";
        }
        if (op instanceof LogEntropy && !((LogEntropy) op).isKeepDims() && !areLeading(op.getDimensions())) {
            return "keep the reduced axes, or take the log of the entropy";
        }
        // SameDiff knows Assign by its class, and runs it in place.
        if (op instanceof Assign && !context.getInputArray(0).equalShapes(context.getInputArray(1))) {
            return "broadcast the source first, by adding zerosLike(target)";
        }
        return null;
    }

    /** Whether these axes come first, or stand for all, so that a result without them broadcasts against the input. */
    private static boolean areLeading(int[] axes) {
        return axes == null || IntStream.of(axes).allMatch(a -> a == Integer.MAX_VALUE || a >= 0 && a < axes.length);
    }

    /** The gradient graph that the op is running in, or null if it is running in the user's graph. */
    private static SameDiff gradientGraph(DifferentialFunction op) {
        SameDiff graph = op.getSameDiff();
        if (graph.hasVariable(SEED)) {
            return graph;
        }
        SameDiff sharer = Feature.COPIED_GRADIENT_OPS.isPresent() ? null : graph.getFunction("grad");
        return sharer != null && isTakingGradients(new Callers()) ? sharer : null;
    }

    private static boolean isTakingGradients(Callers callers) {
        return callers.include(SameDiff.class.getName(), "calculateGradientsAndOutputs")
                || callers.include(TrainingSession.class.getName(), "trainingIteration");
    }

    /** The wrong gradient is that of the last array. It does no harm if that is, in effect, a constant. */
    private static boolean isWrongGradientUsed(SameDiff graph, DifferentialFunction op) {
        String[] inputs = op.argNames();
        String input = op instanceof LogEntropy ? inputs[0] : inputs[inputs.length - 1];
        DifferentialFunction producer = graph.getVariableOutputOp(input);
        boolean flowsOn = producer == null
                ? !graph.getVariable(input).isConstant()
                : Stream.of(producer.argNames()).anyMatch(graph::variableHasGradient);
        return flowsOn && graph.variableHasGradient(op.outputVariablesNames()[0]);
    }
}

package nd4jrs.samediff;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.guava.base.Throwables;

/**
 * Judges the gradients of one small graph.
 *
 * <p>The loss is the squared distance of the outputs from random targets. That finds out a gradient which ignores what
 * flows into it, and a forward op that SameDiff copies wrongly into the gradient graph. Each variable is moved along
 * one random direction: an error in any element changes that slope, at the cost of two forward passes.
 */
final class GradientCheck {
    private static final double STEP = 1e-6;
    private static final double TOLERANCE = 1e-6;

    final String place;
    private final Function<Graph, SDVariable[]> definition;
    private String refusal;

    GradientCheck(String place, Function<Graph, SDVariable[]> definition) {
        this.place = place;
        this.definition = definition;
    }

    /** The graph runs, but asking for its gradient must throw, with this text in the root cause. */
    void refused(String text) {
        refusal = text;
    }

    /** The classes of the ops that the definition uses. */
    List<Class<?>> opClasses() {
        Graph graph = new Graph();
        definition.apply(graph);
        return Stream.of(graph.sd.ops()).map(Object::getClass).collect(Collectors.toList());
    }

    void run() {
        Graph graph = new Graph();
        SDVariable loss = squaredError(graph, definition.apply(graph));
        // In place of the losses among the ops, which mark themselves.
        graph.sd.setLossVariables(loss);
        if (refusal != null) {
            Throwable cause = Throwables.getRootCause(assertThrows(RuntimeException.class, () -> gradients(graph)));
            assertTrue(cause.toString().contains(refusal), cause::toString);
            return;
        }
        Map<String, INDArray> gradients = gradients(graph);
        graph.variables.forEach((name, value) -> judge(graph, loss, name, gradients.get(name)));
    }

    private static SDVariable squaredError(Graph graph, SDVariable[] outputs) {
        // A variable of its own keeps the loss trainable, even if the outputs have no gradient.
        SDVariable loss = graph.normal();
        for (SDVariable output : outputs) {
            SDVariable targets = graph.sd.constant(graph.gaussian(output.eval().shape()));
            SDVariable values = output.dataType() == DataType.DOUBLE ? output : output.castTo(DataType.DOUBLE);
            loss = loss.add(graph.sd.math.squaredDifference(values, targets).sum());
        }
        return loss;
    }

    private static Map<String, INDArray> gradients(Graph graph) {
        restore(graph);
        return graph.sd.calculateGradients(Map.of(), graph.variables.keySet());
    }

    private static void judge(Graph graph, SDVariable loss, String name, INDArray gradient) {
        INDArray value = graph.variables.get(name);
        INDArray direction = graph.gaussian(value.shape());
        double above = lossAt(graph, loss, name, value.add(direction.mul(STEP)));
        double below = lossAt(graph, loss, name, value.sub(direction.mul(STEP)));
        double slope = (above - below) / (2 * STEP);
        double claimed = 0;
        // SameDiff gives no gradient for a variable that reaches the loss only through integers.
        if (gradient != null) {
            assertArrayEquals(value.shape(), gradient.shape(), "the shape of the gradient of " + name);
            claimed = gradient.mul(direction).sumNumber().doubleValue();
        }
        assertEquals(slope, claimed, TOLERANCE * Math.max(1, Math.abs(slope)), "the slope along " + name);
    }

    private static double lossAt(Graph graph, SDVariable loss, String name, INDArray value) {
        restore(graph);
        graph.sd.getArrForVarName(name).assign(value);
        return loss.eval().getDouble(0);
    }

    /** Undoes the last move, and whatever an op has written to its input. */
    private static void restore(Graph graph) {
        graph.variables.forEach((name, value) -> graph.sd.getArrForVarName(name).assign(value));
    }
}

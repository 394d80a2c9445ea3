package nd4jrs.plan;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.List;
import java.util.Map;
import java.util.Random;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.InferenceSession;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Compares planned calls with SameDiff's own session, in DOUBLE. */
final class Stock {
    private static final Random RANDOM = new Random(1);

    private Stock() {}

    static INDArray uniform(long... shape) {
        return Nd4j.createFromArray(RANDOM.doubles(Views.length(shape), -2, 2).toArray()).reshape(shape);
    }

    static PlannedSession sessionOf(SameDiff graph) {
        return (PlannedSession) graph.getSessions().get(Thread.currentThread().getId());
    }

    /** Makes a call, which must be planned and give what the stock session does. Returns the ops of its plan. */
    static List<String> assertPlanned(SameDiff graph, Map<String, INDArray> placeholders, String... outputs) {
        assertMatches(graph, placeholders, outputs);
        return opsOf(graph, placeholders, List.of(outputs));
    }

    /** Those of the call that was made last. */
    static List<String> opsOf(SameDiff graph, Map<String, INDArray> placeholders, List<String> outputs) {
        assertNull(sessionOf(graph).refusal());
        Planner planner = sessionOf(graph).planner;
        Subgraph subgraph = planner.subgraph(outputs);
        INDArray[] inputs = subgraph.placeholders.stream().map(s -> placeholders.get(s.name)).toArray(INDArray[]::new);
        return planner.plan(subgraph, inputs).plan.ops();
    }

    static void assertMatches(SameDiff graph, Map<String, INDArray> placeholders, String... outputs) {
        Map<String, INDArray> actual = graph.output(placeholders, outputs);
        new InferenceSession(graph).output(List.of(outputs), placeholders, null, null, null, null)
                .forEach((name, expected) -> assertClose(expected, actual.get(name), name));
    }

    static void assertClose(INDArray expected, INDArray actual, String name) {
        assertEquals(expected.dataType(), actual.dataType(), name);
        assertArrayEquals(expected.shape(), actual.shape(), name);
        assertArrayEquals(expected.dup('c').data().asDouble(), actual.dup('c').data().asDouble(), 1e-10, name);
    }
}

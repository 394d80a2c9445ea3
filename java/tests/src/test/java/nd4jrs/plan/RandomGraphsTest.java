package nd4jrs.plan;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** The rewrites of plans, in combinations that nobody thought of. */
final class RandomGraphsTest {
    /** {@code PLANNED_GRAPHS} in the environment gives a longer run. */
    private static final int GRAPHS = Integer.parseInt(System.getenv().getOrDefault("PLANNED_GRAPHS", "8"));
    /** The last is a replay. */
    private static final int CALLS = 4;

    @Test
    void theirOutputsAndGradientsAreThoseOfTheStockSession() {
        assertAll(IntStream.range(0, GRAPHS).<Executable>mapToObj(
                seed -> () -> assertAll("graph " + seed, () -> check(new RandomGraph(seed, DOUBLE, 1 + seed % 2, 4)))));
    }

    private static void check(RandomGraph graph) {
        String[] outputs = graph.outputs.stream().distinct().toArray(String[]::new);
        for (int call = 0; call < CALLS; call++) {
            Stock.assertPlanned(graph.sd, graph.input(), outputs);
        }
        String[] gradients = graph.differentiate().stream().distinct().toArray(String[]::new);
        for (int call = 0; call < CALLS; call++) {
            Stock.assertPlanned(graph.sd.getFunction("grad"), graph.input(), gradients);
        }
    }
}

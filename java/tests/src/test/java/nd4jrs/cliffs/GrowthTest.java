package nd4jrs.cliffs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;
import org.junit.jupiter.api.Test;

/** The benchmark of all ops makes valid large calls out of their cases. */
final class GrowthTest {
    /** Room for a case of a thousand elements to double along five axes. */
    private static final long ELEMENTS = 1 << 14;

    @Test
    void aProductOfSquareMatricesHasThreeDimensions() {
        OpCall product = new OpCall("matmul");
        Values square = new Values(FLOAT, new long[] {2, 2}, new long[4]);
        product.inputs.addAll(List.of(square, square));
        assertEquals(Set.of(List.of("0:0"), List.of("0:1", "1:0"), List.of("1:1")),
                new Growth(product).dimensions.stream().map(GrowthTest::axes).collect(Collectors.toSet()));
    }

    @Test
    void opsWithRulesForTheirValuesReachTheFullSize() {
        OpBenchmark benchmark = new OpBenchmark();
        Rates rates = new Rates(ELEMENTS);
        for (String op : List.of("cholesky", "segment_sum", "invert_permutation", "fill", "diag",
                "reduce_same:0:Sum", "toFloatVector")) {
            List<Series> all = benchmark.series(op);
            assertFalse(all.isEmpty(), op);
            for (Series series : all) {
                Map<String, Object> row = series.measure(rates, ELEMENTS, Double.POSITIVE_INFINITY);
                assertTrue(!row.containsKey("error") && (Long) row.get("bytes") >= ELEMENTS, op + " " + row);
            }
        }
    }

    private static List<String> axes(List<Place> dimension) {
        return dimension.stream().map(place -> place.array + ":" + place.index).collect(Collectors.toList());
    }
}

package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;

/** Reductions over segments of rows. Segment 2 has none. */
final class SegmentCases extends Cases {
    @Override
    protected void define() {
        Input rising = indices(0, 0, 1, 3, 3, 3);
        Input mixed = indices(3, 0, 3, 1, 0, 3);
        for (String kind : List.of("sum", "mean", "prod", "max", "min")) {
            String name = "segment_" + kind;
            op(name).in(normal(6, 3), rising).types(FLOAT);
            op(name).in(normal(6), rising).types(DOUBLE).plain();
            op(name + "_bp").in(normal(6, 2), rising, normal(4, 2)).gradientOf(name).plain();
        }
        for (String kind : List.of("sum", "mean", "sqrt_n", "prod", "max", "min")) {
            String name = "unsorted_segment_" + kind;
            op(name).in(normal(6, 3), mixed).ints(5).types(FLOAT);
            op(name).in(normal(6), mixed, indices(4).shape()).types(DOUBLE).plain();
            // The extreme of no rows is so large that it would swamp the differences.
            op(name + "_bp").in(normal(6, 2), indices(2, 0, 2, 1, 0, 2), normal(3, 2)).ints(3).gradientOf(name);
        }
        for (String kind : List.of("sum", "prod", "max", "min")) {
            op("unsorted_segment_" + kind).in(integers(-5, 5, 6), mixed).ints(4).types(INT32, INT64).plain();
        }
        op("unsorted_segment_mean_bp").in(normal(3, 2), indices(4, 1, 4), normal(5, 2)).ints(5)
                .gradientOf("unsorted_segment_mean").plain();
        op("segment_max").in(normal(300, 2), filled(1, 300).as(INT32)).types(FLOAT).plain();
        // Runs that are summarised, in rows of both orders.
        for (String kind : List.of("sum", "mean", "sqrt_n", "max")) {
            op("unsorted_segment_" + kind).in(uniform(1, 2, 700, 3), integers(0, 1, 700).as(INT32)).ints(2)
                    .types(DOUBLE);
        }
        op("unsorted_segment_mean").in(longs(7, -9, 2, 4, 0, 4), mixed).ints(4).types(INT32)
                .expect(longs(-4, 4, 0, 4)).plain();
        op("segment_prod_bp").in(values(0, 2, 0, 0, 3, 0), rising, normal(4)).gradientOf("segment_prod");
        op("unsorted_segment_max").in(values(-INF, 1), indices(0, 1)).ints(2).plain();
        op("segment_sum").in(normal(6), mixed).fails("must be in rising order");
        op("segment_sum").in(normal(5), rising).fails("a segment for each row");
        op("unsorted_segment_sum").in(normal(6), mixed).ints(3).fails("index 3 is out of range");
    }
}

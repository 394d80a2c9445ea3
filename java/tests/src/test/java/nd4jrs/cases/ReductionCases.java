package nd4jrs.cases;

import static nd4jrs.harness.Family.INDEX_REDUCE;
import static nd4jrs.harness.Family.REDUCE3;
import static nd4jrs.harness.Family.REDUCE_BOOL;
import static nd4jrs.harness.Family.REDUCE_FLOAT;
import static nd4jrs.harness.Family.REDUCE_LONG;
import static nd4jrs.harness.Family.REDUCE_SAME;
import static nd4jrs.harness.Family.SUMMARY_STATS;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.function.Supplier;
import nd4jrs.harness.Cases;
import nd4jrs.harness.LegacyCase;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Legacy reductions of every family. */
final class ReductionCases extends Cases {
    @Override
    protected void define() {
        everyWay(() -> legacy(REDUCE_SAME, 0, "Sum").in(uniform(-2, 4, 3, 4, 5)).types(SIGNED));
        everyWay(() -> legacy(REDUCE_SAME, 1, "Max").in(uniform(1, 99, 3, 4, 5)).types(NUMBERS));
        everyWay(() -> legacy(REDUCE_SAME, 2, "Min").in(uniform(1, 99, 3, 4, 5)).types(NUMBERS));
        everyWay(() -> legacy(REDUCE_SAME, 3, "Prod").in(uniform(0.6, 1.6, 3, 4, 5)).types(FLOAT, DOUBLE, INT64));
        everyWay(() -> legacy(REDUCE_SAME, 4, "ASum").in(normal(3, 4, 5)).types(FLOAT, DOUBLE, INT32));
        everyWay(() -> legacy(REDUCE_SAME, 5, "AMax").in(normal(3, 4, 5)).types(FLOAT, DOUBLE, INT32));
        everyWay(() -> legacy(REDUCE_FLOAT, 0, "Mean").in(uniform(-2, 4, 3, 4, 5)).types(SIGNED));
        everyWay(() -> legacy(REDUCE_FLOAT, 2, "Norm1").in(normal(3, 4, 5)).types(FLOATS));
        everyWay(() -> legacy(REDUCE_FLOAT, 3, "Norm2").in(normal(3, 4, 5)).types(FLOATS));
        everyWay(() -> legacy(REDUCE_BOOL, 0, "Any").in(uniform(0, 0.6, 3, 4, 5)).types(BOOL, INT32));
        everyWay(() -> legacy(REDUCE_BOOL, 1, "All").in(uniform(0.4, 1, 3, 4, 5)).types(BOOL, INT32));
        everyWay(() -> legacy(REDUCE_LONG, 2, "MatchCondition").in(normal(3, 4, 5)).extras(0.25, 1e-5, 3));
        everyWay(() -> legacy(INDEX_REDUCE, 4, "FirstIndex").in(normal(3, 4, 5)).extras(0.75, 1e-5, 3));
        everyWay(() -> legacy(INDEX_REDUCE, 5, "LastIndex").in(normal(3, 4, 5)).extras(0.75, 1e-5, 3));
        everyWay(() -> legacy(SUMMARY_STATS, 0, "Variance").in(normal(3, 4, 5)).types(FLOATS));
        everyWay(() -> legacy(SUMMARY_STATS, 1, "StandardDeviation").in(normal(3, 4, 5)).biased());
        everyWay(() -> distance(0, "ManhattanDistance"));
        everyWay(() -> distance(1, "EuclideanDistance"));
        everyWay(() -> distance(2, "CosineSimilarity"));
        distance(1, "EuclideanDistance").in(normal(4, 6), normal(6)).along(1);
        call("all distances", in -> Transforms.allEuclideanDistances(in[0], in[1], 1)).in(normal(4, 6), normal(3, 6));
        call("equalsWithEps, equal", in -> Nd4j.scalar(in[0].equalsWithEps(in[1], 1e-3)))
                .in(values(1, 2, 3), values(1, 2.0001, 3)).covers(REDUCE3, 4);
        call("equalsWithEps, unequal", in -> Nd4j.scalar(in[0].equalsWithEps(in[1], 1e-3)))
                .in(values(1, 2, 3), values(1, 2.1, 3)).covers(REDUCE3, 4);

        sum().in(normal(3, 4, 5)).along(-1).keepDims();
        sum().in(uniform(0, 1, 100_003)).tolerance(FLOAT, 1e-4);
        sum().in(uniform(0, 1, 20, 4609)).along(1);
        sum().in(uniform(0, 1, 4609, 20)).along(0);
        sum().in(normal(64, 500)).along(0);
        sum().in(normal(5000, 3)).along(1);
        sum().in(uniform(0, 1, 2, 67, 5, 5)).along(0, 2, 3);
        sum().in(longs(1L << 53, 1, 2)).types(INT64);
        legacy(SUMMARY_STATS, 0, "Variance").in(uniform(1000, 1001, 3, 3000)).along(1).tolerance(FLOAT, 1e-3)
                .tolerance(DOUBLE, 1e-9);

        // The CPU backend accumulates in 16 bits, starts a maximum from -Infinity, and reads past a shorter operand.
        sum().in(filled(1, 10_000)).types(FLOAT16).expect(scalar(10_000));
        sum().in(filled(1, 1000)).types(BFLOAT16).expect(scalar(1000));
        legacy(REDUCE_SAME, 1, "Max").in(values(NAN, NAN)).expect(scalar(NAN));
        distance(0, "ManhattanDistance").in(normal(3), normal(2)).fails("lengths should match");
    }

    /** Over the whole array, and along the first, the last and two separate dimensions. */
    private static void everyWay(Supplier<LegacyCase> reduction) {
        reduction.get();
        reduction.get().along(0);
        reduction.get().along(2);
        reduction.get().along(0, 2);
    }

    private LegacyCase sum() {
        return legacy(REDUCE_SAME, 0, "Sum");
    }

    private LegacyCase distance(int number, String name) {
        return legacy(REDUCE3, number, name).in(normal(3, 4, 5), normal(3, 4, 5)).extras(0, 0).types(FLOATS);
    }
}

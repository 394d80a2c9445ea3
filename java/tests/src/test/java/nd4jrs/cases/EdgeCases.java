package nd4jrs.cases;

import static nd4jrs.harness.Family.REDUCE_FLOAT;
import static nd4jrs.harness.Family.REDUCE_SAME;
import static nd4jrs.harness.Family.SCALAR;
import static nd4jrs.harness.Family.SUMMARY_STATS;
import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Family;
import nd4jrs.harness.Input;
import nd4jrs.harness.LegacyCase;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Conditions;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Legacy ops on scalars, vectors, empty arrays and arrays of the highest rank. */
final class EdgeCases extends Cases {
    private static final int HIGHEST_RANK = 32;

    @Override
    protected void define() {
        Map<String, UnaryOperator<INDArray>> methods = new TreeMap<>(Map.of(
                "add", x -> x.add(2),
                "gt", x -> x.gt(0),
                "abs", Transforms::abs,
                "castTo", x -> x.castTo(INT32),
                "sum", x -> x.sum(),
                "mean of the first axis", x -> x.mean(0),
                "max of the last axis", x -> x.max(Math.max(0, x.rank() - 1)),
                "norm2", x -> x.norm2(),
                "argMax", x -> x.argMax(),
                "scan", x -> Nd4j.scalar(x.scan(Conditions.greaterThan(0)).longValue())));
        long[] deep = new long[HIGHEST_RANK];
        Arrays.setAll(deep, axis -> axis % 6 == 1 ? 2 : 1);
        for (Input x : new Input[] {scalar(-2), values(3), normal(1, 1), normal(1, 5), normal(5, 1), normal(deep)}) {
            methods.forEach((name, method) -> call(name, in -> method.apply(in[0])).in(x).types(FLOAT));
        }
        // The CPU backend crashes on this one.
        legacy(SUMMARY_STATS, 0, "Variance").in(filled(3, deep)).expect(scalar(0));

        for (Input x : new Input[] {empty(0), empty(2, 0, 3)}) {
            call("castTo", in -> in[0].castTo(INT32)).in(x).plain();
            call("abs", in -> Transforms.abs(in[0])).in(x).plain();
            legacy(SCALAR, 0, "Add").in(x, scalar(2)).plain().expect(x);
        }
        ofNothing(REDUCE_SAME, 0, "Sum", 0).types(NUMBERS);
        ofNothing(REDUCE_SAME, 3, "Prod", 1).types(NUMBERS);
        ofNothing(REDUCE_SAME, 1, "Max", -INF);
        ofNothing(REDUCE_FLOAT, 0, "Mean", NAN);
        ofNothing(REDUCE_FLOAT, 4, "NormMax", 0);
        call("sum", in -> in[0].sum(2)).in(empty(2, 0, 3)).plain().expect(empty(2, 0));

        call("row and column vectors", in -> in[0].addRowVector(in[1]).divColumnVector(in[2]))
                .in(integers(0, 9, 3, 4), integers(0, 9, 4), integers(1, 3, 3, 1)).types(NUMBERS);
        call("linspace", in -> Nd4j.linspace(in[0].dataType(), 2, 5, 3)).in(scalar(0)).types(SIGNED).plain();
    }

    private LegacyCase ofNothing(Family family, int number, String name, double result) {
        return legacy(family, number, name).in(empty(2, 0, 3)).along(1).plain().expect(filled(result, 2, 3));
    }
}

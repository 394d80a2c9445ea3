package nd4jrs.cases;

import static nd4jrs.harness.Family.INDEX_REDUCE;
import static nd4jrs.harness.Family.REDUCE3;
import static nd4jrs.harness.Family.REDUCE_BOOL;
import static nd4jrs.harness.Family.REDUCE_FLOAT;
import static nd4jrs.harness.Family.REDUCE_LONG;
import static nd4jrs.harness.Family.REDUCE_SAME;
import static nd4jrs.harness.Family.SUMMARY_STATS;
import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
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
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import java.util.function.Supplier;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import nd4jrs.harness.Layout;
import nd4jrs.harness.LegacyCase;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Legacy reductions of every family. */
final class ReductionCases extends Cases {
    @Override
    protected void define() {
        Input positive = uniform(0.1, 0.9, 3, 4, 5);
        Input odd = values(1, -1, NAN, INF, 2, -2, 0, -3).shape(2, 4, 1);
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

        twoWays(() -> legacy(REDUCE_SAME, 6, "AMin").in(uniform(-99, 99, 3, 4, 5)).types(SIGNED));
        twoWays(() -> legacy(REDUCE_SAME, 7, "ReduceSameBenchmarkOp").in(positive).tolerance(1e-5));
        twoWays(() -> legacy(REDUCE_FLOAT, 1, "AMean").in(uniform(-9, 9, 3, 4, 5)).types(SIGNED));
        twoWays(() -> legacy(REDUCE_FLOAT, 4, "NormMax").in(uniform(-9, 9, 3, 4, 5)).types(SIGNED));
        twoWays(() -> legacy(REDUCE_FLOAT, 5, "NormFrobenius").in(normal(3, 4, 5)));
        twoWays(() -> legacy(REDUCE_FLOAT, 6, "NormP").in(normal(3, 4, 5)).extras(3).types(FLOATS));
        twoWays(() -> legacy(REDUCE_FLOAT, 7, "SquaredNorm").in(uniform(0, 2.9, 3, 4, 5)).types(NUMBERS));
        twoWays(() -> legacy(REDUCE_FLOAT, 8, "Entropy").in(positive).types(FLOATS));
        twoWays(() -> legacy(REDUCE_FLOAT, 9, "LogEntropy").in(positive).types(FLOATS));
        twoWays(() -> legacy(REDUCE_FLOAT, 10, "ShannonEntropy").in(positive).types(FLOATS));
        twoWays(() -> legacy(REDUCE_FLOAT, 12, "ReduceFloatBenchmarkOp").in(positive).tolerance(1e-5));
        twoWays(() -> legacy(REDUCE_BOOL, 2, "IsFinite").in(odd));
        twoWays(() -> legacy(REDUCE_BOOL, 3, "IsInfOrNan").in(odd));
        twoWays(() -> legacy(REDUCE_BOOL, 4, "IsNan").in(odd));
        twoWays(() -> legacy(REDUCE_BOOL, 5, "IsInf").in(odd));
        twoWays(() -> legacy(REDUCE_BOOL, 6, "IsPositive").in(odd));
        twoWays(() -> legacy(REDUCE_BOOL, 7, "IsNegative").in(odd));
        twoWays(() -> legacy(REDUCE_LONG, 0, "CountNonZero").in(integers(0, 1, 3, 4, 5)).types(ALL));
        twoWays(() -> legacy(REDUCE_LONG, 1, "CountZero").in(integers(0, 1, 3, 4, 5)).types(ALL));
        twoWays(() -> legacy(INDEX_REDUCE, 0, "IndexMax").in(integers(0, 9, 3, 4, 5)).types(NUMBERS));
        twoWays(() -> legacy(INDEX_REDUCE, 1, "IndexMin").in(integers(0, 9, 3, 4, 5)).types(NUMBERS));
        twoWays(() -> legacy(INDEX_REDUCE, 2, "IndexAbsoluteMax").in(distinct(3, 4, 5)).types(SIGNED));
        twoWays(() -> legacy(INDEX_REDUCE, 3, "IndexAbsoluteMin").in(distinct(3, 4, 5)).types(SIGNED));
        twoWays(() -> distance(3, "Dot"));
        distance(4, "EqualsWithEps").extras(0, 0, 0.75);
        twoWays(() -> distance(5, "CosineDistance"));
        twoWays(() -> distance(6, "JaccardDistance").in(positive, positive));
        twoWays(() -> distance(7, "Hamming").in(integers(0, 2, 3, 4, 5), integers(0, 2, 3, 4, 5)).types(SIGNED));
        calls("all pairs", in -> new INDArray[] {
            Transforms.allCosineSimilarities(in[0], in[1], 0), Transforms.allCosineDistances(in[0], in[1], 0),
            Transforms.allManhattanDistances(in[0], in[1], 0),
        }).in(normal(6, 4), normal(6, 3));
        call("equals", in -> Nd4j.scalar(in[0].equals(in[1]))).in(values(1, INF, -INF), values(1, INF, -INF));
        call("equals", in -> Nd4j.scalar(in[0].equals(in[1]))).in(values(1, NAN), values(1, NAN));
        call("equals", in -> Nd4j.scalar(in[0].equals(in[1]))).in(values(1, 0), values(1, 1)).types(ALL).plain();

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
        // It also takes 0 log 0 for NaN, and large integers that differ slightly for equal.
        legacy(REDUCE_FLOAT, 10, "ShannonEntropy").in(values(0.5, 0, 0.5)).expect(scalar(1));
        call("equals", in -> Nd4j.scalar(in[0].equals(in[1]))).in(longs(1, 1L << 60), longs(1, (1L << 60) + 1))
                .types(INT64).expect(scalar(0).as(BOOL));
        // Along axes, it starts an unsigned maximum from 1, wraps a floating-point sum in the input's type, and forgets
        // epsilon.
        legacy(REDUCE_SAME, 1, "Max").in(filled(0, 2, 3)).along(1).types(INTS).expect(filled(0, 2));
        legacy(REDUCE_FLOAT, 0, "Mean").in(filled(99, 2, 3)).along(1).types(INTS).expect(filled(99, 2).as(FLOAT));
        legacy(REDUCE_FLOAT, 7, "SquaredNorm").in(filled(9, 2, 3)).along(1).types(INT8)
                .expect(filled(243, 2).as(FLOAT));
        distance(4, "EqualsWithEps").in(filled(0, 2, 2), values(0.5, 0.5, 0.5, 2).shape(2, 2)).extras(0, 0, 0.75)
                .along(1).expect(values(0, 1));
        distance(0, "ManhattanDistance").in(normal(3), normal(2)).fails("lengths should match");
    }

    /** Over the whole array, and along the first, the last and two separate dimensions. */
    private static void everyWay(Supplier<LegacyCase> reduction) {
        reduction.get();
        reduction.get().along(0);
        reduction.get().along(2);
        reduction.get().along(0, 2);
    }

    private static void twoWays(Supplier<LegacyCase> reduction) {
        reduction.get().plain();
        reduction.get().along(0, 2).layouts(Layout.PERMUTED);
    }

    private LegacyCase sum() {
        return legacy(REDUCE_SAME, 0, "Sum");
    }

    private LegacyCase distance(int number, String name) {
        return legacy(REDUCE3, number, name).in(normal(3, 4, 5), normal(3, 4, 5)).extras(0, 0).types(FLOATS);
    }
}

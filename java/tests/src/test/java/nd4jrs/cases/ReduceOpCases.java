package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Reductions as custom ops, and their gradients. */
final class ReduceOpCases extends Cases {
    @Override
    protected void define() {
        for (String reduction : List.of("sum", "prod", "max", "min", "mean", "norm1", "norm2", "norm_max", "sqnorm",
                "variance", "stdev")) {
            String name = "reduce_" + reduction;
            op(name).in(normal(2, 3, 4)).ints(0, -1).types(FLOAT);
            op(name).in(normal(2, 3, 4), indices(1)).flags(true).types(DOUBLE, FLOAT16).plain();
            op(name).in(normal(2, 3)).floats(1).types(FLOAT).plain();
            op(name + "_bp").in(normal(2, 3, 2), normal(3)).ints(0, -1).gradientOf(name);
            op(name + "_bp").in(normal(2, 3), scalar(2)).gradientOf(name).plain();
            op(name + "_bp").in(normal(3, 4), normal(3, 1), indices(1)).flags(true).types(FLOAT, FLOAT16).plain();
        }
        for (String name : List.of("reduce_variance", "reduce_stdev")) {
            op(name).in(normal(3, 4)).ints(1).flags(false, true).plain();
            op(name).in(normal(3, 4)).ints(1).floats(0, 1).plain();
            op(name + "_bp").in(normal(3, 4), normal(3)).ints(1).flags(false, true).gradientOf(name).plain();
        }
        op("reduce_sum").in(integers(-9, 9, 3, 4)).ints(1).types(INT32, INT64).plain();
        op("reduce_sum").in(normal(4)).flags(true).plain();
        op("reduce_sum").in(normal(3, 4), empty().as(INT32)).plain();
        op("reduce_sum").in(empty(0, 3)).ints(1).plain();
        op("reduce_sum").in(normal(2, 3)).ints(2).fails("axis 2");
        op("reduce_sum_bp").in(normal(2, 3), normal(3)).ints(1).fails("but the gradient is");
        op("reduce_max_bp").in(values(1, 5, 5, 2, 2, 2).shape(2, 3), values(3, 4)).ints(1).plain();
        // The CPU backend crashes on the first two, and divides by zero in the others.
        op("reduce_sum").in(empty(0, 3)).expect(scalar(0)).plain();
        op("reduce_prod").in(empty(0, 3)).expect(scalar(1)).plain();
        op("reduce_prod_bp").in(values(2, 0, 3, 0, 5, 0).shape(2, 3), normal(2)).ints(1).gradientOf("reduce_prod");
        op("reduce_norm2_bp").in(values(0, 0), scalar(1)).expect(values(0, 0)).plain();
        op("reduce_stdev_bp").in(values(3, 3), scalar(1)).expect(values(0, 0)).plain();

        op("reduce_dot_bp").in(normal(2, 3), normal(2, 3), normal(2)).ints(1)
                .gradientOf(in -> new INDArray[] {in[0].mul(in[1]).sum(1)}, 1);
        op("reduce_dot_bp").in(normal(2, 3), normal(2, 3), scalar(2)).inPlace();
        op("reduce_dot_bp").in(normal(2, 3), normal(3), scalar(2)).fails("y must have shape [2, 3]");

        op("reduce_logsumexp").in(normal(2, 3, 4)).ints(1).types(FLOAT, FLOAT16);
        op("reduce_logsumexp").in(normal(2, 3), indices(0)).floats(1).plain();
        op("reduce_logsumexp").in(normal(2, 3)).plain();
        // The CPU backend shifts every row by the largest element of all, so the second gives minus infinity.
        op("reduce_logsumexp").in(values(1000, -INF, -1000, -INF, -INF, -INF).shape(3, 2)).ints(1)
                .expect(values(1000, -1000, -INF)).plain();

        for (int mode = 0; mode <= 4; mode++) {
            op("norm").in(normal(2, 3, 4)).floats(mode).ints(0, 2).types(FLOAT).plain();
        }
        op("norm").in(normal(3, 4)).floats(1).types(FLOAT);
        op("norm").in(normal(3, 4)).floats(0).ints(1).fails("needs two axes");
        op("norm").in(normal(3, 4)).floats(7).fails("but is 7");

        op("argamax").in(normal(4, 5)).ints(1);
        op("argamax").in(normal(4, 5), indices(0)).flags(true).dtypeArgs(INT32).plain();
        op("argamax").in(normal(4, 5)).flags(true).plain();
        op("argamax").in(empty(2, 0)).ints(1).fails("has no elements along axes [1]");
        // The CPU backend's answer is not always the smallest in magnitude.
        op("argamin").in(values(-3, 1, 2, 4, -5, -0.5).shape(2, 3)).ints(1).expect(longs(1, 2).as(INT64));

        for (int interpolation = 0; interpolation < 3; interpolation++) {
            op("percentile").in(normal(2, 3, 4)).floats(40, interpolation).ints(0, -1).types(FLOAT).plain();
        }
        op("percentile").in(normal(3, 7)).floats(50, 2, 1).ints(1);
        op("percentile").in(normal(3, 7)).floats(100).plain();
        op("percentile").in(normal(3)).floats(101).fails("but is 101");
    }
}

package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;

/** Elementwise custom ops of two arrays, other than the four operations, and the gradients of all. */
final class BroadcastableCases extends Cases {
    @Override
    protected void define() {
        for (String name : List.of("reversesubtract", "squaredsubtract", "reversedivide", "divide_no_nan",
                "floordiv", "truncatediv", "floormod", "mod", "reversemod", "Pow", "maximum", "minimum", "assign")) {
            op(name).in(uniform(1, 9, 2, 1, 4), uniform(1, 3, 3, 1)).types(FLOAT);
            op(name).in(integers(1, 9, 7), integers(1, 3, 7)).types(DOUBLE, INT32).plain();
            op(name).in(empty(), scalar(2)).types(FLOAT).plain().needsJar();
        }
        for (String name : List.of("floormod", "mod", "truncatediv", "reversemod")) {
            op(name).in(values(-7, 7, -7, 6), values(2, -2, -2, -3)).types(FLOAT, INT32).plain();
        }
        op("realdiv").in(normal(3, 4), uniform(1, 2, 4));
        // Closed forms, since the CPU backend ends its series after six digits.
        op("igamma").in(values(1, 2), scalar(3)).expect(values(1 - Math.exp(-3), 1 - 4 * Math.exp(-3)));
        op("igammac").in(values(1, 2), scalar(3)).expect(values(Math.exp(-3), 4 * Math.exp(-3)));
        op("tf_atan2").in(normal(3, 4), normal(4));
        op("divide_no_nan").in(values(1, 0, 6), values(0, 0, 3)).plain();
        op("assign").in(normal(2, 3), scalar(4)).inPlace();
        op("multiply").in(values(3, 5), values(2.5, 1.5).as(FLOAT)).types(INT32).plain();
        op("add").in(normal(3), indices(1, 2, 3)).plain();
        // The CPU backend truncates the quotient of integers, and takes remainders through floats.
        op("floordiv").in(values(-7), values(2)).types(SIGNED_INTS).expect(values(-4)).plain();
        op("floormod").in(longs((1L << 53) + 1), longs(10)).types(INT64).expect(longs(3)).plain();

        for (String name : List.of("boolean_and", "boolean_or", "boolean_xor")) {
            op(name).in(integers(0, 1, 3, 4), integers(0, 1, 4)).types(BOOL, FLOAT);
        }
        for (String name : List.of("equals", "not_equals", "less", "less_equal", "greater", "greater_equal")) {
            op(name).in(integers(0, 2, 3, 4), integers(0, 2, 4)).types(FLOAT, INT64);
            op(name).in(values(NAN, 1, INF), values(NAN, NAN, INF)).plain();
            op(name).in(empty(0, 3), normal(3)).types(FLOAT).plain();
        }
        op("equals").in(normal(2), indices(1, 2)).fails("with INT32[2]");

        for (String name : List.of("add", "subtract", "reversesubtract", "squaredsubtract", "multiply", "divide",
                "realdiv", "reversedivide", "floordiv", "floormod", "mod", "reversemod", "Pow", "maximum", "minimum",
                "assign")) {
            op(name + "_bp").in(uniform(1, 4, 2, 3), uniform(1, 4, 2, 3), normal(2, 3)).gradientOf(name).plain();
            op(name + "_bp").in(uniform(1, 4, 2, 1), uniform(1, 4, 3), normal(2, 3)).gradientOf(name);
            op(name + "_bp").in(uniform(1, 4, 3), scalar(2.3), normal(3)).gradientOf(name).plain();
        }
        op("multiply_bp").in(normal(2, 3), normal(2, 3), normal(2, 3)).types(FLOAT, FLOAT16).inPlace();
        op("divide_bp").in(normal(2, 3), uniform(1, 2, 3), normal(2, 3)).types(FLOAT, FLOAT16).inPlace();
        op("maximum_bp").in(values(1, 2), values(1, 3), values(5, 7)).plain();
        op("Pow_bp").in(values(-2, 3), values(2, 2), values(5, 7)).plain();
        op("add_bp").in(empty(0, 2), normal(2), empty(0, 2)).expect(empty(0, 2), values(0, 0)).plain();
        op("add_bp").in(normal(2, 3), normal(3), normal(2, 2)).fails("to shape [2, 3]");
    }
}

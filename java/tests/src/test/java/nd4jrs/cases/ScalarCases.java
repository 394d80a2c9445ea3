package nd4jrs.cases;

import static nd4jrs.harness.Family.SCALAR;
import static nd4jrs.harness.Family.SCALAR_BOOL;
import static nd4jrs.harness.Input.bools;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;

/** Legacy ops of an array and a number. */
final class ScalarCases extends Cases {
    @Override
    protected void define() {
        arithmetic(0, "Add");
        arithmetic(1, "Subtract");
        arithmetic(2, "Multiply");
        arithmetic(3, "Divide");
        arithmetic(4, "ReverseDivide");
        arithmetic(5, "ReverseSubtract");
        arithmetic(6, "MaxPairwise");
        arithmetic(13, "MinPairwise");
        arithmetic(14, "CopyPws");
        legacy(SCALAR, 14, "CopyPws").in(bools(5, 7), scalar(1)).types(BOOL).inPlace();
        legacy(SCALAR, 18, "FMod").in(uniform(-9, 9, 5, 7), scalar(4)).types(SIGNED).inPlace();
        legacy(SCALAR, 31, "Pow").in(uniform(0.1, 4, 5, 7), scalar(1.5)).types(FLOATS).inPlace();
        legacy(SCALAR, 31, "Pow").in(uniform(-4, 4, 5, 7), scalar(3)).types(SIGNED);
        legacy(SCALAR, 35, "LeakyRELU").in(normal(5, 7), scalar(0.25)).types(FLOATS).inPlace();
        legacy(SCALAR, 39, "RELU").in(uniform(-9, 9, 5, 7), scalar(0)).types(SIGNED).inPlace();
        legacy(SCALAR, 39, "RELU").in(normal(5, 7), scalar(0.5));
        legacy(SCALAR, 39, "RELU").in(normal(8, 20, 24, 24), scalar(0)).types(FLOAT).inPlace();
        legacy(SCALAR, 40, "RELU6").in(uniform(-9, 9, 5, 7), scalar(0)).types(FLOATS).inPlace();
        legacy(SCALAR, 0, "Add").in(longs((1L << 53) + 1, -(1L << 62)), scalar(2)).types(INT64);

        // A bias reaches f-order data this way: one scalar for each sub-array.
        legacy(SCALAR, 0, "Add").in(normal(5, 7), normal(7)).along(0).types(FLOATS).inPlace();
        legacy(SCALAR, 2, "Multiply").in(normal(5, 7), normal(5)).along(1).inPlace();
        // The CPU backend writes nothing when the sub-arrays have no constant step.
        legacy(SCALAR, 1, "Subtract").in(filled(9, 2, 3, 2), values(1, 2, 3)).along(0, 2)
                .expect(values(8, 8, 7, 7, 6, 6, 8, 8, 7, 7, 6, 6).shape(2, 3, 2));

        comparison(1, "GreaterThan");
        comparison(2, "LessThan");
        comparison(4, "GreaterThanOrEqual");
        comparison(11, "LessThanOrEqual");
    }

    private void arithmetic(int number, String name) {
        legacy(SCALAR, number, name).in(uniform(1, 9, 5, 7), scalar(3)).types(NUMBERS).inPlace();
    }

    private void comparison(int number, String name) {
        legacy(SCALAR_BOOL, number, name).in(integers(0, 4, 5, 7), scalar(2)).types(NUMBERS);
        legacy(SCALAR_BOOL, number, name).in(values(-INF, NAN, INF), scalar(2));
    }
}

package nd4jrs.cases;

import static nd4jrs.harness.Family.TRANSFORM_BOOL;
import static nd4jrs.harness.Family.TRANSFORM_FLOAT;
import static nd4jrs.harness.Family.TRANSFORM_SAME;
import static nd4jrs.harness.Family.TRANSFORM_STRICT;
import static nd4jrs.harness.Input.bools;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.UINT8;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import nd4jrs.harness.LegacyCase;

/** Legacy ops of one array. */
final class TransformCases extends Cases {
    /** ND4J writes the constants of these formulas as floats, even in DOUBLE. */
    private static final double FLOAT_CONSTANTS = 1e-6;

    @Override
    protected void define() {
        strict(13, "SwishDerivative");
        strict(23, "Exp");
        strict(24, "Log").in(uniform(0.1, 9, 5, 7));
        strict(26, "Sigmoid");
        strict(27, "Sin");
        strict(28, "SoftPlus");
        strict(29, "Tanh");
        strict(33, "HardTanh");
        strict(34, "SoftSign");
        strict(36, "HardSigmoid").tolerance(FLOAT_CONSTANTS);
        strict(37, "RationalTanh").tolerance(FLOAT_CONSTANTS);
        strict(38, "RectifiedTanh");
        strict(42, "SELU").tolerance(FLOAT_CONSTANTS);
        strict(43, "Swish");
        strict(53, "GELU").tolerance(FLOAT_CONSTANTS);
        strict(54, "GELUDerivative").tolerance(FLOAT_CONSTANTS);
        strict(57, "Mish");
        strict(58, "MishDerivative");

        strict(23, "Exp").in(values(-INF, 0, INF, NAN));
        strict(23, "Exp").in(scalar(1.5));
        strict(23, "Exp").in(normal(2, 3, 1, 4, 5));
        strict(24, "Log").in(values(1, INF, NAN, -1));
        strict(26, "Sigmoid").in(values(-1000, 0, 1000)).expect(values(0, 0.5, 1));
        strict(28, "SoftPlus").in(values(-1000, 0, 1000)).expect(values(0, Math.log(2), 1000));
        strict(29, "Tanh").in(values(-1000, 0, 1000)).expect(values(-1, 0, 1));
        strict(29, "Tanh").in(normal(257, 515)).types(FLOAT, FLOAT16);

        same(0, "Abs");
        same(1, "Sign");
        same(3, "Neg");
        same(5, "TimesOneMinus");
        same(6, "Cube");
        same(18, "Floor");
        legacy(TRANSFORM_FLOAT, 1, "Sqrt").in(uniform(0, 9, 5, 7)).types(FLOATS).inPlace();
        legacy(TRANSFORM_FLOAT, 1, "Sqrt").in(integers(0, 99, 5, 7)).types(INT32, UINT8);
        legacy(TRANSFORM_BOOL, 7, "Not").in(bools(5, 7)).types(BOOL).inPlace();

        // The extra arguments are the value to compare with, the one to set if any, epsilon, and the condition.
        Input mixed = values(-2, -1, -0.5, 0, 0.5, 1, 2, INF, -INF, NAN).shape(2, 5);
        for (int condition = 0; condition <= 9; condition++) {
            legacy(TRANSFORM_SAME, 13, "CompareAndSetTransform").in(mixed).extras(1, 7, 1e-5, condition).inPlace();
            legacy(TRANSFORM_BOOL, 5, "MatchConditionBool").in(mixed).extras(1, 1e-5, condition);
        }
        legacy(TRANSFORM_BOOL, 5, "MatchConditionBool").in(integers(0, 4, 5, 7)).extras(2, 0, 3).types(NUMBERS);
    }

    private LegacyCase strict(int number, String name) {
        return legacy(TRANSFORM_STRICT, number, name).in(uniform(-4, 4, 5, 7)).types(FLOATS).inPlace();
    }

    private void same(int number, String name) {
        legacy(TRANSFORM_SAME, number, name).in(uniform(-4, 4, 5, 7)).types(SIGNED).inPlace();
    }
}

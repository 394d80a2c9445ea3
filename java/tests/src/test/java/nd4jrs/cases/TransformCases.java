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
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.UINT8;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import nd4jrs.harness.Layout;
import nd4jrs.harness.LegacyCase;

/** Legacy ops of one array. */
final class TransformCases extends Cases {
    /** ND4J writes the constants of these formulas as floats, even in DOUBLE. */
    private static final double FLOAT_CONSTANTS = 1e-6;

    @Override
    protected void define() {
        Input halves = values(-2.5, -1.5, -0.75, -0.5, 0, 0.25, 0.5, 1.5, 2.5);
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

        rare(2, "ScaledTanh").extras(1.5, 0.75);
        rare(3, "Affine").extras(1.5, -0.75);
        rare(4, "TanhDerivative");
        rare(5, "HardTanhDerivative");
        rare(6, "SigmoidDerivative");
        rare(7, "SoftSignDerivative");
        rare(8, "TanDerivative").in(uniform(-1.4, 1.4, 5, 7));
        rare(9, "SELUDerivative");
        rare(10, "HardSigmoidDerivative");
        rare(11, "RationalTanhDerivative").tolerance(FLOAT_CONSTANTS);
        rare(12, "RectifiedTanhDerivative");
        rare(14, "ACoshDerivative").in(uniform(1.1, 9, 5, 7));
        rare(15, "ASinhDerivative");
        rare(16, "SinhDerivative");
        rare(17, "LogSigmoidDerivative");
        rare(18, "SpecialDerivative");
        rare(19, "Stabilize").extras(-2);
        rare(20, "StabilizeFP16");
        rare(21, "CubeDerivative");
        rare(22, "Cosine");
        rare(25, "SetRange").extras(0, 1);
        rare(25, "SetRange").extras(-1, 3);
        rare(30, "ACos").in(uniform(-1.2, 1.2, 5, 7));
        rare(31, "ASin").in(uniform(-1.2, 1.2, 5, 7));
        rare(32, "ATan");
        rare(39, "Sinh");
        rare(40, "Cosh");
        rare(41, "Tan").in(uniform(-1.4, 1.4, 5, 7));
        rare(44, "Log1p").in(uniform(-0.9, 9, 5, 7));
        rare(45, "Erf");
        rare(46, "ACosh").in(uniform(0.5, 9, 5, 7));
        rare(47, "ASinh");
        rare(48, "Rint").in(halves);
        rare(49, "LogSigmoid");
        rare(50, "Erfc");
        rare(51, "Expm1");
        rare(52, "ATanh").in(uniform(-0.9, 0.9, 5, 7));
        rare(55, "PreciseGELU");
        // The CPU backend's is not quite the derivative of its PreciseGELU. These are central differences of that.
        rare(56, "PreciseGELUDerivative").in(values(-2, 0.5, 3)).types(DOUBLE).tolerance(1e-8)
                .expect(values(-0.0816036517, 0.8603482207, 1.0309561818));
        rare(3, "Affine").extras(2).fails("needs 2 extra arguments, but got 1");
        rare(35, "no such op").fails("no legacy op 35 in the family transform_strict");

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
        same(2, "Ones");
        same(4, "Round").in(halves);
        same(7, "OneMinus");
        same(11, "Reciprocal").in(uniform(1, 4, 5, 7));
        same(12, "Square");
        same(15, "Identity").types(NUMBERS);
        same(17, "Ceiling");
        same(19, "ClipByValue").extras(-1, 2);
        same(21, "Copy");
        legacy(TRANSFORM_FLOAT, 3, "RSqrt").in(uniform(1, 9, 5, 7)).types(SIGNED).layouts(Layout.GAPPED);
        legacy(TRANSFORM_FLOAT, 1, "Sqrt").in(uniform(0, 9, 5, 7)).types(FLOATS).inPlace();
        legacy(TRANSFORM_FLOAT, 1, "Sqrt").in(integers(0, 99, 5, 7)).types(INT32, UINT8);
        legacy(TRANSFORM_BOOL, 7, "Not").in(bools(5, 7)).types(BOOL).inPlace();

        // The extra arguments are the value to compare with, the one to set if any, epsilon, and the condition.
        Input mixed = values(-2, -1, -0.5, 0, 0.5, 1, 2, INF, -INF, NAN).shape(2, 5);
        for (int condition = 0; condition <= 13; condition++) {
            set(mixed, condition).inPlace();
            legacy(TRANSFORM_BOOL, 5, "MatchConditionBool").in(mixed).extras(1, 1e-5, condition).plain();
        }
        legacy(TRANSFORM_BOOL, 5, "MatchConditionBool").in(mixed).extras(1, 1e-5, 14);
        legacy(TRANSFORM_BOOL, 5, "MatchConditionBool").in(mixed).extras(1, 1e-5, 15);
        // The CPU backend sets the wrong value where elements are finite, and lacks the opposite condition.
        set(values(2, INF, NAN), 14).expect(values(7, INF, NAN));
        set(values(2, INF, NAN), 15).expect(values(2, 7, 7));
        test(1, "IsInf", mixed);
        test(2, "IsNan", mixed);
        test(3, "IsFinite", mixed);
        test(4, "IsInfOrNan", mixed);
        test(6, "IsPositive", mixed);
        test(8, "IsNegative", mixed);
        legacy(TRANSFORM_BOOL, 5, "MatchConditionBool").in(integers(0, 4, 5, 7)).extras(2, 0, 3).types(NUMBERS);
    }

    private LegacyCase strict(int number, String name) {
        return legacy(TRANSFORM_STRICT, number, name).in(uniform(-4, 4, 5, 7)).types(FLOATS).inPlace();
    }

    /** All formulas share one kernel, so the rarer ones need not run in every layout. */
    private LegacyCase rare(int number, String name) {
        return legacy(TRANSFORM_STRICT, number, name).in(uniform(-4, 4, 5, 7)).types(FLOATS).plain();
    }

    private LegacyCase same(int number, String name) {
        return legacy(TRANSFORM_SAME, number, name).in(uniform(-4, 4, 5, 7)).types(SIGNED).plain().inPlace();
    }

    private LegacyCase set(Input x, int condition) {
        return legacy(TRANSFORM_SAME, 13, "CompareAndSetTransform").in(x).extras(1, 7, 1e-5, condition).plain();
    }

    private void test(int number, String name, Input floats) {
        legacy(TRANSFORM_BOOL, number, name).in(floats).types(FLOATS).plain();
        legacy(TRANSFORM_BOOL, number, name).in(integers(-2, 2, 9)).types(INT32, UINT8).plain();
    }
}

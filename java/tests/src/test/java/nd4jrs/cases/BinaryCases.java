package nd4jrs.cases;

import static nd4jrs.harness.Family.BROADCAST;
import static nd4jrs.harness.Family.BROADCAST_BOOL;
import static nd4jrs.harness.Family.PAIRWISE;
import static nd4jrs.harness.Family.PAIRWISE_BOOL;
import static nd4jrs.harness.Family.SCALAR;
import static nd4jrs.harness.Family.SCALAR_BOOL;
import static nd4jrs.harness.Input.bools;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import java.util.function.Consumer;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import nd4jrs.harness.LegacyCase;
import nd4jrs.support.RawOps;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * The formulas of the legacy ops of two operands, in each family that has them. Layouts are the business of
 * {@link ScalarCases} and {@link BroadcastCases}.
 */
final class BinaryCases extends Cases {
    private static final int NONE = -1;
    private static final Input POSITIVE = uniform(1, 9, 4, 5);
    private static final Input ANY_SIGN = uniform(-9, 9, 4, 5);

    @Override
    protected void define() {
        // The numbers are those among the pairwise, the scalar and the broadcast ops.
        formula("Add", 0, NONE, NONE, POSITIVE, NUMBERS);
        formula("CopyPws", 1, NONE, NONE, POSITIVE, NUMBERS);
        formula("Copy2", 9, NONE, NONE, POSITIVE, NUMBERS);
        formula("Divide", 2, NONE, NONE, POSITIVE, NUMBERS);
        formula("Multiply", 3, NONE, NONE, POSITIVE, NUMBERS);
        formula("Subtract", 6, NONE, NONE, POSITIVE, NUMBERS);
        formula("MaxPairwise", 7, NONE, NONE, POSITIVE, NUMBERS);
        formula("MinPairwise", 8, NONE, NONE, POSITIVE, NUMBERS);
        formula("ReverseSubtract", 5, NONE, 5, POSITIVE, NUMBERS);
        formula("ReverseDivide", 11, NONE, 4, POSITIVE, NUMBERS);
        formula("Pow", NONE, NONE, 7, uniform(-2, 2, 4, 5), FLOATS);
        formula("ReversePow", NONE, 45, NONE, uniform(0, 4, 4, 5), NUMBERS);
        formula("PowDerivative", 31, 32, 34, uniform(0.1, 2, 4, 5), FLOATS);
        formula("Remainder", 14, 17, NONE, ANY_SIGN, SIGNED);
        formula("FMod", 15, NONE, NONE, ANY_SIGN, SIGNED);
        formula("Mod", 23, 15, 22, ANY_SIGN, SIGNED);
        formula("ReverseMod", 21, 16, 20, POSITIVE, NUMBERS);
        formula("FloorMod", 19, 21, 18, ANY_SIGN, SIGNED);
        formula("TruncateMod", 36, 43, NONE, ANY_SIGN, SIGNED);
        formula("TruncateDiv", 17, 19, 23, ANY_SIGN, SIGNED);
        formula("FloorDiv", 18, 20, 19, ANY_SIGN, FLOATS);
        formula("SafeDivide", 22, 23, 21, POSITIVE, NUMBERS);
        formula("DivideNoNan", 38, 46, 31, POSITIVE, NUMBERS);
        formula("SquaredSubtract", 20, 22, 17, ANY_SIGN, SIGNED);
        formula("SquaredReverseSubtract", NONE, 44, NONE, ANY_SIGN, SIGNED);
        formula("AMaxPairwise", 34, 24, 16, ANY_SIGN, SIGNED);
        formula("AMinPairwise", 35, 25, 15, ANY_SIGN, SIGNED);
        formula("Atan2", 16, 26, 26, ANY_SIGN, FLOATS);
        formula("LogicalOr", 27, 27, 27, ANY_SIGN, SIGNED);
        formula("LogicalXor", 28, 28, 28, ANY_SIGN, SIGNED);
        formula("LogicalNot", 29, 29, 29, uniform(-2, 2, 4, 5), SIGNED);
        formula("LogicalAnd", 30, 30, 30, ANY_SIGN, SIGNED);
        formula("RelativeError", 24, NONE, NONE, ANY_SIGN, FLOATS);
        formula("LogPoissonLoss", 32, NONE, NONE, POSITIVE, FLOATS);
        formula("LogPoissonLossFull", 33, NONE, NONE, POSITIVE, FLOATS);
        formula("ELU", NONE, 7, NONE, ANY_SIGN, FLOATS);
        formula("ELUDerivative", NONE, 8, NONE, ANY_SIGN, FLOATS);
        formula("SXELogitsSmoother", NONE, 34, NONE, ANY_SIGN, FLOATS);
        formula("LeakyRELUDerivative", NONE, 36, NONE, ANY_SIGN, SIGNED);
        formula("LogX", NONE, 38, NONE, POSITIVE, FLOATS);
        formula("Step", NONE, 41, NONE, POSITIVE, NUMBERS);
        formula("RELUDerivative", NONE, 49, NONE, POSITIVE, NUMBERS);
        formula("LstmClip", NONE, 42, NONE, ANY_SIGN, SIGNED);
        formula("ReplaceNans", 37, 37, NONE, POSITIVE, List.of(FLOAT));
        legacy(SCALAR, 37, "ReplaceNans").in(values(1, NAN, INF), scalar(3)).types(FLOATS);
        legacy(PAIRWISE, 22, "SafeDivide").in(values(6, 0, 6), values(0, 0, 3)).types(NUMBERS).plain();
        legacy(PAIRWISE, 14, "Remainder").in(values(5, 7, -5, -7, 7), values(2, 2, 2, 2, -4)).types(SIGNED).plain();
        legacy(PAIRWISE, 25, "BinaryRelativeError").in(POSITIVE, POSITIVE).extras(0.25).plain();
        legacy(PAIRWISE, 26, "BinaryMinimumAbsoluteRelativeError").in(POSITIVE, POSITIVE).extras(0.125, 3).plain();
        legacy(PAIRWISE, 0, "Add").in(normal(2, 6), normal(3, 4)).plain();

        // The CPU backend's series stops after a fixed number of terms, so it is good only for small arguments.
        Consumer<LegacyCase> series = c -> c.tolerance(1e-4).types(FLOAT, DOUBLE);
        formula("IGamma", new int[] {39, 47, 32}, uniform(3, 6, 4, 5), series);
        formula("IGammac", new int[] {40, 48, 33}, uniform(3, 6, 4, 5), series);
        legacy(PAIRWISE, 40, "IGammac").in(values(1, 2, 3, 3, 100, 1e8), values(40, 30, 0, INF, 110, 1e8))
                .expect(values(Math.exp(-40), 31 * Math.exp(-30), 1, 0, 0.15827867006008706, 0.4999867019240))
                .tolerance(1e-9).plain();

        // It also truncates where it should floor, and passes integers through floats.
        legacy(SCALAR, 20, "FloorDiv").in(values(-7, 7), scalar(2)).types(SIGNED_INTS).expect(values(-4, 3));
        legacy(SCALAR, 17, "Remainder").in(longs((1L << 60) + 1), scalar(10)).types(INT64).expect(values(-3));
        legacy(SCALAR, 19, "TruncateDiv").in(longs(1L << 60), scalar(2)).types(INT64).expect(longs(1L << 59));

        conditions();
        List<String> tests = List.of("EqualTo", "GreaterThan", "LessThan", "Epsilon", "GreaterThanOrEqual",
                "MatchCondition", "NotEqualTo", "And", "Or", "Xor", "Not", "LessThanOrEqual");
        for (int number : new int[] {0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11}) {
            Input x = integers(0, 2, 4, 5);
            legacy(PAIRWISE_BOOL, number, tests.get(number)).in(x, x).types(number == 3 ? SIGNED : ALL).plain();
            legacy(SCALAR_BOOL, number, tests.get(number)).in(x, scalar(1)).types(FLOAT, INT64).plain();
            legacy(BROADCAST_BOOL, number, tests.get(number)).in(x, integers(0, 2, 4)).along(0).plain();
        }
        legacy(PAIRWISE_BOOL, 9, "Xor").in(integers(0, 2, 4, 5), integers(0, 2, 4, 5)).extras(2).plain();
        legacy(SCALAR_BOOL, 7, "And").in(bools(4, 5), bools(4)).along(1).types(BOOL);
    }

    /** The extra arguments are the value to compare with, the one to set if any, epsilon, and the condition. */
    private void conditions() {
        Input mixed = values(-2, -1, 0, 0.5, 1, 2, INF, NAN);
        for (int condition = 0; condition <= 11; condition++) {
            legacy(PAIRWISE, 12, "CompareAndSet").in(normal(8), mixed).extras(1, 0, 1e-5, condition).plain();
            legacy(PAIRWISE, 13, "CompareAndReplace").in(mixed, normal(8)).extras(1, 0, 1e-5, condition).plain();
        }
        legacy(SCALAR, 33, "CompareAndSet").in(normal(8), scalar(2)).extras(1, 0, 1e-5, 3).plain();
        legacy(PAIRWISE_BOOL, 5, "MatchCondition").in(mixed, normal(8)).extras(0, 1e-5, 3).plain();
        legacy(SCALAR_BOOL, 5, "MatchCondition").in(mixed, scalar(0.5)).extras(0, 1e-5, 4).plain();

        // The CPU backend tests the wrong operand for the first, and takes NaN for finite.
        legacy(PAIRWISE, 12, "CompareAndSet").in(values(0, 5), values(-2, 0.5)).extras(1, 0, 0, 12)
                .expect(values(-2, 5));
        legacy(PAIRWISE, 13, "CompareAndReplace").in(values(1, INF, NAN), values(5, 6, 7)).extras(0, 0, 0, 15)
                .expect(values(1, 6, 7));

        // ND4J's executioners drop the extra arguments of a broadcast, so only a direct call can run this one.
        call("MatchCondition", in -> RawOps.broadcastBool(5, in[0], in[1], new double[] {0, 0, 3}, 1))
                .in(values(1, 5, 4, 2).shape(2, 2), values(2, 3)).covers(BROADCAST_BOOL, 5)
                .expect(values(0, 1, 1, 0).shape(2, 2).as(BOOL));
    }

    private void formula(String name, int pairwise, int scalar, int broadcast, Input x, List<DataType> types) {
        formula(name, new int[] {pairwise, scalar, broadcast}, x, c -> c.types(types));
    }

    private void formula(String name, int[] numbers, Input x, Consumer<LegacyCase> settings) {
        if (numbers[0] != NONE) {
            settings.accept(legacy(PAIRWISE, numbers[0], name).in(x, uniform(1, 4, 4, 5)).plain());
        }
        if (numbers[1] != NONE) {
            settings.accept(legacy(SCALAR, numbers[1], name).in(x, scalar(3)).plain());
        }
        if (numbers[2] != NONE) {
            settings.accept(legacy(BROADCAST, numbers[2], name).in(x, integers(1, 3, 5)).along(1).plain());
        }
    }
}

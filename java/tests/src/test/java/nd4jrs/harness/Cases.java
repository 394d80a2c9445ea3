package nd4jrs.harness;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A family of cases. Each subclass named {@code nd4jrs.cases.*Cases} is found and run; it lists its cases in
 * {@link #define}, and must not touch ND4J there, outside lambdas.
 */
public abstract class Cases {
    protected static final List<DataType> FLOATS =
            List.of(DataType.FLOAT, DataType.DOUBLE, DataType.FLOAT16, DataType.BFLOAT16);
    protected static final List<DataType> SIGNED_INTS =
            List.of(DataType.INT32, DataType.INT64, DataType.INT8, DataType.INT16);
    protected static final List<DataType> INTS =
            plus(SIGNED_INTS, List.of(DataType.UINT8, DataType.UINT16, DataType.UINT32, DataType.UINT64));
    protected static final List<DataType> SIGNED = plus(FLOATS, SIGNED_INTS);
    protected static final List<DataType> NUMBERS = plus(FLOATS, INTS);
    protected static final List<DataType> ALL = plus(NUMBERS, List.of(DataType.BOOL));

    protected static final double NAN = Double.NaN;
    protected static final double INF = Double.POSITIVE_INFINITY;

    /** What an op says if it is listed but never run. A case that fails with this covers such an op. */
    protected static final String REFUSAL = "an op that needs the native graph executor is not supported";

    private List<Case<?>> cases;

    protected abstract void define();

    /** Whether {@link Case#needsJar} holds for every case of the family. */
    protected boolean needsJar() {
        return false;
    }

    /** Adds a case of a custom op. */
    protected final CustomCase op(String name) {
        return add(new CustomCase(name));
    }

    /** Adds a case of a legacy op. The name is for people. */
    protected final LegacyCase legacy(Family family, int number, String name) {
        return add(new LegacyCase(family, number, name));
    }

    /** Adds a case that computes one array. Its code must leave the inputs as they are. */
    protected final CallCase call(String name, Function<INDArray[], INDArray> body) {
        return calls(name, in -> new INDArray[] {body.apply(in)});
    }

    /** Adds a case that computes several arrays. Its code must leave the inputs as they are. */
    protected final CallCase calls(String name, UnaryOperator<INDArray[]> body) {
        return add(new CallCase(name, body));
    }

    final List<Case<?>> cases() {
        if (cases == null) {
            cases = new ArrayList<>();
            define();
        }
        return cases;
    }

    final String name() {
        return getClass().getSimpleName();
    }

    private <T extends Case<T>> T add(T added) {
        // The line in define(), even when a method of the subclass makes the case on its behalf.
        added.source = StackWalker.getInstance().walk(frames -> frames
                .filter(frame -> "define".equals(frame.getMethodName()))
                .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
                .findFirst().orElse(name()));
        added.needsJar = needsJar();
        cases.add(added);
        return added;
    }

    private static List<DataType> plus(List<DataType> first, List<DataType> second) {
        return Stream.concat(first.stream(), second.stream()).collect(Collectors.toUnmodifiableList());
    }
}

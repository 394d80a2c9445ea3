package nd4jrs.harness;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * One line of a {@link Cases} class: something to run, its inputs, and where its expected values come from.
 *
 * @param <T> the kind of case, so that its own settings and these can be chained in any order
 */
public abstract class Case<T extends Case<T>> {
    private static final Map<DataType, Double> TOLERANCES =
            Map.of(DataType.DOUBLE, 1e-11, DataType.FLOAT, 1e-5, DataType.FLOAT16, 2e-3, DataType.BFLOAT16, 1.6e-2);

    final String name;
    List<Input> inputs = List.of();
    List<Input> outputs = List.of();
    List<DataType> types = List.of(DataType.FLOAT, DataType.DOUBLE);
    List<Layout> layouts;
    boolean inPlace;
    boolean halvesAsFloat = true;
    List<Input> expected;
    String failure;
    FiniteDifferences gradient;
    boolean needsJar;
    String vendorLibrary;
    double termSize;
    /** Where the case is written, as "File.java:12". */
    String source;
    private final Map<DataType, Double> tolerances = new EnumMap<>(TOLERANCES);

    Case(String name) {
        this.name = name;
    }

    /** The inputs, in order. */
    public T in(Input... arrays) {
        inputs = List.of(arrays);
        return self();
    }

    /** Outputs to supply, for an op that reads them or has no way to know their shape. */
    public T out(Input... arrays) {
        outputs = List.of(arrays);
        return self();
    }

    /** The dtypes to run in, instead of FLOAT and DOUBLE. */
    public T types(DataType... dtypes) {
        return types(List.of(dtypes));
    }

    /** The dtypes to run in, such as {@link Cases#FLOATS}. */
    public T types(List<DataType> dtypes) {
        types = dtypes;
        return self();
    }

    /** After the plain run, only these layouts: for results that depend on the order in memory. */
    public T layouts(Layout... only) {
        layouts = List.of(only);
        return self();
    }

    /** The plain run alone: for slow cases. */
    public T plain() {
        return layouts();
    }

    /** Also runs with output i written over input i. */
    public T inPlace() {
        inPlace = true;
        return self();
    }

    /** Allows this relative error in every dtype whose default is tighter. */
    public T tolerance(double relative) {
        tolerances.replaceAll((type, current) -> Math.max(current, relative));
        return self();
    }

    /** Allows exactly this relative error in outputs of one dtype. */
    public T tolerance(DataType type, double relative) {
        tolerances.put(type, relative);
        return self();
    }

    /**
     * The outputs are sums or differences of terms of about this size, which may cancel. Rounding errors are then
     * relative to the terms, however small a result comes out. Say in a comment what the terms are.
     */
    public T cancels(double sizeOfTerms) {
        termSize = sizeOfTerms;
        return self();
    }

    /** Skips the case when the library runs alone. docs/compatibility.md must list what the stock classes get wrong. */
    public T needsJar() {
        needsJar = true;
        return self();
    }

    /** When {@code ND4J_RS_FORCE} names this library, the plain run must call it, in each dtype. */
    public T reaches(String library) {
        vendorLibrary = library;
        return self();
    }

    /** Runs the oracle in HALF and BFLOAT16 themselves, not in FLOAT: for ops whose output dtype is their own. */
    public T exactHalves() {
        halvesAsFloat = false;
        return self();
    }

    /** The outputs, where the CPU backend is wrong. It is not asked. */
    public T expect(Input... arrays) {
        expected = List.of(arrays);
        return self();
    }

    /** The case must throw, with this in the message of the root cause. The CPU backend is not asked. */
    public T fails(String messagePart) {
        failure = messagePart;
        return self();
    }

    /** Runs once. {@code out} is null when the outputs are for the op to allocate. */
    abstract INDArray[] run(INDArray[] in, INDArray[] out);

    /** The ops that this case tests: custom ops by name, legacy ops as "family number". */
    abstract List<String> covered();

    /** The arguments, for the case's title. */
    abstract String arguments();

    abstract T self();

    boolean acceptsOutputs() {
        return true;
    }

    boolean needsOracle() {
        return expected == null && failure == null && gradient == null;
    }

    double toleranceOf(DataType type) {
        return tolerances.get(type);
    }

    static List<Values> make(List<Input> recipes, DataType type) {
        return IntStream.range(0, recipes.size()).mapToObj(i -> recipes.get(i).make(type, i))
                .collect(Collectors.toList());
    }

    static String labelled(String label, Object values) {
        String text = values.toString();
        return "[]".equals(text) ? "" : " " + label + text;
    }

    @Override
    public String toString() {
        String judge = failure != null ? " fails" : expected != null ? " expect" : gradient != null ? " gradient" : "";
        return name + labelled("in", inputs) + labelled("out", outputs) + arguments() + judge;
    }

    /** Whether finite differences judge this case. */
    boolean checksGradient() {
        return gradient != null;
    }
}

package nd4jrs.harness;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A call of a custom or legacy op as plain lists, for a test to change at will. A legacy op takes its axes from the
 * integers, its extra arguments from the floats, and "keep dimensions" and "biased" from the flags.
 */
public final class OpCall {
    /** A custom op's name, or a legacy op's "family number". */
    public final String op;
    public final List<Values> inputs = new ArrayList<>();
    public final List<Values> outputs = new ArrayList<>();
    public final List<Long> ints = new ArrayList<>();
    public final List<Double> floats = new ArrayList<>();
    public final List<Boolean> flags = new ArrayList<>();
    public final List<DataType> dtypes = new ArrayList<>();
    /** Whether output i is to be input i. */
    public boolean inPlace;

    /** A call with no arrays and no arguments. */
    public OpCall(String op) {
        this.op = op;
    }

    /** The calls of all the valid cases with at most this many input elements, by op. */
    public static Map<String, List<OpCall>> ofCases(int mostElements) {
        return Catalogue.families().stream().flatMap(family -> family.cases().stream())
                .filter(c -> c.failure == null && !(c instanceof CallCase))
                .filter(c -> c.inputs.stream().mapToLong(Input::length).sum() <= mostElements)
                .map(OpCall::of).collect(Collectors.groupingBy(call -> call.op));
    }

    private static OpCall of(Case<?> source) {
        OpCall call = new OpCall(source.covered().get(0));
        call.inputs.addAll(Case.make(source.inputs, source.types.get(0)));
        call.outputs.addAll(Case.make(source.outputs, source.types.get(0)));
        if (source instanceof CustomCase) {
            CustomCase custom = (CustomCase) source;
            Arrays.stream(custom.ints).forEach(call.ints::add);
            Arrays.stream(custom.floats).forEach(call.floats::add);
            for (boolean flag : custom.bools) {
                call.flags.add(flag);
            }
            call.dtypes.addAll(List.of(custom.dtypes));
        } else {
            LegacyCase legacy = (LegacyCase) source;
            Arrays.stream(legacy.dimensions).asLongStream().forEach(call.ints::add);
            if (legacy.extras != null) {
                Arrays.stream(legacy.extras).forEach(extra -> call.floats.add((Double) extra));
            }
            call.flags.addAll(List.of(legacy.keepDims, !legacy.biasCorrected));
        }
        return call;
    }

    /** A copy with lists of its own. */
    public OpCall copy() {
        OpCall copy = new OpCall(op);
        copy.inputs.addAll(inputs);
        copy.outputs.addAll(outputs);
        copy.ints.addAll(ints);
        copy.floats.addAll(floats);
        copy.flags.addAll(flags);
        copy.dtypes.addAll(dtypes);
        copy.inPlace = inPlace;
        return copy;
    }

    /** What the op would give for these inputs. */
    public List<LongShapeDescriptor> outputShapes(INDArray[] in) {
        if (!isLegacy()) {
            return Nd4j.getExecutioner().calculateOutputShape(custom(in, null));
        }
        LegacyCase legacy = legacy();
        return List.of(LongShapeDescriptor.fromShape(legacy.shape(in[0]), legacy.family.resultType(in[0].dataType())));
    }

    /** Runs the op on these arrays. */
    public void execute(INDArray[] in, INDArray[] out) {
        if (isLegacy()) {
            legacy().run(in, out);
        } else {
            Nd4j.exec(custom(in, out));
        }
    }

    private boolean isLegacy() {
        return op.contains(" ");
    }

    private DynamicCustomOp custom(INDArray[] in, INDArray[] out) {
        DynamicCustomOp custom = new DynamicCustomOp(op, in, out);
        ints.forEach(value -> custom.addIArgument(value.longValue()));
        floats.forEach(custom::addTArgument);
        flags.forEach(custom::addBArgument);
        dtypes.forEach(custom::addDArgument);
        return custom;
    }

    private LegacyCase legacy() {
        String[] words = op.split(" ");
        Family family = Family.valueOf(words[0].toUpperCase(Locale.ROOT));
        LegacyCase legacy = new LegacyCase(family, Integer.parseInt(words[1]), op);
        legacy.dimensions = ints.stream().mapToInt(Long::intValue).toArray();
        legacy.extras = floats.isEmpty() ? null : floats.toArray();
        legacy.keepDims = !flags.isEmpty() && flags.get(0);
        legacy.biasCorrected = flags.size() < 2 || !flags.get(1);
        return legacy;
    }

    @Override
    public String toString() {
        return op + Case.labelled("in", describe(inputs)) + Case.labelled("out", describe(outputs))
                + Case.labelled("ints", ints) + Case.labelled("floats", floats) + Case.labelled("flags", flags)
                + Case.labelled("dtypes", dtypes) + (inPlace ? " in place" : "");
    }

    private static List<String> describe(List<Values> arrays) {
        return arrays.stream().map(array -> {
            String text = array.type + Arrays.toString(array.shape);
            return array.elements.length > 8 ? text : Arrays.stream(array.elements)
                    .mapToObj(element -> Elements.format(array.type, element))
                    .collect(Collectors.joining(" ", text + "{", "}"));
        }).collect(Collectors.toList());
    }
}

package nd4jrs.cliffs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/** A case's call, with some of its sizes multiplied, and arrays to run it on. */
final class Enlarged implements Work {
    /** Of the inputs, and of the outputs. */
    private static final int SHOWN = 4;

    private final OpCall call;
    private final INDArray[] inputs;
    private final List<INDArray> outputs = new ArrayList<>();
    private final List<LongShapeDescriptor> missingOutputs;
    private final List<Supplier<Map<String, Object>>> recipes = new ArrayList<>();

    /** Throws if the op refuses these shapes. */
    Enlarged(OpCall small, List<Place> places, long factor, Filling filling, char order) {
        call = small.copy();
        places.stream().filter(place -> place.kind == Place.Kind.ARGUMENT)
                .forEach(place -> call.ints.set(place.index, place.size * factor));
        inputs = new INDArray[call.inputs.size()];
        List<Values> arrays = Place.arraysOf(call);
        for (int i = 0; i < arrays.size(); i++) {
            Values values = new Values(arrays.get(i).type, arrays.get(i).shape, arrays.get(i).elements.clone());
            long[] factors = Arrays.stream(values.shape).map(size -> 1).toArray();
            for (Place place : places) {
                if (place.array == i) {
                    (place.kind == Place.Kind.AXIS ? factors : values.elements)[place.index] *= factor;
                }
            }
            Filling own = filling.forOneOf(values, arrays);
            INDArray array = own.enlarge(values, factors, order);
            if (i < inputs.length) {
                inputs[i] = array;
                recipes.add(() -> Recipe.of(array, values, own));
            } else {
                outputs.add(array);
            }
        }
        missingOutputs = outputs.isEmpty() ? call.outputShapes(inputs) : List.of();
    }

    /** The outputs are allocated by the first run, since they may turn out to be far too large. */
    @Override
    public void run() {
        for (LongShapeDescriptor shape : outputs.isEmpty() ? missingOutputs : List.<LongShapeDescriptor>of()) {
            outputs.add(length(shape) == 0 ? Nd4j.create(shape)
                    : Filling.allocate(shape.dataType(), shape.getShape(), shape.getOrder()));
        }
        call.execute(inputs, outputs.toArray(INDArray[]::new));
    }

    long outputElements() {
        return outputs.isEmpty() ? missingOutputs.stream().mapToLong(Enlarged::length).sum()
                : outputs.stream().mapToLong(INDArray::length).sum();
    }

    /** The highest of any output that the shape function has given. */
    int rank() {
        return missingOutputs.stream().mapToInt(LongShapeDescriptor::rank).max().orElse(0);
    }

    @Override
    public long elements() {
        return Stream.of(inputs).mapToLong(INDArray::length).sum() + outputElements();
    }

    @Override
    public long deviceBytes() {
        return arrays().mapToLong(array -> array.length() * array.dataType().width()).sum();
    }

    @Override
    public Map<String, Object> call() {
        Stream<INDArray> results = elements() <= Recipe.MAX_LISTED ? outputs.stream().limit(SHOWN) : Stream.empty();
        return Map.of("inputs", recipes.stream().map(Supplier::get).toArray(), "ints", call.ints,
                "floats", call.floats, "flags", call.flags,
                "type", outputs.isEmpty() ? DataType.FLOAT : outputs.get(0).dataType(),
                "shape", outputs.isEmpty() ? new long[0] : outputs.get(0).shape(),
                "results", results.filter(result -> !result.isS()).map(Recipe::exactly).toArray());
    }

    @Override
    public void close() {
        arrays().filter(array -> !array.isEmpty() && array.closeable()).forEach(INDArray::close);
    }

    @Override
    public String toString() {
        return shapes(Stream.of(inputs)) + " -> " + shapes(outputs.stream())
                + (call.ints.isEmpty() ? "" : " with " + call.ints.toString().replace(" ", ""));
    }

    private Stream<INDArray> arrays() {
        return Stream.concat(Stream.of(inputs), outputs.stream());
    }

    private static String shapes(Stream<INDArray> arrays) {
        return arrays.limit(SHOWN).map(array -> Arrays.toString(array.shape()).replace(" ", ""))
                .collect(Collectors.joining(" "));
    }

    private static long length(LongShapeDescriptor shape) {
        return shape.isEmpty() ? 0 : Arrays.stream(shape.getShape()).reduce(1, Math::multiplyExact);
    }
}

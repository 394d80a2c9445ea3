package nd4jrs.fuzz;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import nd4jrs.Native;
import nd4jrs.harness.Layout;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Operand;
import nd4jrs.harness.Values;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/** The arrays of one call, and its two steps. An ordinary exception is a fine outcome; a fault is an assertion. */
final class Attempt implements AutoCloseable {
    private static final double MOST_OUTPUT_ELEMENTS = 20_000;

    private final OpCall call;
    private final Mutator choices;
    private final List<Operand> operands = new ArrayList<>();
    private final INDArray[] inputs;

    Attempt(OpCall call, Mutator choices) {
        this.call = call;
        this.choices = choices;
        inputs = call.inputs.stream().map(this::input).toArray(INDArray[]::new);
    }

    /** Outputs as the shape function has them, unless it refuses or they would be large. */
    Optional<List<Values>> outputs() {
        Optional<List<LongShapeDescriptor>> answer = tolerate(() -> call.outputShapes(inputs));
        // A shape that depends on values may have launched a kernel that met a bad index.
        succeeds(Native::synchronize);
        return answer.filter(shapes -> shapes.stream().mapToDouble(Attempt::weight).sum() <= MOST_OUTPUT_ELEMENTS)
                .map(shapes -> shapes.stream().map(Attempt::zeros).collect(Collectors.toList()));
    }

    /** Runs the call with the outputs that it lists. Returns whether it gave a result. */
    boolean execute() {
        int firstOutput = operands.size();
        INDArray[] outputs = call.outputs.stream().map(output -> hold(output, layout(), true)).toArray(INDArray[]::new);
        if (call.inPlace) {
            System.arraycopy(inputs, 0, outputs, 0, Math.min(inputs.length, outputs.length));
        }
        boolean queued = succeeds(() -> call.execute(inputs, outputs));
        boolean finished = succeeds(Native::synchronize);
        for (Operand output : operands.subList(firstOutput, operands.size())) {
            // Reading an output repeats the error of a bad index.
            succeeds(() -> output.checkIntact("an output", true));
        }
        return queued && finished;
    }

    @Override
    public void close() {
        operands.forEach(Operand::close);
    }

    private static boolean succeeds(Runnable step) {
        return tolerate(() -> {
            step.run();
            return true;
        }).isPresent();
    }

    private static <T> Optional<T> tolerate(Supplier<T> step) {
        try {
            return Optional.of(step.get());
        } catch (RuntimeException e) {
            for (Throwable cause = e; cause != null; cause = cause.getCause()) {
                // A caught panic, or something that the driver or one of NVIDIA's libraries had to refuse.
                if (String.valueOf(cause.getMessage()).matches("(?s).*(internal error|\\bcu\\w+ failed with).*")) {
                    throw new AssertionError(cause.getMessage(), e);
                }
            }
            return Optional.empty();
        }
    }

    private INDArray input(Values values) {
        if (values.type.isIntType() && values.elements.length > 1 && choices.oneIn(3)) {
            // The host does not know what a kernel wrote, so these indices are left for the GPU to check.
            return hold(values, Layout.GAPPED, false).dup();
        }
        return hold(values, layout(), false);
    }

    private Layout layout() {
        return choices.oneIn(4) ? choices.pick(List.of(Layout.values())) : Layout.C;
    }

    private INDArray hold(Values values, Layout layout, boolean isOutput) {
        if (values.type == DataType.UTF8 && values.elements.length > 0) {
            List<String> words = Arrays.stream(values.elements).mapToObj(n -> "a " + n).collect(Collectors.toList());
            return Nd4j.create(words, values.shape);
        }
        // ND4J cannot make every empty array of strings.
        Values held = values.type == DataType.UTF8 ? new Values(DataType.INT8, values.shape, values.elements) : values;
        // Nor every empty array with huge sizes.
        operands.add(tolerate(() -> Operand.holding(held, layout, isOutput))
                .orElseGet(() -> Operand.holding(new Values(held.type, new long[0], new long[0]), layout, isOutput)));
        return operands.get(operands.size() - 1).array;
    }

    /** Any array costs as much as a few elements. */
    private static double weight(LongShapeDescriptor shape) {
        return 100 + Arrays.stream(shape.getShape()).asDoubleStream().reduce(1, (a, b) -> a * b);
    }

    private static Values zeros(LongShapeDescriptor shape) {
        return shape.isEmpty() && shape.getShape().length == 0
                ? new Values(shape.dataType(), new long[0], new long[0])
                : Mutator.filled(shape.dataType(), shape.getShape(), index -> 0);
    }
}

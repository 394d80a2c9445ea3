package nd4jrs.harness;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Works out what a backward op must give from its forward op, by central differences in DOUBLE. */
final class FiniteDifferences {
    static final double TOLERANCE = 1e-6;
    private static final double STEP = 1e-5;
    private static final int PROBES_PER_INPUT = 48;

    private final UnaryOperator<INDArray[]> forward;
    private final int outputGradients;

    FiniteDifferences(UnaryOperator<INDArray[]> forward, int outputGradients) {
        this.forward = forward;
        this.outputGradients = outputGradients;
    }

    /**
     * Output i is the gradient with respect to input i. Where that input is not floating-point or has a fixed dtype,
     * as indices and masks do, the output is not judged: its answer is null.
     */
    List<Answer> answers(Case<?> c, DataType type, int outputs) {
        List<Values> all = new ArrayList<>(Case.make(c.inputs, type));
        all.replaceAll(values -> values.type.isFPType() ? values.widen(DataType.DOUBLE) : values);
        List<Values> inputs = all.subList(0, all.size() - outputGradients);
        List<Values> gradients = all.subList(inputs.size(), all.size());

        List<Answer> answers = new ArrayList<>();
        for (int i = 0; i < outputs; i++) {
            boolean judged = i < inputs.size() && c.inputs.get(i).followsCase();
            answers.add(judged ? differentiate(inputs, i, gradients, type) : null);
        }
        if (answers.stream().allMatch(Objects::isNull)) {
            throw new AssertionError("no output is the gradient of an input");
        }
        return answers;
    }

    private Answer differentiate(List<Values> inputs, int which, List<Values> gradients, DataType type) {
        Values x = inputs.get(which);
        List<Values> moved = new ArrayList<>(inputs);
        long[] slopes = IntStream.of(Answer.positions(x.elements.length, PROBES_PER_INPUT)).mapToLong(at -> {
            moved.set(which, x.with(at, x.get(at) + STEP));
            double above = objective(moved, gradients);
            moved.set(which, x.with(at, x.get(at) - STEP));
            return Elements.fromDouble(DataType.DOUBLE, (above - objective(moved, gradients)) / (2 * STEP));
        }).toArray();
        // Each term of the objective is rounded, and a slope is a difference of two objectives over a tiny step.
        double uncertainty = Math.ulp(terms(inputs, gradients).map(Math::abs).sum()) / STEP;
        return new Answer(type, x.shape, x.elements.length, slopes, null, uncertainty);
    }

    private double objective(List<Values> inputs, List<Values> gradients) {
        return terms(inputs, gradients).sum();
    }

    /** The forward outputs, weighted by their gradients. */
    private DoubleStream terms(List<Values> inputs, List<Values> gradients) {
        List<Values> results = Trial.plain(new CallCase("forward", forward), inputs, List.of());
        DoubleStream.Builder terms = DoubleStream.builder();
        for (int k = 0; k < Math.max(1, gradients.size()); k++) {
            Values result = results.get(k);
            for (int i = 0; i < result.elements.length; i++) {
                terms.add(result.get(i) * (gradients.isEmpty() ? 1 : gradients.get(k).get(i)));
            }
        }
        return terms.build();
    }
}

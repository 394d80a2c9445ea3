package nd4jrs.harness;

import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** A case that runs a custom op by name. */
public final class CustomCase extends Case<CustomCase> {
    long[] ints = {};
    double[] floats = {};
    boolean[] bools = {};
    DataType[] dtypes = {};

    CustomCase(String name) {
        super(name);
    }

    /** The integer arguments. */
    public CustomCase ints(long... arguments) {
        ints = arguments;
        return this;
    }

    /** The floating-point arguments. */
    public CustomCase floats(double... arguments) {
        floats = arguments;
        return this;
    }

    /** The boolean arguments. */
    public CustomCase flags(boolean... arguments) {
        bools = arguments;
        return this;
    }

    /** The dtype arguments. */
    public CustomCase dtypeArgs(DataType... arguments) {
        dtypes = arguments;
        return this;
    }

    /**
     * Judges this backward op, in DOUBLE, by finite differences of a forward op that takes the same arguments and all
     * inputs but the last, which is the gradient of its output.
     */
    public CustomCase gradientOf(String forward) {
        return gradientOf(forward, 1);
    }

    /** As {@link #gradientOf(String)}, with this many output gradients. With none, the forward output is summed. */
    public CustomCase gradientOf(String forward, int outputGradients) {
        return gradientOf(in -> execute(forward, in, null), outputGradients);
    }

    /** As {@link #gradientOf(String, int)}, for a forward pass that takes other arguments. */
    public CustomCase gradientOf(UnaryOperator<INDArray[]> forward, int outputGradients) {
        gradient = new FiniteDifferences(forward, outputGradients);
        return types(DataType.DOUBLE).tolerance(FiniteDifferences.TOLERANCE);
    }

    @Override
    INDArray[] run(INDArray[] in, INDArray[] out) {
        return execute(name, in, out);
    }

    private INDArray[] execute(String opName, INDArray[] in, INDArray[] out) {
        DynamicCustomOp op = new DynamicCustomOp(opName, in, out);
        op.addIArgument(ints);
        op.addTArgument(floats);
        op.addBArgument(bools);
        op.addDArgument(dtypes);
        return Nd4j.exec(op);
    }

    @Override
    List<String> covered() {
        return List.of(name);
    }

    @Override
    String arguments() {
        return labelled("ints", Arrays.toString(ints)) + labelled("floats", Arrays.toString(floats))
                + labelled("flags", Arrays.toString(bools)) + labelled("dtypes", Arrays.toString(dtypes));
    }

    @Override
    CustomCase self() {
        return this;
    }
}

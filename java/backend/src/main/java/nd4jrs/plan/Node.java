package nd4jrs.plan;

import java.util.Arrays;
import nd4jrs.HelperOp;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** One step of a plan: an op of the graph, a custom op that a rewrite has added, or a view. */
@Needs(Feature.SESSION_VALUES)
final class Node {
    /** The same elements in c order, in the shape of the output. */
    static final String RESHAPE = "reshaped view";
    /** The integers are the axes. */
    static final String PERMUTE = "permuted view";
    /** Some columns of a matrix. The integer is the first. */
    static final String COLUMNS = "view of columns";

    /** Ops of the graph that compute the same thing go by one name here. */
    final String name;
    final Value[] inputs;
    /** Where it runs, as far as its inputs allow. A rewrite's nodes take the place of those that they replace. */
    final long position;

    Value[] outputs;
    long[] ints = {};
    double[] floats = {};
    /** Null unless it is an op of the graph. */
    GraphOp op;

    Node(String name, long position, Value... inputs) {
        this.name = name;
        this.position = position;
        this.inputs = inputs;
    }

    Node ints(long... arguments) {
        ints = arguments;
        return this;
    }

    Node floats(double... arguments) {
        floats = arguments;
        return this;
    }

    /** Makes this the producer of the values, and returns the first. */
    Value produces(Value... values) {
        outputs = values;
        for (Value output : values) {
            output.producer = this;
            for (Value input : inputs) {
                output.isBackward |= input.isBackward;
            }
        }
        return values[0];
    }

    void alsoProduces(Value value) {
        outputs = Arrays.copyOf(outputs, outputs.length + 1);
        outputs[outputs.length - 1] = value;
        value.producer = this;
    }

    boolean is(String other) {
        return name.equals(other);
    }

    boolean isView() {
        return is(RESHAPE) || is(PERMUTE) || is(COLUMNS);
    }

    /** Whether its output is its input. */
    boolean isIdentity() {
        return is(RESHAPE) && outputs[0].hasShape(inputs[0].shape);
    }

    /** Whether it adds two real arrays of one shape. */
    boolean isSum() {
        return is("add") && inputs.length == 2 && inputs[0].isLike(inputs[1]) && hasOneRealType();
    }

    /** Whether it multiplies two matrices, and has been lowered, so that it transposes neither. */
    boolean isProduct() {
        return is("matmul") && op == null && outputs[0].rank() == 2;
    }

    /** Whether it is {@code max(x, 0)} of a real array. */
    boolean isRelu() {
        return is("relu") && hasOneRealType() && (op.isCustom() ? floatOr(0, 0) : op.scalar()) == 0;
    }

    long intOr(int index, long absent) {
        return index < ints.length ? ints[index] : absent;
    }

    double floatOr(int index, double absent) {
        return index < floats.length ? floats[index] : absent;
    }

    /** Whether all its inputs and outputs have one floating-point type. */
    boolean hasOneRealType() {
        for (Value[] values : new Value[][] {inputs, outputs}) {
            for (Value value : values) {
                if (value.type != outputs[0].type) {
                    return false;
                }
            }
        }
        return outputs[0].type.isFPType();
    }

    @Override
    public String toString() {
        boolean rounds = Arrays.stream(outputs).anyMatch(output -> output.type == DataType.BFLOAT16);
        return rounds ? name + " to BFLOAT16" : name;
    }

    void run(INDArray[] in, INDArray[] out) {
        if (op == null) {
            new HelperOp(name, in, out, ints).run(floats);
        } else {
            op.run(in, out);
        }
    }
}

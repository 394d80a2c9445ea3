package nd4jrs.gradients;

import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/** A custom op in a graph that is nothing but a name and arguments, so that it means the same on every ND4J version. */
class Node extends DynamicCustomOp {
    private final String name;
    private List<DataType> outputTypes;

    /** An op that is in no graph yet. */
    Node(String name) {
        this.name = name;
    }

    /** Adds an op to the graph of its inputs. Its outputs exist once they are asked for. */
    Node(String name, SDVariable... inputs) {
        super(name, inputs[0].getSameDiff(), inputs);
        this.name = name;
    }

    /** The output of an op without arguments, in the dtype of its first input. */
    static SDVariable apply(String name, SDVariable... inputs) {
        return new Node(name, inputs).output();
    }

    /** An array of the shape of x, filled by {@code zeros_as} or {@code ones_as}. */
    static SDVariable filled(String name, SDVariable x, DataType type) {
        Node node = new Node(name, x);
        node.addDArgument(type);
        return node.output(type);
    }

    static SDVariable zerosLike(SDVariable x) {
        return apply("zeros_as", x);
    }

    /** Sums a gradient over the axes along which x was broadcast. */
    static SDVariable sumToShapeOf(SDVariable x, SDVariable gradient) {
        return new Node("add_bp", x, gradient, gradient).outputsLike(x, gradient)[0];
    }

    Node ints(long... arguments) {
        addIArgument(arguments);
        return this;
    }

    Node floats(double... arguments) {
        addTArgument(arguments);
        return this;
    }

    Node flags(boolean... arguments) {
        addBArgument(arguments);
        return this;
    }

    /** Takes over another op's integer, floating-point and boolean arguments. */
    Node argumentsOf(Node other) {
        return ints(other.iArgs()).floats(other.tArgs()).flags(other.bArgs());
    }

    SDVariable output() {
        return output(arg(0).dataType());
    }

    SDVariable output(DataType type) {
        return outputs(1, type)[0];
    }

    SDVariable[] outputs(int count, DataType type) {
        outputTypes = Collections.nCopies(count, type);
        return outputVariables();
    }

    /** An output for each of these variables, in its dtype. */
    SDVariable[] outputsLike(SDVariable... models) {
        outputTypes = Stream.of(models).map(SDVariable::dataType).collect(Collectors.toList());
        return outputVariables();
    }

    /** The superclass's constructor asks for this before it is set, to name the op in its graph. */
    @Override
    public String opName() {
        return name == null ? "backward" : name;
    }

    @Override
    public int getNumOutputs() {
        return outputTypes == null ? outputVariables().length : outputTypes.size();
    }

    @Override
    public List<DataType> calculateOutputDataTypes(List<DataType> inputTypes) {
        return outputTypes;
    }

    /** The library checks the arguments itself, and says what is missing. */
    @Override
    public List<LongShapeDescriptor> calculateOutputShape(OpContext context) {
        return Nd4j.getExecutioner().calculateOutputShape(this, context);
    }
}

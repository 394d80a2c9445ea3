package nd4jrs.gradients;

import java.util.function.IntPredicate;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;

/**
 * The gradient of an op that only copies elements, such as {@code gather} or {@code pad}.
 *
 * <p>The op is run again with the elements of one input numbered from 1, and zeros for the others. Its outputs then say
 * where each element came from, and the gradient of an element is the sum of those of its copies.
 */
final class Rearrangement implements GradientRule {
    static final Rearrangement OF_FIRST_INPUT = new Rearrangement(input -> input == 0);

    private final IntPredicate holdsElements;

    /** The predicate picks the inputs that are copied from. The others, and all integers, are indices or sizes. */
    Rearrangement(IntPredicate holdsElements) {
        this.holdsElements = holdsElements;
    }

    @Override
    public SDVariable[] gradients(Node op, SDVariable[] outputGradients) {
        SDVariable[] inputs = op.args();
        SDVariable[] gradients = new SDVariable[inputs.length];
        SDVariable allGradients = flatten(outputGradients);
        for (int i = 0; i < inputs.length; i++) {
            if (isSource(op, i)) {
                gradients[i] = sumCopies(inputs[i], flatten(origins(op, i)), allGradients);
            }
        }
        return gradients;
    }

    private boolean isSource(Node op, int input) {
        return holdsElements.test(input) && op.arg(input).dataType().isFPType();
    }

    private SDVariable[] origins(Node op, int numbered) {
        SDVariable[] inputs = op.args().clone();
        for (int i = 0; i < inputs.length; i++) {
            if (i == numbered) {
                inputs[i] = new Node("cumsum", Node.filled("ones_as", inputs[i], DataType.INT64)).ints(0, 0).output();
            } else if (isSource(op, i)) {
                inputs[i] = Node.filled("zeros_as", inputs[i], DataType.INT64);
            }
        }
        // Without its floating-point arguments, an op pads with zero.
        Node again = new Node(op.opName(), inputs).ints(op.iArgs()).flags(op.bArgs());
        return again.outputs(op.getNumOutputs(), DataType.INT64);
    }

    /** The first sum collects what came from elsewhere, and is dropped. */
    private static SDVariable sumCopies(SDVariable x, SDVariable origins, SDVariable gradients) {
        SDVariable zero = x.getSameDiff().constant(Nd4j.scalar(x.dataType(), 0));
        SDVariable sums = Node.apply("scatter_add", flatten(zero, Node.zerosLike(x)), origins, gradients);
        return Node.apply("reshapeas", new Node("slice", sums).ints(1, -1).output(), x);
    }

    private static SDVariable flatten(SDVariable... parts) {
        return new Node("flatten", parts).ints('c').output();
    }
}

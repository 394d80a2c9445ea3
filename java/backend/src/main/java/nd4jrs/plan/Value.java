package nd4jrs.plan;

import java.util.Arrays;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** An array in a plan that is being made. It comes from a node, from the caller, or from the graph. */
final class Value {
    final DataType type;
    final long[] shape;

    /** A rewrite gives a value another producer, so that its consumers need no change. */
    Node producer;
    /** The array of a variable, of a constant, or of a result that has been folded. */
    INDArray array;
    /** Whether the array's elements stay as they are for as long as the plan is used. */
    boolean isKnown;
    /** The axes from slowest to fastest in memory, or null for c order. */
    int[] layout;

    /** In a gradient graph, the loss's gradient with respect to this value, if the plan has it. */
    Value gradient;
    /** How many of the graph's variables have this value as their gradient. */
    int gradientOf;
    /** Whether it is a gradient, or is computed from one. */
    boolean isBackward;

    Value(DataType type, long... shape) {
        this.type = type;
        this.shape = shape;
    }

    static Value of(INDArray array, boolean isKnown) {
        Value value = new Value(array.dataType(), array.shape());
        value.array = array;
        value.isKnown = isKnown;
        return value;
    }

    /** A new value of the same type and shape. */
    Value like() {
        return new Value(type, shape);
    }

    boolean isFrom(String name) {
        return producer != null && producer.is(name);
    }

    int rank() {
        return shape.length;
    }

    /** A negative axis counts from the end. */
    long size(int axis) {
        return shape[axis < 0 ? axis + shape.length : axis];
    }

    long length() {
        return Views.length(shape);
    }

    long bytes() {
        return length() * type.width();
    }

    boolean hasShape(long... other) {
        return Arrays.equals(shape, other);
    }

    boolean isLike(Value other) {
        return type == other.type && hasShape(other.shape);
    }

    /** Its one element if that is known, and otherwise NaN. */
    double number() {
        return isKnown && !array.isEmpty() && length() == 1 ? array.getDouble(0) : Double.NaN;
    }
}

package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;

/** A number times some values. Importers write one product in many ways, and all of those come to the same term. */
final class Term {
    /** No pattern nests its products more deeply. */
    private static final int MAX_DEPTH = 4;

    final List<Value> factors = new ArrayList<>();
    double coefficient = 1;

    private final Region region;
    private final Predicate<Value> isFactor;

    /** Expands products, powers and divisions by numbers down to the given factors, and adds them to the region. */
    Term(Region region, Value value, Predicate<Value> isFactor) {
        this.region = region;
        this.isFactor = isFactor;
        multiplyBy(value, MAX_DEPTH);
    }

    /** The number in an op of an array and a number, and otherwise NaN. The array is the input of this index. */
    static double numberBeside(Node node, int input) {
        if (input >= node.inputs.length || !node.outputs[0].hasShape(node.inputs[input].shape)) {
            return Double.NaN;
        }
        if (node.inputs.length == 2) {
            return node.inputs[1 - input].number();
        }
        return node.op == null ? Double.NaN : node.op.scalar();
    }

    /** Of a sum or a product with a number, the index of the array. It is -1 if the node is null, or has no number. */
    static int arrayBesideNumber(Node node) {
        for (int input = 0; node != null && input < 2; input++) {
            if (!Double.isNaN(numberBeside(node, input))) {
                return input;
            }
        }
        return -1;
    }

    /** Whether it is a number times this power of x. */
    boolean isPowerOf(Value x, int exponent) {
        return factors.equals(Collections.nCopies(exponent, x)) && Double.isFinite(coefficient);
    }

    private void multiplyBy(Value value, int depth) {
        if (depth == 0 || isFactor.test(value) || !expand(value, depth - 1)) {
            factors.add(value);
        }
    }

    private boolean expand(Value value, int depth) {
        Node node = value.producer == null ? null : region.find(value, value.producer.name);
        if (node == null) {
            return false;
        }
        int array = node.is("multiply") ? arrayBesideNumber(node) : -1;
        int exponent = exponent(node);
        if (array >= 0) {
            coefficient *= numberBeside(node, array);
            multiplyBy(node.inputs[array], depth);
        } else if (node.is("multiply") && node.inputs.length == 2) {
            multiplyBy(node.inputs[0], depth);
            multiplyBy(node.inputs[1], depth);
        } else if (node.is("divide") && !Double.isNaN(numberBeside(node, 0))) {
            coefficient /= numberBeside(node, 0);
            multiplyBy(node.inputs[0], depth);
        } else if (exponent > 0) {
            Collections.nCopies(exponent, node.inputs[0]).forEach(base -> multiplyBy(base, depth));
        } else {
            return false;
        }
        region.take(value, node.name);
        return true;
    }

    /** 2 for a square, 3 for a cube, and otherwise 0. */
    private static int exponent(Node node) {
        double exponent = node.is("square") ? 2 : node.is("cube") ? 3 : node.is("pow") ? numberBeside(node, 0) : 0;
        return exponent == 2 || exponent == 3 ? (int) exponent : 0;
    }
}

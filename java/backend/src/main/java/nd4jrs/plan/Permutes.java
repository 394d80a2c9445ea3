package nd4jrs.plan;

import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Moves permutes towards each other, and cancels them.
 *
 * <p>A permute is only a view, but a node writes its result in c order. So a sum of two permuted arrays would transpose
 * them, and a reshape after the next permute would transpose them back.
 */
final class Permutes {
    private Permutes() {}

    static void simplify(List<Value> outputs) {
        for (Node node : Schedule.of(outputs)) {
            if (node.is(Node.PERMUTE)) {
                join(node);
            } else if (node.isSum()) {
                moveBehind(node);
            }
        }
    }

    private static void join(Node second) {
        Node first = permuteBefore(second.inputs[0]);
        if (first != null) {
            long[] axes = Views.pick(first.ints, second.ints);
            boolean cancels = Arrays.equals(axes, LongStream.range(0, axes.length).toArray());
            Builder builder = new Builder(second);
            builder.replace(second.outputs[0], cancels ? first.inputs[0] : builder.permute(first.inputs[0], axes));
        }
    }

    private static void moveBehind(Node sum) {
        Node one = permuteBefore(sum.inputs[0]);
        Node other = permuteBefore(sum.inputs[1]);
        if (one != null && other != null && Arrays.equals(one.ints, other.ints)) {
            Builder builder = new Builder(sum);
            Value unpermuted = builder.zip("add", one.inputs[0], other.inputs[0]);
            builder.replace(sum.outputs[0], builder.permute(unpermuted, one.ints));
        }
    }

    private static Node permuteBefore(Value value) {
        Node node = value.producer;
        while (node != null && node.isIdentity()) {
            node = node.inputs[0].producer;
        }
        return node != null && node.is(Node.PERMUTE) ? node : null;
    }
}

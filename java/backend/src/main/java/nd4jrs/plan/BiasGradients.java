package nd4jrs.plan;

import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** A bias's gradient is a sum of rows. Where a ReLU's or a layer norm's gradient makes those, it sums them too. */
final class BiasGradients {
    private BiasGradients() {}

    static void fuse(List<Node> nodes) {
        for (Node node : nodes) {
            if (node.is("reduce_sum") && node.op == null && node.inputs[0].rank() > 1
                    && Arrays.equals(node.ints, LongStream.range(0, node.inputs[0].rank() - 1).toArray())) {
                fuse(node, new Builder(node));
            }
        }
    }

    private static void fuse(Node sum, Builder builder) {
        Value gradient = sum.inputs[0];
        Value source = gradient;
        while (source.isFrom(Node.RESHAPE)) {
            source = source.producer.inputs[0];
        }
        Node node = source.producer;
        Value total = new Value(gradient.type, gradient.size(-1));
        boolean isSameRows = node != null && node.op == null && source == node.outputs[0] && source.rank() > 0
                && source.size(-1) == gradient.size(-1);
        if (isSameRows && node.is("rs_layer_norm_bp") && node.intOr(1, 0) == 0) {
            node.ints(0, 1).alsoProduces(total);
        } else if (isSameRows && node.is("relu_bp") && node.inputs[1].isLike(source)) {
            Builder earlier = new Builder(node);
            Value rows = earlier.rows(node.inputs[1]);
            Value gated = rows.like();
            earlier.node("rs_bias_bp", rows, earlier.rows(node.inputs[0])).produces(total, gated);
            earlier.replace(source, gated);
        } else if (gradient.rank() == 2 || !source.isFrom(Node.PERMUTE)) {
            builder.node("rs_bias_bp", builder.rows(gradient)).produces(total);
        } else {
            return;
        }
        builder.replace(sum.outputs[0], total);
    }
}

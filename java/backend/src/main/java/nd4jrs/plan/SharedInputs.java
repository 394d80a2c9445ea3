package nd4jrs.plan;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Joins small dense layers that read one input, such as attention's queries, keys and values, into one wider layer.
 *
 * <p>Each alone leaves most of a GPU idle. The plan joins their weights in every run, but a recording does that only
 * when they have changed.
 */
final class SharedInputs {
    /** With more rows than this, each product fills the GPU by itself. */
    private static final long MAX_ROWS = 512;

    private SharedInputs() {}

    /** Returns the bytes of the joined weights, which a recording keeps. */
    static long join(List<Value> outputs) {
        List<Node> nodes = Schedule.of(outputs);
        // Weights that are being trained would be joined anew in each step.
        if (nodes.stream().anyMatch(node -> node.outputs[0].isBackward)) {
            return 0;
        }
        Map<Value, List<Node>> layers = new LinkedHashMap<>();
        for (Node node : nodes) {
            if (isDenseLayer(node)) {
                layers.computeIfAbsent(product(node).inputs[0], input -> new ArrayList<>()).add(node);
            }
        }
        return layers.values().stream().filter(sums -> sums.size() > 1).mapToLong(SharedInputs::joinLayers).sum();
    }

    /** Whether it adds a row of the graph's to a product with a matrix of the graph's, in either order. */
    private static boolean isDenseLayer(Node sum) {
        if (!sum.is("add") || sum.inputs.length != 2 || !sum.hasOneRealType()) {
            return false;
        }
        Node product = product(sum);
        if (product == null || !product.is("matmul") || !product.hasOneRealType() || product.floatOr(0, 1) != 1
                || (product.intOr(0, 0) | product.intOr(1, 0) | product.intOr(2, 0)) != 0) {
            return false;
        }
        Value x = product.inputs[0];
        Value weights = product.inputs[1];
        Value bias = bias(sum);
        return x.rank() >= 2 && x.length() / x.size(-1) <= MAX_ROWS
                && weights.array != null && weights.rank() >= 2 && Views.length(Builder.batchShape(weights)) == 1
                && bias.array != null && bias.rank() > 0 && bias.size(-1) == weights.size(-1)
                && bias.length() == weights.size(-1);
    }

    private static Value bias(Node sum) {
        return sum.inputs[sum.inputs[0].array != null ? 0 : 1];
    }

    private static Node product(Node sum) {
        return sum.inputs[sum.inputs[0].array != null ? 1 : 0].producer;
    }

    private static long joinLayers(List<Node> sums) {
        Builder builder = new Builder(product(sums.get(0)));
        Value weights = builder.concatColumns(sums.stream().map(sum -> builder.rows(product(sum).inputs[1])));
        Value biases = builder.concatColumns(sums.stream().map(sum -> builder.rows(bias(sum))));
        Value x = builder.rows(product(sums.get(0)).inputs[0]);
        Value all = builder.zip("add", builder.matmul(x, weights, 1), biases);
        long first = 0;
        for (Node sum : sums) {
            builder.replace(sum.outputs[0], builder.columns(all, first, bias(sum).length()));
            first += bias(sum).length();
        }
        return weights.bytes();
    }
}

package nd4jrs.plan;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Has a product add its bias, apply its activation and add a residual while it writes its result.
 *
 * <p>A sum of several products, such as the gradient of attention's input, becomes a chain in which each is the
 * residual of the next.
 */
final class Epilogues {
    /** The codes of {@code rs_linear}. */
    private static final int NO_ACTIVATION = 0;
    private static final int RELU = 1;
    private static final int GELU = 2;
    private static final int GELU_BY_TANH = 3;

    private final Readers readers;
    private final Set<Node> replaced = new HashSet<>();

    private Epilogues(Readers readers) {
        this.readers = readers;
    }

    static void fuse(Readers readers) {
        Epilogues epilogues = new Epilogues(readers);
        // From the end, so that a layer is found whole.
        for (int i = readers.nodes.size() - 1; i >= 0; i--) {
            epilogues.fuseEndingIn(readers.nodes.get(i));
        }
    }

    private void fuseEndingIn(Node node) {
        if (replaced.contains(node) || node.isProduct()) {
            return;
        }
        Layer layer = match(node);
        if (layer != null) {
            Builder builder = new Builder(node);
            builder.replace(node.outputs[0], layer.build(builder, null));
            replaced.addAll(layer.nodes);
        } else if (node.isSum()) {
            fuseSum(node);
        }
    }

    private void fuseSum(Node whole) {
        List<Layer> layers = new ArrayList<>();
        List<Value> others = new ArrayList<>();
        Deque<Node> sums = new ArrayDeque<>();
        for (sums.add(whole); !sums.isEmpty();) {
            for (Value term : sums.remove().inputs) {
                Node source = readers.soleProducer(term);
                Layer layer = match(source);
                if (layer != null) {
                    layers.add(layer);
                } else if (source != null && source.isSum()) {
                    sums.add(source);
                    replaced.add(source);
                } else {
                    others.add(term);
                }
            }
        }
        if (layers.isEmpty()) {
            return;
        }
        Builder builder = new Builder(whole);
        Value output = whole.outputs[0];
        Value total = others.stream().map(term -> builder.reshape(term, output.shape))
                .reduce((x, y) -> builder.zip("add", x, y)).orElse(null);
        for (Layer layer : layers) {
            total = layer.build(builder, total);
            replaced.addAll(layer.nodes);
        }
        builder.replace(output, total);
    }

    /** The layer that ends in this node, or null. It may be a bare product. */
    private Layer match(Node last) {
        Layer layer = new Layer();
        Node node = last;
        if (node != null && activationOf(node) != NO_ACTIVATION) {
            layer.activation = activationOf(node);
            layer.nodes.add(node);
            node = readers.soleProducer(node.inputs[0]);
        }
        if (node != null && node.is("add") && node.inputs.length == 2 && node.hasOneRealType()) {
            layer.nodes.add(node);
            int at = addsBias(node, 0) ? 0 : 1;
            layer.bias = node.inputs[1 - at];
            node = addsBias(node, at) ? readers.soleProducer(node.inputs[at]) : null;
        }
        layer.product = node;
        return isUnscaledProduct(node) ? layer : null;
    }

    /** Whether the input of this index is a product, and the other has a number for each of its columns. */
    private boolean addsBias(Node sum, int at) {
        Node product = readers.soleProducer(sum.inputs[at]);
        if (!isUnscaledProduct(product)) {
            return false;
        }
        long width = product.outputs[0].size(-1);
        return sum.inputs[1 - at].length() == width
                && Stream.of(sum.inputs).allMatch(input -> input.rank() > 0 && input.size(-1) == width);
    }

    private static boolean isUnscaledProduct(Node node) {
        return node != null && node.isProduct() && node.floatOr(0, 1) == 1;
    }

    private static int activationOf(Node node) {
        if (node.is("rs_gelu") && Gelu.isUsual(node)) {
            return node.floats.length == 1 ? GELU : GELU_BY_TANH;
        }
        return node.isRelu() ? RELU : NO_ACTIVATION;
    }

    private static final class Layer {
        /** Those that follow the product. */
        final List<Node> nodes = new ArrayList<>(2);
        Node product;
        Value bias;
        int activation;

        /** The residual may be null. */
        Value build(Builder builder, Value residual) {
            Value result = product.outputs[0];
            if (nodes.isEmpty() && residual == null) {
                return result;
            }
            Value[] inputs = Stream.of(product.inputs[0], product.inputs[1],
                    bias == null ? null : builder.reshape(bias, bias.length()),
                    residual == null ? null : builder.reshape(residual, result.shape))
                    .filter(Objects::nonNull).toArray(Value[]::new);
            return builder.node("rs_linear", inputs).ints(activation, bias == null ? 0 : 1).produces(result.like());
        }
    }
}

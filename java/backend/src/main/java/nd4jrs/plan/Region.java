package nd4jrs.plan;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Some nodes that have been recognised as one function, and their replacement by a fused op, both ways.
 *
 * <p>The backward pass is not matched op by op. SameDiff records the gradient of each variable, and that of an input is
 * a sum with a term for each use. The terms that flow from the gradient of the region's output, and from no other, are
 * the region's. They are replaced by the fused op's gradient, and the other terms are kept. If a term flows from both,
 * a value inside the region is used outside it, and nothing is replaced. The old nodes go once nothing needs them.
 */
final class Region {
    private static final int OWN = 1;
    private static final int FOREIGN = 2;

    private final Value output;
    private final Set<Node> nodes = new HashSet<>();

    Region(Value output) {
        this.output = output;
    }

    /** The function, as new nodes. */
    interface Fused {
        Value forward(Builder builder);

        /** A gradient for each input, or null where the old nodes are to give it. It follows {@link #forward}. */
        Value[] backward(Builder builder, Value gradient);
    }

    Set<Node> nodes() {
        return nodes;
    }

    /** The value's producer if that has this name and computes in the output's type, and otherwise null. */
    Node find(Value value, String name) {
        Node node = value == null ? null : value.producer;
        if (node == null || !node.is(name) || value.type != output.type || !value.type.isFPType()) {
            return null;
        }
        // A reduction's second input is its axes.
        return (node.is("reduce_mean") ? node.inputs[0].type == value.type : node.hasOneRealType()) ? node : null;
    }

    /** As {@link #find}, and the node becomes part of the region. */
    Node take(Value value, String name) {
        Node node = find(value, name);
        if (node != null) {
            nodes.add(node);
        }
        return node;
    }

    /** Returns whether the region was replaced. */
    boolean replace(Readers readers, Fused fused, Value... inputs) {
        Value gradient = output.gradient;
        if (gradient == null ? isUsedOutside(readers) : gradient.gradientOf != 1 || !gradient.isLike(output)) {
            return false;
        }
        if (Stream.of(inputs).anyMatch(input -> nodes.contains(input.producer))) {
            return false;
        }
        Map<Value, List<Value>> kept = new LinkedHashMap<>();
        for (Value input : inputs) {
            if (gradient != null && input.gradient != null && !kept.containsKey(input)) {
                kept.put(input, new ArrayList<>());
                if (!input.gradient.isLike(input) || !split(input.gradient, true, kept.get(input))) {
                    return false;
                }
            }
        }
        Builder builder = new Builder(output.producer);
        builder.replace(output, fused.forward(builder));
        if (!kept.isEmpty()) {
            replaceGradients(gradient.producer == null ? builder : new Builder(gradient.producer), fused, inputs, kept);
        }
        return true;
    }

    private void replaceGradients(Builder builder, Fused fused, Value[] inputs, Map<Value, List<Value>> kept) {
        Value[] gradients = fused.backward(builder, output.gradient);
        for (int i = 0; i < inputs.length; i++) {
            if (gradients[i] == null) {
                kept.remove(inputs[i]);
            } else if (kept.containsKey(inputs[i])) {
                kept.get(inputs[i]).add(builder.reshape(gradients[i], inputs[i].shape));
            }
        }
        kept.forEach((input, terms) ->
                builder.replace(input.gradient, terms.stream().reduce((x, y) -> builder.zip("add", x, y)).get()));
    }

    private boolean isUsedOutside(Readers readers) {
        return nodes.stream().map(node -> node.outputs[0]).filter(value -> value != output)
                .anyMatch(value -> readers.isOutput(value) || !nodes.containsAll(readers.of(value)));
    }

    /** Collects the terms of a sum that are not the region's. Returns false if they cannot be told apart. */
    private boolean split(Value sum, boolean isWhole, List<Value> foreign) {
        int flow = isWhole ? flowInto(sum) : flow(sum);
        if (flow == (OWN | FOREIGN)) {
            Node node = sum.producer;
            boolean isSum = node.isIdentity() || node.is("add") && node.inputs.length == 2;
            return isSum && Stream.of(node.inputs).allMatch(term -> split(term, false, foreign));
        }
        if (flow != OWN) {
            foreign.add(sum);
        }
        return flow == OWN || !isWhole;
    }

    /** Whether a value is computed from the output's gradient, from other gradients, from both or from neither. */
    private int flow(Value value) {
        if (value == output.gradient) {
            return OWN;
        }
        if (!value.isBackward) {
            return 0;
        }
        long inside = value.gradientOf == 0 ? 0 : nodes.stream().filter(n -> n.outputs[0].gradient == value).count();
        return value.gradientOf > inside ? FOREIGN : flowInto(value);
    }

    private int flowInto(Value value) {
        return value.producer == null ? FOREIGN
                : Stream.of(value.producer.inputs).mapToInt(this::flow).reduce(0, (one, other) -> one | other);
    }
}

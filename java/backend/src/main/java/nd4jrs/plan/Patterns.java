package nd4jrs.plan;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds the functions that importers spell out in primitive ops, and puts fused ops in their place. */
final class Patterns {
    private static final int MAX_DISTANCE = 3;

    private final Readers readers;
    private final Set<Node> replaced = new HashSet<>();

    private Patterns(Readers readers) {
        this.readers = readers;
    }

    static void fuse(List<Value> outputs) {
        Patterns patterns = new Patterns(new Readers(outputs));
        List<Node> nodes = patterns.readers.nodes;
        // From the end, so that a layer norm is found with its gain and bias before it is found without them.
        for (int i = nodes.size() - 1; i >= 0; i--) {
            patterns.fuseEndingIn(nodes.get(i));
        }
    }

    /** Returns whether the region was replaced. */
    boolean replace(Region region, Region.Fused fused, Value... inputs) {
        boolean isReplaced = region.nodes().stream().noneMatch(replaced::contains)
                && region.replace(readers, fused, inputs);
        if (isReplaced) {
            replaced.addAll(region.nodes());
        }
        return isReplaced;
    }

    private void fuseEndingIn(Node node) {
        Value output = node.outputs[0];
        if (output.isBackward || replaced.contains(node)) {
            return;
        }
        if (node.is("matmul")) {
            Attention.fuse(this, output);
        } else if (isArithmetic(node)) {
            boolean isNorm = follows(output, "sqrt", "rsqrt", MAX_DISTANCE) && LayerNorm.fuse(this, output);
            if (!isNorm && follows(output, "erf", "tanh", MAX_DISTANCE)) {
                Gelu.fuse(this, output);
            }
        }
    }

    /** Whether one of two functions leads to the value through a few sums and products. This rules most out quickly. */
    private static boolean follows(Value value, String one, String other, int distance) {
        Node node = value.producer;
        if (node == null || distance == 0 || !isArithmetic(node)) {
            return node != null && (node.is(one) || node.is(other));
        }
        for (Value input : node.inputs) {
            if (follows(input, one, other, distance - 1)) {
                return true;
            }
        }
        return false;
    }

    private static boolean isArithmetic(Node node) {
        return node.is("add") || node.is("multiply") || node.is("divide");
    }
}

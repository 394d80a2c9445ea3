package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The nodes that some outputs need, and which of them read each value, as that was before a pass began. */
final class Readers {
    /** Each comes after those that make its inputs. */
    final List<Node> nodes;

    private final Set<Value> outputs;
    private final Map<Value, List<Node>> readers = new HashMap<>();

    Readers(List<Value> outputs) {
        this.outputs = new HashSet<>(outputs);
        nodes = Schedule.of(outputs);
        for (Node node : nodes) {
            for (Value input : node.inputs) {
                readers.computeIfAbsent(input, value -> new ArrayList<>(2)).add(node);
            }
        }
    }

    /** A node comes once for each of its inputs that is this value. */
    List<Node> of(Value value) {
        return readers.getOrDefault(value, Collections.emptyList());
    }

    boolean isOutput(Value value) {
        return outputs.contains(value);
    }

    /** The caller counts as one. */
    int uses(Value value) {
        return of(value).size() + (isOutput(value) ? 1 : 0);
    }

    /** What computes a value, before any reshapes, if its result has no other use. Otherwise null. */
    Node soleProducer(Value value) {
        Value source = value;
        while (uses(source) == 1 && source.isFrom(Node.RESHAPE)) {
            source = source.producer.inputs[0];
        }
        return uses(source) == 1 ? source.producer : null;
    }
}

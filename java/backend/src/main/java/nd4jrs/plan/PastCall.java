package nd4jrs.plan;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A call that ran from a plan, with the versions of all that it read. */
@Needs(Feature.SESSION_VALUES)
final class PastCall {
    final Subgraph subgraph;
    final List<String> outputs;

    /** Of the placeholders, and then of the trainable variables. */
    private final List<Version> versions = new ArrayList<>();

    PastCall(Subgraph subgraph, List<String> outputs, INDArray[] placeholders) {
        this.subgraph = subgraph;
        this.outputs = outputs;
        for (INDArray placeholder : placeholders) {
            versions.add(new Version(placeholder));
        }
        for (Subgraph.Slot slot : subgraph.slots.values()) {
            if (slot.kind == VariableType.VARIABLE) {
                versions.add(new Version(slot.version.array));
            }
        }
    }

    /** Whether it would give the same results now. */
    boolean isRepeatable() {
        return !subgraph.isRandom() && subgraph.isCurrent() && versions.stream().allMatch(version -> version.canTell()
                && version.isUnchanged() && version.isOf(version.array) && !PlannedSession.isOutOfScope(version.array));
    }

    Map<String, INDArray> placeholders() {
        Map<String, INDArray> arrays = new HashMap<>();
        for (int i = 0; i < subgraph.placeholders.size(); i++) {
            arrays.put(subgraph.placeholders.get(i).name, versions.get(i).array);
        }
        return arrays;
    }
}

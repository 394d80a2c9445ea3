package nd4jrs.gradients;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import nd4jrs.compat.Feature;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;

/** The copy of a user's op in a gradient graph. It runs as the original does, and has a gradient of ours. */
public final class StandIn extends Node {
    /** Called by ND4J, which then adds the original's arguments. */
    public StandIn() {
        super(StandIns.nameBeingCopied());
    }

    /** The arguments say all that the library reads. Properties are fields of the original's class. */
    @Override
    public void setPropertiesForFunction(Map<String, Object> properties) {}

    @Override
    public void setSameDiff(SameDiff graph) {
        super.setSameDiff(graph);
        if (!Feature.COPIED_GRADIENT_OPS.isPresent()) {
            OpTable.installIn(graph);
        }
    }

    @Override
    public List<SDVariable> doDiff(List<SDVariable> outputGradients) {
        SDVariable[] inputs = args();
        // An output that is not floating-point has no gradient.
        SDVariable[] given = outputGradients.stream().allMatch(Objects::isNull) ? new SDVariable[0]
                : GradientRules.find(opName()).gradients(this, outputGradients.toArray(new SDVariable[0]));
        List<SDVariable> gradients = new ArrayList<>();
        for (int i = 0; i < inputs.length; i++) {
            gradients.add(i < given.length && given[i] != null ? given[i] : zerosLike(inputs[i]));
        }
        return gradients;
    }
}

package nd4jrs.gradients;

import java.lang.reflect.Field;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;

/**
 * A gradient graph's ops by name, for versions before M2. Those make a copy of each op, and then put the original back
 * in its place. This table keeps the copy if it is a {@link StandIn}.
 */
final class OpTable extends LinkedHashMap<String, SameDiffOp> {
    private static final long serialVersionUID = 1;

    private OpTable(Map<String, SameDiffOp> ops) {
        super(ops);
    }

    static void installIn(SameDiff graph) {
        if (graph.getOps() instanceof OpTable) {
            return;
        }
        try {
            Field ops = SameDiff.class.getDeclaredField("ops");
            ops.setAccessible(true);
            ops.set(graph, new OpTable(graph.getOps()));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("cannot correct SameDiff's gradients on this version of ND4J", e);
        }
    }

    @Override
    public SameDiffOp put(String name, SameDiffOp op) {
        SameDiffOp present = get(name);
        if (present == null || !(present.getOp() instanceof StandIn)) {
            return super.put(name, op);
        }
        // SameDiff lends the variables of each shared op to the gradient graph, and looks for their gradients there.
        SameDiff graph = present.getOp().getSameDiff();
        Stream.concat(Stream.of(op.getOp().args()), Stream.of(op.getOp().outputVariables()))
                .forEach(variable -> variable.setSameDiff(graph));
        return present;
    }
}

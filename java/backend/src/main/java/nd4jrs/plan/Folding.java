package nd4jrs.plan;

import java.util.HashSet;
import java.util.Iterator;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import nd4jrs.plan.Subgraph.Slot;
import nd4jrs.plan.Subgraph.Step;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Runs the ops that read only constants once, for all the plans of a subgraph. */
@Needs(Feature.SESSION_VALUES)
final class Folding {
    /** Sizes, axes and indices are no longer than this. They are folded whatever else is. */
    static final long SMALL = 1024;
    /** Each thread has its own results, so the larger ones of a subgraph get only so many elements in all. */
    private static final long MAX_ELEMENTS = 1 << 22;

    private Folding() {}

    static void foldConstants(Subgraph subgraph) {
        long room = MAX_ELEMENTS;
        for (Iterator<Step> steps = subgraph.steps.iterator(); steps.hasNext();) {
            Step step = steps.next();
            INDArray[] in = Stream.of(step.inputs).map(input -> input.known).toArray(INDArray[]::new);
            if (step.op.isRandom() || Stream.of(in).anyMatch(Objects::isNull)) {
                continue;
            }
            DataType[] types = step.declaredTypes();
            long limit = Importer.isView(step.op) ? SMALL : Math.max(SMALL, room);
            INDArray[] out = step.op.evaluate(in, step.op.outputShapes(in, types), limit);
            if (out != null) {
                steps.remove();
                for (int i = 0; i < out.length; i++) {
                    step.outputs[i].known = out[i];
                    room -= out[i].length();
                }
            }
        }
        Set<Slot> read = new HashSet<>(subgraph.outputs);
        subgraph.steps.forEach(step -> Stream.of(step.inputs).forEach(read::add));
        subgraph.slots.values().stream().filter(slot -> !read.contains(slot)).forEach(slot -> slot.known = null);
    }
}

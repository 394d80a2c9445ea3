package nd4jrs.plan;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.autodiff.samediff.internal.Variable;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/**
 * The forward and backward passes of a training step, as one op that runs a plan.
 *
 * <p>When a step starts, this op is named as the producer of the gradients, the losses and the evaluated variables. The
 * stock session then runs nothing else, and still applies the updaters and calls the listeners. The graph gets its own
 * wiring back as soon as the op is reached, so nothing else that uses the graph sees a change. SameDiff does not save
 * gradient graphs.
 */
@Needs(Feature.SESSION_VALUES)
final class CompiledStep extends DynamicCustomOp {
    private static final String NAME = "nd4jrs_compiled_step";

    private final TrainingWatch watch;
    private final SameDiffOp entry = new SameDiffOp();
    /** The true producers of the outputs, while this op stands in for them. */
    private final Map<Variable, String> producers = new HashMap<>();
    /** The large results of the last step, which the next one closes. */
    private final List<WeakReference<INDArray>> lastResults = new ArrayList<>();
    private PlannedSession session;
    /** The gradients of the parameters, and the evaluated variables. */
    private List<String> required = Collections.emptyList();
    private Subgraph subgraph;
    /** The first outputs are gradients. A loss comes after them, since the session waits for the GPU to read it. */
    private int gradientCount;
    private INDArray[] results;

    CompiledStep(SameDiff graph, TrainingWatch watch) {
        this.watch = watch;
        sameDiff = graph;
        setOwnName(NAME);
        entry.setName(NAME);
        entry.setOp(this);
    }

    /** Returns whether this op will run the step that is starting. */
    boolean wire() {
        lastResults.stream().map(WeakReference::get).filter(array -> array != null && array.closeable())
                .forEach(INDArray::close);
        lastResults.clear();
        MemoryWorkspace outside = Nd4j.getMemoryManager().scopeOutOfWorkspaces();
        try {
            Observers.requireNone(sameDiff, null);
            chooseOutputs();
        } catch (RuntimeException reason) {
            Planner.LOG.debug("fit runs op by op, because {}", reason.getMessage());
            sameDiff.getOps().remove(NAME, entry);
            connect(Collections.emptyList());
            subgraph = null;
            return false;
        } finally {
            outside.close();
        }
        for (String output : entry.getOutputsOfOp()) {
            Variable variable = sameDiff.getVariables().get(output);
            producers.put(variable, variable.getOutputOfOp());
            variable.setOutputOfOp(NAME);
        }
        return true;
    }

    /**
     * The session compiles five regular expressions for each output that names a producer. If it asks for all the
     * gradients, the first alone can lead it to this op.
     */
    void noteGradientsAskedFor(int count) {
        for (int i = 1; count == gradientCount && i < count; i++) {
            sameDiff.getVariables().get(entry.getOutputsOfOp().get(i)).setOutputOfOp(null);
        }
    }

    boolean isWired() {
        return !producers.isEmpty();
    }

    void unwire() {
        producers.forEach(Variable::setOutputOfOp);
        producers.clear();
    }

    private void chooseOutputs() {
        Set<String> names = new LinkedHashSet<>();
        watch.gradients().forEach(gradient -> names.add(gradient.getName()));
        gradientCount = names.size();
        if (sameDiff.getTrainingConfig().getTrainEvaluations() != null) {
            names.addAll(sameDiff.getTrainingConfig().getTrainEvaluations().keySet());
        }
        if (subgraph != null && required.equals(new ArrayList<>(names)) && subgraph.isCurrent()) {
            return;
        }
        session = session == null ? new PlannedSession(sameDiff) : session;
        required = new ArrayList<>(names);
        Subgraph needed = session.planner.subgraph(required);
        // The stock session reports a loss only if it had to compute it.
        needed.slots.keySet().stream().filter(needed::computes).filter(watch::isLoss).forEach(names::add);
        entry.setOutputsOfOp(new ArrayList<>(names));
        subgraph = session.planner.subgraph(entry.getOutputsOfOp());
        connect(subgraph.placeholders.stream().map(slot -> slot.name).collect(Collectors.toList()));
        sameDiff.getOps().put(NAME, entry);
    }

    /** The session runs an op once the variables that name it as a consumer are there. */
    private void connect(List<String> placeholders) {
        for (String old : GraphOp.orEmpty(entry.getInputsToOp())) {
            sameDiff.getVariables().get(old).getInputsForOp().remove(NAME);
        }
        for (String placeholder : placeholders) {
            Variable variable = sameDiff.getVariables().get(placeholder);
            List<String> consumers = new ArrayList<>(GraphOp.orEmpty(variable.getInputsForOp()));
            consumers.add(NAME);
            variable.setInputsForOp(consumers);
        }
        entry.setInputsToOp(placeholders);
    }

    /** Runs the plan, as the shapes may depend on values. The session need allocate nothing for a gradient. */
    @Override
    public List<LongShapeDescriptor> calculateOutputShape(OpContext context) {
        unwire();
        Map<String, INDArray> placeholders = new HashMap<>();
        for (String input : entry.getInputsToOp()) {
            placeholders.put(input, context.getInputArray(placeholders.size()));
        }
        // None of the program's code has run since the subgraph was found to be current.
        results = session.replay(subgraph, placeholders);
        if (results == null) {
            Map<String, INDArray> named = session.output(entry.getOutputsOfOp(), placeholders, null, null, null, null);
            results = entry.getOutputsOfOp().stream().map(named::get).toArray(INDArray[]::new);
            session.getNodeValueOutputs().clear();
        }
        List<LongShapeDescriptor> shapes = new ArrayList<>();
        for (INDArray result : results) {
            shapes.add(shapes.size() < gradientCount || result.isEmpty() ? LongShapeDescriptor.empty(result.dataType())
                    : LongShapeDescriptor.fromShape(result.shape(), result.dataType()));
        }
        return shapes;
    }

    /**
     * Takes the place of running the op. The session recycles all but gradients, so the rest go in its own arrays. A
     * loss does not, since reading a copy would wait for the backward pass.
     */
    INDArray[] deliver(OpContext context) {
        for (int i = 0; i < results.length; i++) {
            INDArray result = results[i];
            if (i < gradientCount || result.length() <= 1) {
                context.setOutputArray(i, result);
            } else {
                context.getOutputArray(i).assign(result);
            }
            if (session.refusal() == null && StepMemory.isLarge(result)) {
                lastResults.add(new WeakReference<>(result));
            }
        }
        results = null;
        return context.getOutputArrays().toArray(new INDArray[0]);
    }

    @Override
    public String opName() {
        return NAME;
    }

    @Override
    public SDVariable[] outputVariables() {
        return entry.getOutputsOfOp().stream().map(sameDiff::getVariable).toArray(SDVariable[]::new);
    }

    @Override
    public String[] outputVariablesNames() {
        return entry.getOutputsOfOp().toArray(new String[0]);
    }
}

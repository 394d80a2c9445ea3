package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import nd4jrs.Native;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.Listener;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.config.ExecutionResult;
import org.nd4j.autodiff.samediff.config.SDValue;
import org.nd4j.autodiff.samediff.config.SDValueType;
import org.nd4j.autodiff.samediff.internal.FrameIter;
import org.nd4j.autodiff.samediff.internal.InferenceSession;
import org.nd4j.autodiff.samediff.internal.SessionMemMgr;
import org.nd4j.autodiff.samediff.internal.memory.NoOpMemoryMgr;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/**
 * SameDiff's session for one thread, which runs a call from a plan if it can, and otherwise as the stock one does.
 *
 * <p>It never reports a bad graph or bad input itself. Whatever stops a plan from being made leaves the call to the
 * stock code, which then throws what programs expect.
 */
@Needs(Feature.SESSION_VALUES)
final class PlannedSession extends InferenceSession {
    final Planner planner;

    private final Thread owner = Thread.currentThread();
    private final SessionMemMgr ownMemory = getMmgr();
    /** The last call, if it was planned and can be repeated. */
    private PastCall last;
    private String lastRefusal;

    PlannedSession(SameDiff graph) {
        this(graph, new Planner(graph));
    }

    PlannedSession(SameDiff graph, Planner planner) {
        super(graph);
        this.planner = planner;
    }

    boolean hasThreadEnded() {
        return !owner.isAlive();
    }

    @Override
    public ExecutionResult output(List<String> variables, Map<String, INDArray> arrays, Map<String, SDValue> values,
            MultiDataSet batch, Collection<String> alsoRequired, List<Listener> listeners, At at) {
        last = null;
        TrainingWatch.interrupt(sameDiff);
        List<String> names = new ArrayList<>(new LinkedHashSet<>(variables));
        Call call = null;
        MemoryWorkspace outside = Nd4j.getMemoryManager().scopeOutOfWorkspaces();
        try {
            try {
                Observers.requireNone(sameDiff, listeners);
                if (names.isEmpty() || alsoRequired != null && !alsoRequired.isEmpty()) {
                    throw new Unplannable("listeners require activations");
                }
                call = prepare(names, given(arrays, values));
            } catch (RuntimeException reason) {
                noteRefusal(names, reason);
            }
            if (call != null && call.results == null) {
                call.results = call.plan.run(call.inputs);
            }
        } finally {
            outside.close();
        }
        if (call == null) {
            return super.output(variables, inTheirTypes(arrays), values, batch, alsoRequired, listeners, at);
        }
        lastRefusal = null;
        last = getMmgr() == ownMemory ? new PastCall(call.subgraph, names, call.inputs) : null;
        return deliver(call.subgraph, names, call.results);
    }

    private Call prepare(List<String> names, Map<String, INDArray> given) {
        Call call = replayAhead(planner.latestSubgraph(names), given);
        if (call == null) {
            call = new Call(planner.subgraph(names), given);
            call.plan = planner.plan(call.subgraph, call.inputs);
        }
        return call;
    }

    /**
     * Starts a replay first, and compares the subgraph with the graph while the GPU works. That takes as long as a
     * small network does. A replay has no effects, so one that turns out to be stale is just dropped.
     *
     * @return the call with its results, or null
     */
    private Call replayAhead(Subgraph subgraph, Map<String, INDArray> given) {
        try {
            Call call = subgraph == null ? null : replayed(subgraph, given);
            if (call == null || subgraph.isCurrent()) {
                return call;
            }
            // An index may be bad for the old arrays alone. That must throw here, and not at the caller's next read.
            Native.synchronize();
            return null;
        } catch (RuntimeException e) {
            // Either the subgraph is stale, or the usual way will meet the same error and report it.
            return null;
        }
    }

    /** The outputs of a subgraph that is known to be current, or null if {@link #output} has to compute them. */
    INDArray[] replay(Subgraph subgraph, Map<String, INDArray> arrays) {
        MemoryWorkspace outside = Nd4j.getMemoryManager().scopeOutOfWorkspaces();
        try {
            Call call = replayed(subgraph, given(arrays, Collections.emptyMap()));
            if (call == null) {
                return null;
            }
            last = null;
            lastRefusal = null;
            return call.results;
        } catch (Unplannable reason) {
            return null;
        } finally {
            outside.close();
        }
    }

    /** The call with its results, or null if its plan is not being replayed. */
    private Call replayed(Subgraph subgraph, Map<String, INDArray> given) {
        Call call = new Call(subgraph, given);
        call.plan = planner.replayedPlan(subgraph, call.inputs);
        if (call.plan == null) {
            return null;
        }
        call.results = call.plan.run(call.inputs);
        return call;
    }

    /** Why the last call was left to the stock code, or null if it was planned. */
    String refusal() {
        return lastRefusal;
    }

    /** {@code SDVariable.getArr} gives any result of the last call. A plan keeps only outputs, so this repeats it. */
    @Override
    public boolean contains(String variable, String frame, int iteration, FrameIter parent) {
        recover(variable);
        return super.contains(variable, frame, iteration, parent);
    }

    @Override
    public SDValue get(String variable, String frame, int iteration, FrameIter parent, boolean mustExist) {
        recover(variable);
        return super.get(variable, frame, iteration, parent, mustExist);
    }

    private void recover(String variable) {
        PastCall call = last;
        if (call == null || !call.subgraph.computes(variable) || call.outputs.contains(variable)) {
            return;
        }
        last = null;
        if (!call.isRepeatable()) {
            return;
        }
        Map<VarId, SDValue> delivered = new HashMap<>(nodeValueOutputs);
        SessionMemMgr memory = getMmgr();
        // The stock manager would reuse the intermediates' memory.
        setMmgr(new NoOpMemoryMgr());
        try {
            super.output(call.outputs, inTheirTypes(call.placeholders()), Collections.emptyMap(), null, null, null,
                    null);
        } finally {
            setMmgr(memory);
            nodeValueOutputs.putAll(delivered);
        }
    }

    private Map<String, INDArray> given(Map<String, INDArray> arrays, Map<String, SDValue> values) {
        Map<String, INDArray> given = arrays == null ? new HashMap<>() : new HashMap<>(arrays);
        values.forEach((name, value) -> {
            // The stock session does not cast these.
            if (value.getSdValueType() != SDValueType.TENSOR || given.put(name, value.getTensorValue()) != null
                    || value.getTensorValue().dataType() != sameDiff.getVariable(name).dataType()) {
                throw new Unplannable("the placeholder \"" + name + "\" is not one array of its type");
            }
        });
        given.forEach((name, array) -> {
            if (!sameDiff.hasVariable(name) || array.wasClosed() || isOutOfScope(array)) {
                throw new Unplannable("the placeholder \"" + name + "\" is not valid");
            }
        });
        return given;
    }

    static boolean isOutOfScope(INDArray array) {
        MemoryWorkspace workspace = array.isAttached() ? array.data().getParentWorkspace() : null;
        return workspace != null && workspace.getWorkspaceType() != MemoryWorkspace.Type.CIRCULAR
                && (!workspace.isScopeActive() || workspace.getGenerationId() != array.data().getGenerationId());
    }

    /** After casting a placeholder, the stock session recycles the caller's array in place of its copy. */
    private Map<String, INDArray> inTheirTypes(Map<String, INDArray> arrays) {
        if (arrays == null) {
            return null;
        }
        Map<String, INDArray> cast = new LinkedHashMap<>(arrays);
        cast.replaceAll((name, array) -> {
            boolean isCast = array != null && sameDiff.hasVariable(name) && !array.isEmpty() && !isOutOfScope(array)
                    && array.dataType() != sameDiff.getVariable(name).dataType();
            return isCast ? ownMemory.allocate(true, sameDiff.getVariable(name).dataType(), array.shape()).assign(array)
                    : array;
        });
        return cast;
    }

    private ExecutionResult deliver(Subgraph subgraph, List<String> names, INDArray[] results) {
        nodeValueOutputs.keySet().removeIf(id -> subgraph.computes(id.getVariable()));
        Map<String, SDValue> outputs = new LinkedHashMap<>();
        for (int i = 0; i < results.length; i++) {
            SDValue value = SDValue.create(inChosenMemory(results[i]));
            outputs.put(names.get(i), value);
            nodeValueOutputs.put(new VarId(names.get(i), OUTER_FRAME, 0, null), value);
        }
        return ExecutionResult.builder().valueOutputs(outputs).build();
    }

    /** DL4J's layers set a manager, because they need their results in a workspace. */
    private INDArray inChosenMemory(INDArray result) {
        if (getMmgr() == ownMemory || result.isEmpty()) {
            return result;
        }
        INDArray copy = getMmgr().allocate(true, result.dataType(), result.shape()).assign(result);
        result.close();
        return copy;
    }

    private void noteRefusal(List<String> outputs, RuntimeException reason) {
        String text = reason instanceof Unplannable ? reason.getMessage() : reason.toString();
        if (!text.equals(lastRefusal)) {
            Planner.LOG.debug("SameDiff's own session computes {}, because {}", outputs, text);
        }
        lastRefusal = text;
    }

    /** A call on its way through the session. */
    private static final class Call {
        final Subgraph subgraph;
        final INDArray[] inputs;
        ReplayedPlan plan;
        INDArray[] results;

        Call(Subgraph subgraph, Map<String, INDArray> given) {
            this.subgraph = subgraph;
            inputs = subgraph.placeholders.stream().map(slot -> {
                INDArray array = given.get(slot.name);
                if (array == null || array.isEmpty() || array.isS() || array.isCompressed()) {
                    throw new Unplannable("the placeholder \"" + slot.name + "\" is missing or holds no numbers");
                }
                return array;
            }).toArray(INDArray[]::new);
        }
    }
}

package nd4jrs.plan;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.autodiff.samediff.internal.Variable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * The part of a graph that some outputs need, whatever the shapes of the placeholders.
 *
 * <p>SameDiff tells nobody when a graph changes. So this keeps all that it has read from the graph, and
 * {@link #isCurrent} compares that with the graph before each call.
 */
@Needs(Feature.SESSION_VALUES)
final class Subgraph {
    /** Each comes after those that make its inputs. */
    final List<Step> steps;
    final List<Slot> placeholders = new ArrayList<>();
    final List<Slot> outputs = new ArrayList<>();
    /** By name, in the order of their numbers. */
    final Map<String, Slot> slots = new LinkedHashMap<>();

    private final SameDiff graph;
    private final List<GraphOp> ops = new ArrayList<>();

    /** Ops are taken from {@code known} if they are current there, and are otherwise put there. */
    Subgraph(SameDiff graph, List<String> names, Map<String, GraphOp> known) {
        this.graph = graph;
        for (String name : names) {
            outputs.add(slot(name));
            if (slot(name).kind != VariableType.ARRAY) {
                throw new Unplannable("the output \"" + name + "\" is not computed");
            }
        }
        List<Step> found = findSteps(known);
        found.forEach(step -> ops.add(step.op));
        steps = Schedule.sort(found, step -> step.position, Step::forEachProducer);
        linkGradients();
        Folding.foldConstants(this);
    }

    boolean isCurrent() {
        for (GraphOp op : ops) {
            if (!op.isCurrentIn(graph)) {
                return false;
            }
        }
        for (Slot slot : slots.values()) {
            if (!slot.isCurrentIn(graph)) {
                return false;
            }
        }
        return outputs.stream().allMatch(output -> graph.getVariables().get(output.name) == output.entry);
    }

    boolean computes(String name) {
        return slots.containsKey(name) && slots.get(name).kind == VariableType.ARRAY;
    }

    boolean isRandom() {
        return ops.stream().anyMatch(GraphOp::isRandom);
    }

    private List<Step> findSteps(Map<String, GraphOp> known) {
        Map<SameDiffOp, Integer> positions = new IdentityHashMap<>();
        graph.getOps().values().forEach(entry -> positions.put(entry, positions.size()));
        Map<String, Step> found = new LinkedHashMap<>();
        Deque<Slot> wanted = new ArrayDeque<>(outputs);
        while (!wanted.isEmpty()) {
            Slot slot = wanted.pop();
            if (slot.kind != VariableType.ARRAY || slot.step != null) {
                continue;
            }
            SameDiffOp entry = graph.getOps().get(slot.producer);
            if (entry == null || found.containsKey(slot.producer)) {
                throw new Unplannable("no op computes \"" + slot.name + "\"");
            }
            GraphOp op = known.compute(slot.producer,
                    (name, old) -> old != null && old.isCurrentIn(graph) ? old : new GraphOp(name, entry));
            Step step = new Step(op, positions.get(entry), slots(op.inputs), slots(op.outputs));
            found.put(op.name, step);
            for (Slot output : step.outputs) {
                if (output.kind != VariableType.ARRAY || !op.name.equals(output.producer)) {
                    throw new Unplannable("\"" + output.name + "\" has more than one source");
                }
                output.step = step;
            }
            if (slot.step == null) {
                throw new Unplannable("no op computes \"" + slot.name + "\"");
            }
            Stream.of(step.inputs).forEach(wanted::push);
        }
        return new ArrayList<>(found.values());
    }

    private void linkGradients() {
        Map<String, String> gradients = new HashMap<>();
        // A step that is starting may be shown only some of the table's values.
        for (Map.Entry<String, Variable> entry : graph.getVariables().entrySet()) {
            Variable variable = entry.getValue();
            SDVariable gradient = variable.getGradient();
            // SameDiff gives an output that nothing uses itself as its gradient.
            if (gradient != null && !gradient.name().equals(variable.getName())) {
                gradients.put(variable.getName(), gradient.name());
            }
        }
        gradients.forEach((name, gradientName) -> {
            Slot gradient = slots.get(gradientName);
            if (gradient != null) {
                gradient.gradientOf++;
                if (slots.containsKey(name)) {
                    slots.get(name).gradient = gradient;
                }
            }
        });
        Slot seed = slots.get(TrainingWatch.seedOf(graph));
        if (seed != null) {
            seed.gradientOf++;
        }
    }

    private Slot[] slots(List<String> names) {
        return names.stream().map(this::slot).toArray(Slot[]::new);
    }

    private Slot slot(String name) {
        Slot slot = slots.get(name);
        if (slot == null) {
            slot = new Slot(graph, name, slots.size());
            slots.put(name, slot);
            if (slot.kind == VariableType.PLACEHOLDER) {
                placeholders.add(slot);
            }
        }
        return slot;
    }

    /** An op between its variables. */
    static final class Step {
        final GraphOp op;
        /** Among all the graph's ops, in the order in which they were added. */
        final int position;
        final Slot[] inputs;
        final Slot[] outputs;

        Step(GraphOp op, int position, Slot[] inputs, Slot[] outputs) {
            this.op = op;
            this.position = position;
            this.inputs = inputs;
            this.outputs = outputs;
        }

        DataType[] declaredTypes() {
            return Stream.of(outputs).map(output -> output.type).toArray(DataType[]::new);
        }

        private void forEachProducer(Consumer<Step> action) {
            Stream.of(inputs).map(input -> input.step).filter(Objects::nonNull).forEach(action);
        }
    }

    /** A variable of any kind. */
    static final class Slot {
        final String name;
        final int number;
        final VariableType kind;
        final DataType type;
        /** Of a constant or a trainable variable, and otherwise null. */
        final Version version;

        /** What computes it, if anything does. */
        Step step;
        /** The elements of a constant, or of what is computed from constants alone. */
        INDArray known;
        Slot gradient;
        int gradientOf;

        private final Variable entry;
        private final String producer;

        private Slot(SameDiff graph, String name, int number) {
            this.name = name;
            this.number = number;
            entry = graph.getVariables().get(name);
            if (entry == null || !GraphOp.orEmpty(entry.getControlDeps()).isEmpty()) {
                throw new Unplannable("the variable \"" + name + "\" is missing, or has control dependencies");
            }
            kind = entry.getVariable().getVariableType();
            type = entry.getVariable().dataType();
            producer = entry.getOutputOfOp();
            INDArray array = arrayIn(graph);
            if (type == DataType.UTF8 || array == null && kind != VariableType.ARRAY
                    && kind != VariableType.PLACEHOLDER) {
                throw new Unplannable("the variable \"" + name + "\" is not an array of numbers");
            }
            version = array == null ? null : new Version(array);
            known = kind == VariableType.CONSTANT && version.canTell() ? array : null;
        }

        /** A trainable variable is read where it lies, so its elements may change. */
        private boolean isCurrentIn(SameDiff graph) {
            SDVariable variable = entry.getVariable();
            return variable.getVariableType() == kind && variable.dataType() == type && name.equals(entry.getName())
                    && Objects.equals(producer, entry.getOutputOfOp())
                    && GraphOp.orEmpty(entry.getControlDeps()).isEmpty()
                    && (version == null || version.isOf(arrayIn(graph)))
                    && (kind != VariableType.CONSTANT || version.isUnchanged());
        }

        private INDArray arrayIn(SameDiff graph) {
            if (kind == VariableType.CONSTANT) {
                return graph.getConstantArrays().getArray(name);
            }
            return kind == VariableType.VARIABLE ? graph.getVariablesArrays().getArray(name) : null;
        }
    }
}

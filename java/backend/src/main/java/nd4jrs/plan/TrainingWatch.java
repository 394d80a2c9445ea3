package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import nd4jrs.compat.Callers;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.autodiff.samediff.ArrayHolder;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.autodiff.samediff.array.SingleThreadArrayHolder;
import org.nd4j.autodiff.samediff.internal.AbstractSession;
import org.nd4j.autodiff.samediff.internal.TrainingSession;
import org.nd4j.autodiff.samediff.internal.Variable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.OpContext;

/**
 * Tells when a step of {@code fit} starts.
 *
 * <p>{@code fit} keeps its session in a local variable, and its listeners too. But each run of a session first asks for
 * the array of every variable, before it looks at any op. So this holds a gradient graph's arrays, and looks at the
 * stack when it is asked for one of them, the seed of the backward pass. A compiled step starts sooner still, when the
 * session first {@linkplain #shownVariables copies the table of variables}.
 */
@Needs(Feature.SESSION_VALUES)
final class TrainingWatch implements ArrayHolder {
    private static final String FIRST_NAME_OF_SEED = "one-var";
    private static final String GRAPH = SameDiff.class.getName();
    private static final String SESSION = AbstractSession.class.getName();
    /** The callers of the table of variables, innermost first, while a step checks the names of its outputs. */
    private static final String[] CHECK_OF_OUTPUTS = {GRAPH, SESSION, SESSION, TrainingSession.class.getName()};
    /** The same, while it lists the parameters and constants that its ops can read. */
    private static final String[] LIST_OF_SOURCES = {GRAPH, GRAPH, SESSION, SESSION, TrainingSession.class.getName()};

    private final SameDiff graph;
    private final ArrayHolder arrays;
    private final Map<DifferentialFunction, Boolean> lossOps = new IdentityHashMap<>();
    /** Null unless {@code fit} is to be planned. */
    private final CompiledStep compiled;
    /** SameDiff renames the seed if an op passes it on unchanged. */
    private String seed = FIRST_NAME_OF_SEED;
    /** The thread whose ops on this graph are those of a training step, or null. */
    private volatile Thread trainer;
    /** The parameters' gradients while a step checks their names, and otherwise null. */
    private volatile List<Variable> checked;
    /** The thread that is checking them for a compiled step, or null. It sees them without a look at its stack. */
    private volatile Thread checker;
    /** How often it has seen them since the first time. That is once for each gradient that the step asks for. */
    private int checks;

    private TrainingWatch(SameDiff graph, boolean compilesFit) {
        this.graph = graph;
        arrays = graph.getVariablesArrays();
        compiled = compilesFit ? new CompiledStep(graph, this) : null;
    }

    static void installIfGradientGraph(SameDiff graph, boolean compilesFit) {
        if (graph.getVariablesArrays() instanceof SingleThreadArrayHolder && graph.getOps().isEmpty()
                && new Callers().include(SameDiff.class.getName(), "createGradFunction")) {
            graph.setVariablesArrays(new TrainingWatch(graph, compilesFit));
        }
    }

    /** The name of the variable from which a gradient graph's backward pass starts. */
    static String seedOf(SameDiff graph) {
        TrainingWatch watch = of(graph);
        return watch == null ? FIRST_NAME_OF_SEED : watch.seed;
    }

    /** Says that what runs on the graph next is no part of a training step. */
    static void interrupt(SameDiff graph) {
        TrainingWatch watch = of(graph);
        if (watch != null) {
            watch.stop();
        }
    }

    /**
     * The variables that the caller needs to see, or null for all of them.
     *
     * <p>A step starts by checking that each gradient exists, and copies the whole table of variables to look for each.
     * For a small transformer that takes a third of Java's time. The gradients alone give the same answers. The session
     * then tracks each parameter and constant, which it need not do for a compiled step, whose op reads none of them.
     */
    static Collection<Variable> shownVariables(SameDiff graph) {
        TrainingWatch watch = of(graph);
        return watch == null || graph.getTrainingConfig() == null ? null : watch.shownVariables();
    }

    private Collection<Variable> shownVariables() {
        List<Variable> gradients = checked;
        if (checker == Thread.currentThread()) {
            checks++;
            return gradients;
        }
        if (!Callers.startWith(CHECK_OF_OUTPUTS)) {
            boolean isCompiled = compiled != null && compiled.isWired();
            return isCompiled && Callers.startWith(LIST_OF_SOURCES) ? Collections.emptyList() : null;
        }
        if (gradients == null) {
            stop();
            gradients = gradients();
            checker = compiled != null && compiled.wire() ? Thread.currentThread() : null;
            checked = gradients;
            checks = 0;
        }
        return gradients;
    }

    /** The session asks for the names after its check, and before it first runs code that can throw. */
    static void noteNamesListed(SameDiff graph) {
        TrainingWatch watch = of(graph);
        if (watch != null && watch.checker == Thread.currentThread()) {
            watch.checker = null;
            watch.checked = null;
            watch.compiled.noteGradientsAskedFor(watch.checks);
        }
    }

    /** Those of the parameters. */
    List<Variable> gradients() {
        List<Variable> gradients = new ArrayList<>();
        for (String name : arrays.arrayNames()) {
            Variable parameter = graph.getVariables().get(name);
            if (parameter != null && parameter.getGradient() != null
                    && parameter.getVariable().getVariableType() == VariableType.VARIABLE) {
                gradients.add(graph.getVariables().get(parameter.getGradient().name()));
            }
        }
        gradients.removeIf(Objects::isNull);
        return gradients;
    }

    /** Takes note of the outputs of an op that has run. */
    static void afterOp(DifferentialFunction op, OpContext context) {
        TrainingWatch watch = of(op.getSameDiff());
        if (watch != null && watch.trainer == Thread.currentThread()) {
            for (int i = 0; i < context.numOutputArguments(); i++) {
                INDArray output = context.getOutputArray(i);
                // The session reads a loss after it has released it.
                if (StepMemory.isLarge(output) && !watch.makesLoss(op)) {
                    StepMemory.add(output);
                }
            }
        }
    }

    /** A loss's gradient is the seed, perhaps cast, and perhaps with the gradients of its other uses added. */
    boolean isLoss(String variable) {
        SDVariable gradient = graph.getVariables().get(variable).getGradient();
        String name = gradient == null ? null : gradient.name();
        while (name != null && !name.equals(seed)) {
            DifferentialFunction op = graph.getVariableOutputOp(name);
            boolean passesOn = op != null && ("cast".equals(op.opName()) || "add".equals(op.opName()));
            name = passesOn ? op.argNames()[0] : null;
        }
        return name != null;
    }

    private boolean makesLoss(DifferentialFunction op) {
        return lossOps.computeIfAbsent(op, key -> Stream.of(key.outputVariablesNames()).anyMatch(this::isLoss));
    }

    private static TrainingWatch of(SameDiff graph) {
        ArrayHolder holder = graph == null ? null : graph.getVariablesArrays();
        return holder instanceof TrainingWatch ? (TrainingWatch) holder : null;
    }

    private void stop() {
        trainer = null;
        checker = null;
        checked = null;
        if (compiled != null) {
            compiled.unwire();
        }
    }

    private void startStep(boolean mayCompile) {
        if (!mayCompile || !compiled.wire()) {
            // With control flow or assignment, an array can outlive what the session knows of it.
            boolean isSimple = graph.getOps().values().stream().allMatch(GraphOp::isOrdinary);
            trainer = isSimple ? Thread.currentThread() : null;
        }
    }

    @Override
    public boolean hasArray(String name) {
        if (name.equals(seed) && graph.getTrainingConfig() != null) {
            String starter = new Callers().callerOf("preprocessPlaceholders", "output");
            // A step that comes here after its check could not be compiled.
            boolean mayCompile = compiled != null && checked == null;
            if (!starter.isEmpty()) {
                stop();
            }
            if ("trainingIteration".equals(starter)) {
                startStep(mayCompile);
            }
        }
        return arrays.hasArray(name);
    }

    @Override
    public void rename(String from, String to) {
        arrays.rename(from, to);
        seed = from.equals(seed) ? to : seed;
    }

    @Override
    public INDArray getArray(String name) {
        return arrays.getArray(name);
    }

    @Override
    public void setArray(String name, INDArray array) {
        arrays.setArray(name, array);
    }

    @Override
    public INDArray removeArray(String name) {
        return arrays.removeArray(name);
    }

    @Override
    public int size() {
        return arrays.size();
    }

    @Override
    public void initFrom(ArrayHolder other) {
        arrays.initFrom(other);
    }

    @Override
    public Collection<String> arrayNames() {
        return arrays.arrayNames();
    }
}

package nd4jrs.plan;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Listener;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.profiler.OpProfiler;
import org.nd4j.linalg.profiler.ProfilerConfig;
import org.nd4j.shade.guava.collect.ImmutableSet;

/** Whatever wants to see each op of a graph run, and so rules out a plan. */
final class Observers {
    private static final Set<String> PER_OP = ImmutableSet.of("preOpExecution", "opExecution", "activationAvailable");
    private static final String CONTROL_FLOW_COUNTER = "org.nd4j.autodiff.listeners.debugging.ControlflowListener";
    private static final ClassValue<Boolean> HEARS_OPS = new ClassValue<Boolean>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            // SameDiff.output(Map, List) adds this one to every call. It counts control flow, which no plan has.
            return !CONTROL_FLOW_COUNTER.equals(type.getName()) && Stream.of(type.getMethods())
                    .anyMatch(method -> PER_OP.contains(method.getName())
                            && method.getDeclaringClass() != BaseListener.class);
        }
    };

    private Observers() {}

    /** @throws Unplannable if there is one */
    static void requireNone(SameDiff graph, List<Listener> listeners) {
        for (int i = 0; listeners != null && i < listeners.size(); i++) {
            if (HEARS_OPS.get(listeners.get(i).getClass())) {
                throw new Unplannable("the listener " + listeners.get(i).getClass().getName() + " hears of each op");
            }
        }
        ProfilerConfig profiler = OpProfiler.getInstance().getConfig();
        if (graph.isDebugMode() || profiler != null && (profiler.isCheckForNAN() || profiler.isCheckForINF()
                || profiler.isCheckElapsedTime() || profiler.isStackTrace())) {
            throw new Unplannable("debug mode or ND4J's profiler is on");
        }
    }
}

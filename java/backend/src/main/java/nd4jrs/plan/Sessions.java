package nd4jrs.plan;

import java.util.Map;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.samediff.InferenceFactory;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.InferenceSession;

/** Gives SameDiff our sessions. It is public only for the backend's start-up. */
@Needs(Feature.SESSION_VALUES)
public final class Sessions implements InferenceFactory {
    private final boolean compilesFit;

    Sessions(boolean compilesFit) {
        this.compilesFit = compilesFit;
    }

    /** A factory that the program has chosen stays in place. */
    public static void install(boolean compilesFit) {
        if (SameDiff.getInferenceFactory().getClass() == SameDiff.DefaultInferenceFactory.class) {
            SameDiff.bindInferenceFactory(new Sessions(compilesFit));
        }
    }

    /** SameDiff asks for a graph's first session as soon as it gives the graph an array. */
    @Override
    public InferenceSession create(SameDiff graph) {
        TrainingWatch.installIfGradientGraph(graph, compilesFit);
        IndexedVariables.install(graph);
        return new PlannedSession(graph, inheritedPlanner(graph));
    }

    /**
     * SameDiff keeps the session of every thread that has ever called it. A new one replaces that of a thread that has
     * ended, so a server with a thread for each request neither leaks nor plans each request anew.
     */
    private static Planner inheritedPlanner(SameDiff graph) {
        for (Map.Entry<Long, InferenceSession> entry : graph.getSessions().entrySet()) {
            InferenceSession session = entry.getValue();
            if (session instanceof PlannedSession && ((PlannedSession) session).hasThreadEnded()
                    && graph.getSessions().remove(entry.getKey(), session)) {
                return ((PlannedSession) session).planner;
            }
        }
        return new Planner(graph);
    }
}

package nd4jrs.plan;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import nd4jrs.Precision;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The plans for one graph, which one thread uses at a time. Those that were used last are kept. */
@Needs(Feature.SESSION_VALUES)
final class Planner {
    static final Logger LOG = LoggerFactory.getLogger("nd4jrs.plan");
    static final int MAX_PLANS = 128;
    private static final int MAX_SUBGRAPHS = 16;

    private final SameDiff graph;
    private final Map<String, GraphOp> ops = new HashMap<>();
    /** By the names of their outputs. */
    private final Map<List<String>, Subgraph> subgraphs = recent(MAX_SUBGRAPHS, this::forget);
    /** By a subgraph, the device, the precision, and the types and shapes of the placeholders. */
    private final Map<List<Object>, ReplayedPlan> plans = recent(MAX_PLANS, ReplayedPlan::stopReplaying);
    private final Map<List<Object>, Unplannable> refusals = recent(MAX_PLANS, refusal -> {});

    Planner(SameDiff graph) {
        this.graph = graph;
    }

    /** @throws Unplannable if the outputs need an op that only the stock session can run */
    Subgraph subgraph(List<String> outputs) {
        Subgraph subgraph = subgraphs.get(outputs);
        if (subgraph != null && subgraph.isCurrent()) {
            return subgraph;
        }
        if (subgraph != null) {
            forget(subgraphs.remove(outputs));
            ops.keySet().retainAll(graph.getOps().keySet());
        }
        subgraph = new Subgraph(graph, outputs, ops);
        subgraphs.put(new ArrayList<>(outputs), subgraph);
        return subgraph;
    }

    /** @throws Unplannable if the shapes of the results do not follow from those of the placeholders */
    ReplayedPlan plan(Subgraph subgraph, INDArray[] placeholders) {
        List<Object> key = key(subgraph, placeholders);
        if (refusals.containsKey(key)) {
            throw refusals.get(key);
        }
        ReplayedPlan plan = plans.get(key);
        if (plan == null) {
            try {
                plan = make(subgraph, placeholders);
            } catch (Unplannable refusal) {
                refusals.put(key, refusal);
                throw refusal;
            }
            plans.put(key, plan);
        }
        return plan;
    }

    /** The subgraph that these outputs had when they were last asked for, or null. It may be out of date. */
    Subgraph latestSubgraph(List<String> outputs) {
        return subgraphs.get(outputs);
    }

    /** The plan for these placeholders if it is being replayed, and otherwise null. */
    ReplayedPlan replayedPlan(Subgraph subgraph, INDArray[] placeholders) {
        ReplayedPlan plan = plans.get(key(subgraph, placeholders));
        return plan != null && plan.isReplayed() ? plan : null;
    }

    int planCount() {
        return plans.size();
    }

    private static List<Object> key(Subgraph subgraph, INDArray[] placeholders) {
        List<Object> key = new ArrayList<>();
        key.add(subgraph);
        key.add(Nd4j.getAffinityManager().getDeviceForCurrentThread());
        key.add(Precision.current());
        for (INDArray placeholder : placeholders) {
            key.add(placeholder.dataType());
            for (long size : placeholder.shape()) {
                key.add(size);
            }
        }
        return key;
    }

    private static ReplayedPlan make(Subgraph subgraph, INDArray[] placeholders) {
        Plan plan = new Plan(subgraph, placeholders);
        String name = "the plan for \"" + subgraph.outputs.get(0).name + "\"";
        if (LOG.isDebugEnabled()) {
            LOG.debug("Made {}, from {} ops of the graph. It runs {}", name, subgraph.steps.size(), plan.ops());
        }
        return new ReplayedPlan(name, plan, !subgraph.isRandom());
    }

    private void forget(Subgraph subgraph) {
        refusals.keySet().removeIf(key -> key.get(0) == subgraph);
        plans.entrySet().removeIf(entry -> {
            boolean isOfIt = entry.getKey().get(0) == subgraph;
            if (isOfIt) {
                entry.getValue().stopReplaying();
            }
            return isOfIt;
        });
    }

    private static <K, V> Map<K, V> recent(int capacity, Consumer<V> onEviction) {
        return new LinkedHashMap<K, V>(16, 0.75f, true) {
            private static final long serialVersionUID = 1;

            @Override
            protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
                if (size() > capacity) {
                    onEviction.accept(eldest.getValue());
                }
                return size() > capacity;
            }
        };
    }
}

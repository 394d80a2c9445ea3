package nd4jrs.plan;

import java.lang.reflect.Field;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.apache.commons.collections4.OrderedMapIterator;
import org.apache.commons.collections4.trie.PatriciaTrie;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.Variable;

/**
 * A graph's table of variables, with a hash index for finding one by name.
 *
 * <p>SameDiff keeps its variables in a trie, and looks each of them up three times before every call. For BERT that
 * takes a third as long as the GPU's work. This class stands in front of the trie, which stays the one truth: the index
 * is used only while the trie's count of changes is the one at which it was made.
 */
@Needs(Feature.SESSION_VALUES)
final class IndexedVariables extends PatriciaTrie<Variable> {
    private static final long serialVersionUID = 1;

    private final PatriciaTrie<Variable> trie;
    private final transient SameDiff graph;
    private final transient Field changes;
    private transient volatile Index index;
    /** Since the index was last made. Races only blur it. */
    private transient int slowLookups;

    private IndexedVariables(SameDiff graph) throws NoSuchFieldException {
        this.graph = graph;
        trie = graph.getVariables();
        changes = PatriciaTrie.class.getSuperclass().getDeclaredField("modCount");
        changes.setAccessible(true);
    }

    /** Where the JVM forbids that, the graph stays as it is. */
    static void install(SameDiff graph) {
        if (graph.getVariables().getClass() != PatriciaTrie.class) {
            return;
        }
        try {
            Field table = SameDiff.class.getDeclaredField("variables");
            table.setAccessible(true);
            table.set(graph, new IndexedVariables(graph));
        } catch (ReflectiveOperationException | RuntimeException e) {
            Planner.LOG.debug("SameDiff's variables get no index, because of {}", e.toString());
        }
    }

    @Override
    public Variable get(Object name) {
        Index current = currentIndex();
        if (current == null) {
            return trie.get(name);
        }
        Map.Entry<String, Variable> entry = current.entries.get(name);
        return entry == null ? null : entry.getValue();
    }

    @Override
    public boolean containsKey(Object name) {
        Index current = currentIndex();
        return current == null ? trie.containsKey(name) : current.entries.containsKey(name);
    }

    @Override
    public Collection<Variable> values() {
        Collection<Variable> enough = TrainingWatch.shownVariables(graph);
        return enough == null ? trie.values() : enough;
    }

    @Override
    public Set<String> keySet() {
        TrainingWatch.noteNamesListed(graph);
        return trie.keySet();
    }

    /** Null until the lookups since a change have cost as much as a new index does, as while a graph is being built. */
    private Index currentIndex() {
        Index current = index;
        int count = countChanges();
        if (current != null && current.changes == count) {
            return current;
        }
        if (++slowLookups <= trie.size()) {
            return null;
        }
        slowLookups = 0;
        current = new Index(trie, count);
        index = current;
        return current;
    }

    private int countChanges() {
        try {
            return changes.getInt(trie);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }

    private static final class Index {
        final Map<String, Map.Entry<String, Variable>> entries = new HashMap<>();
        final int changes;

        Index(PatriciaTrie<Variable> trie, int changes) {
            this.changes = changes;
            trie.entrySet().forEach(entry -> entries.put(entry.getKey(), entry));
        }
    }

    // The rest is the trie's.

    @Override
    public int size() {
        return trie.size();
    }

    @Override
    public void clear() {
        trie.clear();
    }

    @Override
    public Variable put(String name, Variable variable) {
        return trie.put(name, variable);
    }

    @Override
    public Variable remove(Object name) {
        return trie.remove(name);
    }

    @Override
    public Set<Map.Entry<String, Variable>> entrySet() {
        return trie.entrySet();
    }

    @Override
    public OrderedMapIterator<String, Variable> mapIterator() {
        return trie.mapIterator();
    }

    @Override
    public Map.Entry<String, Variable> select(String name) {
        return trie.select(name);
    }

    @Override
    public String firstKey() {
        return trie.firstKey();
    }

    @Override
    public String lastKey() {
        return trie.lastKey();
    }

    @Override
    public String nextKey(String name) {
        return trie.nextKey(name);
    }

    @Override
    public String previousKey(String name) {
        return trie.previousKey(name);
    }

    @Override
    public SortedMap<String, Variable> prefixMap(String prefix) {
        return trie.prefixMap(prefix);
    }

    @Override
    public SortedMap<String, Variable> headMap(String end) {
        return trie.headMap(end);
    }

    @Override
    public SortedMap<String, Variable> subMap(String start, String end) {
        return trie.subMap(start, end);
    }

    @Override
    public SortedMap<String, Variable> tailMap(String start) {
        return trie.tailMap(start);
    }
}

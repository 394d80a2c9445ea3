package nd4jrs.plan;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** Orders work so that each piece follows what it reads. Nothing here recurses, since graphs can be very deep. */
final class Schedule {
    private Schedule() {}

    /** The nodes that the outputs need. */
    static List<Node> of(List<Value> outputs) {
        List<Node> last = new ArrayList<>();
        forEachProducer(outputs.toArray(new Value[0]), last::add);
        return sort(last, node -> node.position, (node, action) -> forEachProducer(node.inputs, action));
    }

    /**
     * The items and all that they need. Of those that are ready, the one with the lowest position goes first, which
     * keeps the order in which the program wrote them and so keeps lifetimes short.
     */
    static <T> List<T> sort(List<T> items, ToLongFunction<T> position, BiConsumer<T, Consumer<T>> forEachNeed) {
        Map<T, Task<T>> tasks = new IdentityHashMap<>();
        Deque<Task<T>> unvisited = new ArrayDeque<>();
        Function<T, Task<T>> create = item -> {
            unvisited.add(new Task<>(item, position.applyAsLong(item)));
            return unvisited.getLast();
        };
        items.forEach(item -> tasks.computeIfAbsent(item, create));
        PriorityQueue<Task<T>> ready = new PriorityQueue<>(Comparator.comparingLong(task -> task.position));
        while (!unvisited.isEmpty()) {
            Task<T> task = unvisited.remove();
            forEachNeed.accept(task.item, need -> {
                tasks.computeIfAbsent(need, create).followers.add(task);
                task.needs++;
            });
            if (task.needs == 0) {
                ready.add(task);
            }
        }
        List<T> sorted = new ArrayList<>();
        while (!ready.isEmpty()) {
            Task<T> task = ready.remove();
            sorted.add(task.item);
            for (Task<T> follower : task.followers) {
                if (--follower.needs == 0) {
                    ready.add(follower);
                }
            }
        }
        if (sorted.size() < tasks.size()) {
            throw new Unplannable("the graph has a cycle");
        }
        return sorted;
    }

    private static void forEachProducer(Value[] values, Consumer<Node> action) {
        for (Value value : values) {
            if (value.producer != null) {
                action.accept(value.producer);
            }
        }
    }

    private static final class Task<T> {
        final T item;
        final long position;
        final List<Task<T>> followers = new ArrayList<>(2);
        int needs;

        Task(T item, long position) {
            this.item = item;
            this.position = position;
        }
    }
}

package nd4jrs.gradients;

import java.lang.reflect.Field;
import java.util.AbstractMap;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import nd4jrs.compat.Callers;
import org.nd4j.imports.converters.DifferentialFunctionClassHolder;
import org.nd4j.linalg.api.ops.CustomOpDescriptor;

/**
 * The executioner's list of custom ops, which also has SameDiff copy some ops as {@link StandIn}s.
 *
 * <p>SameDiff copies an op by writing down the hash that this list gives for its name, and then making an instance of
 * the class that is registered for that hash. So when it asks on behalf of {@code createGradFunction}, and the op has a
 * rule, it gets the hash of {@code StandIn}. Everyone else, and so every saved graph, gets the op's own hash. This is
 * the only call to a backend that comes before the gradient is built, in {@code fit} as in {@code calculateGradients}.
 */
public final class StandIns extends AbstractMap<String, CustomOpDescriptor> {
    private static final ThreadLocal<String> NAME_BEING_COPIED = new ThreadLocal<>();

    private final Map<String, CustomOpDescriptor> ops;

    /** Wraps the library's list. */
    public StandIns(Map<String, CustomOpDescriptor> ops) {
        this.ops = ops;
    }

    static String nameBeingCopied() {
        return NAME_BEING_COPIED.get();
    }

    @Override
    public CustomOpDescriptor get(Object name) {
        if (GradientRules.find(name) == null || !isCopyingForGradient()) {
            return ops.get(name);
        }
        NAME_BEING_COPIED.set((String) name);
        return Registration.DESCRIPTOR;
    }

    @Override
    public boolean containsKey(Object name) {
        return ops.containsKey(name);
    }

    @Override
    public Set<Entry<String, CustomOpDescriptor>> entrySet() {
        return ops.entrySet();
    }

    private static boolean isCopyingForGradient() {
        Callers callers = new Callers();
        return callers.include("org.nd4j.autodiff.samediff.serde.FlatBuffersMapper", "getOpNum")
                && callers.include("org.nd4j.autodiff.samediff.SameDiff", "createGradFunction");
    }

    /** Loading ND4J's table of op classes takes a second, so it waits until a graph needs it anyway. */
    private static final class Registration {
        /** Any number that is not the hash of an op. */
        private static final long HASH = 1;
        static final CustomOpDescriptor DESCRIPTOR = register();

        private static CustomOpDescriptor register() {
            try {
                DifferentialFunctionClassHolder holder = DifferentialFunctionClassHolder.getInstance();
                Field classes = DifferentialFunctionClassHolder.class.getDeclaredField("customOpHashToClass");
                classes.setAccessible(true);
                // A copy, since other threads may be reading the table.
                Map<Object, Object> extended = new HashMap<>((Map<?, ?>) classes.get(holder));
                extended.put(HASH, StandIn.class);
                classes.set(holder, Collections.unmodifiableMap(extended));
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException("cannot correct SameDiff's gradients on this version of ND4J", e);
            }
            return CustomOpDescriptor.builder().hash(HASH).build();
        }
    }
}

package nd4jrs.gradients;

import java.lang.reflect.Field;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import nd4jrs.compat.Callers;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.imports.converters.DifferentialFunctionClassHolder;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.CustomOpDescriptor;

/**
 * The executioner's list of custom ops, which also has SameDiff copy some ops as {@link StandIn}s.
 *
 * <p>SameDiff copies an op by writing down the hash that this list gives for its name, and then making an instance of
 * the class that is registered for that hash. So when it asks on behalf of {@code createGradFunction}, and the op has a
 * rule, it gets the hash of {@code StandIn}. Everyone else, and so every saved graph, gets the op's own hash. This is
 * the only call to a backend that comes before the gradient is built, in {@code fit} as in {@code calculateGradients}.
 */
public final class StandIns {
    private static final ThreadLocal<String> NAME_BEING_COPIED = new ThreadLocal<>();

    private final Map<String, CustomOpDescriptor> descriptors;

    /** Takes the library's list. */
    public StandIns(Map<String, CustomOpDescriptor> ops) {
        Map<String, CustomOpDescriptor> all = new HashMap<>(ops);
        all.replaceAll((name, op) -> GradientRules.find(name) == null ? op : new Replaceable(name, op));
        descriptors = Collections.unmodifiableMap(all);
    }

    /** The list to give to ND4J. */
    public Map<String, CustomOpDescriptor> descriptors() {
        return descriptors;
    }

    /** The same as {@code op.opHash()}, which can cost ten microseconds, to find out who is asking. */
    public long hashOf(CustomOp op) {
        CustomOpDescriptor descriptor = descriptors.get(op.opName());
        return descriptor instanceof Replaceable ? ((Replaceable) descriptor).ownHash() : op.opHash();
    }

    static String nameBeingCopied() {
        return NAME_BEING_COPIED.get();
    }

    private static final class Replaceable extends CustomOpDescriptor {
        private final String name;

        Replaceable(String name, CustomOpDescriptor op) {
            super(op.getHash(), op.getNumInputs(), op.getNumOutputs(), op.isAllowsInplace(), op.getNumTArgs(),
                    op.getNumIArgs());
            this.name = name;
        }

        long ownHash() {
            return super.getHash();
        }

        @Override
        public long getHash() {
            // DL4J's pooling layers ask in every step.
            if (!Callers.mayInclude(SameDiff.class)) {
                return ownHash();
            }
            Callers callers = new Callers();
            if (!callers.nearestMethod().equals("getOpNum")
                    || !callers.include(SameDiff.class.getName(), "createGradFunction")) {
                return ownHash();
            }
            NAME_BEING_COPIED.set(name);
            return Registration.HASH;
        }
    }

    /** Loading ND4J's table of op classes takes a second, so it waits until a graph needs it anyway. */
    private static final class Registration {
        static final long HASH = register();

        private static long register() {
            // Any number that is not the hash of an op.
            long hash = 1;
            try {
                DifferentialFunctionClassHolder holder = DifferentialFunctionClassHolder.getInstance();
                Field classes = DifferentialFunctionClassHolder.class.getDeclaredField("customOpHashToClass");
                classes.setAccessible(true);
                // A copy, since other threads may be reading the table.
                Map<Object, Object> extended = new HashMap<>((Map<?, ?>) classes.get(holder));
                extended.put(hash, StandIn.class);
                classes.set(holder, Collections.unmodifiableMap(extended));
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException("cannot correct SameDiff's gradients on this version of ND4J", e);
            }
            return hash;
        }
    }
}

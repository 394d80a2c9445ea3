package nd4jrs.compat;

import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Stream;

/** The methods on this thread's stack, for the few answers that depend on who asks. Taking it costs microseconds. */
public final class Callers {
    private static final String OWN_PREFIX = "nd4jrs.";

    private final StackTraceElement[] frames = new Throwable().getStackTrace();

    /** Takes the stack as it is now. */
    public Callers() {}

    /** False only if no method of the class is on the stack. This is much cheaper than naming every method. */
    public static boolean mayInclude(Class<?> type) {
        Class<?>[] classes = classes();
        return classes == null || Arrays.asList(classes).contains(type);
    }

    /**
     * Whether the innermost frames outside this jar belong to the classes of these names, in this order. It is as cheap
     * as {@link #mayInclude}, and false if the JVM cannot tell.
     */
    public static boolean startWith(String... names) {
        Class<?>[] classes = classes();
        int matched = 0;
        for (int i = 0; classes != null && i < classes.length && matched < names.length; i++) {
            if (classes[i].getName().equals(names[matched])) {
                matched++;
            } else if (matched > 0 || !classes[i].getName().startsWith(OWN_PREFIX)) {
                break;
            }
        }
        return matched == names.length;
    }

    /** Null if this JVM has no security managers, or lets us make none. */
    private static Class<?>[] classes() {
        try {
            return ClassContext.INSTANCE.classes();
        } catch (LinkageError e) {
            return null;
        }
    }

    /** The name of the method that called into this jar. */
    public String nearestMethod() {
        return firstOutside().map(StackTraceElement::getMethodName).orElse("");
    }

    /** The name of the class that called into this jar, by way of classes whose names start with the prefix. */
    public String classBehind(String prefix) {
        return firstOutside(prefix).map(StackTraceElement::getClassName).orElse("");
    }

    /** The method that called the nearest one of this name, skipping any that are named {@code via}, or else "". */
    public String callerOf(String method, String via) {
        boolean isFound = false;
        for (StackTraceElement frame : frames) {
            String name = frame.getMethodName();
            if (name.equals(method)) {
                isFound = true;
            } else if (isFound && !name.equals(via)) {
                return name;
            }
        }
        return "";
    }

    /** Whether this method of this class is among them. */
    public boolean include(String className, String method) {
        return Stream.of(frames).anyMatch(f -> f.getMethodName().equals(method) && f.getClassName().equals(className));
    }

    /** The innermost frame whose class is not ours, and has none of the prefixes. */
    private Optional<StackTraceElement> firstOutside(String... prefixes) {
        return Stream.of(frames).filter(frame -> !frame.getClassName().startsWith(OWN_PREFIX)
                && Stream.of(prefixes).noneMatch(frame.getClassName()::startsWith)).findFirst();
    }

    /** Java 8's only way to the classes on the stack. It is never installed. */
    @SuppressWarnings("removal")
    private static final class ClassContext extends SecurityManager {
        static final ClassContext INSTANCE = new ClassContext();

        Class<?>[] classes() {
            return getClassContext();
        }
    }
}

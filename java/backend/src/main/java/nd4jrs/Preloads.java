package nd4jrs;

import java.lang.reflect.Field;
import java.net.URL;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import nd4jrs.compat.Callers;
import org.bytedeco.javacpp.Loader;

/**
 * Keeps JavaCPP from loading the stock library's dependencies, which ours does not have.
 *
 * <p>It would extract gigabytes from a redist jar, and load whichever CUDA comes first on the library path, which could
 * then shadow the one that fits the GPU. It tries again whenever a class of the bindings is first used, which can be
 * long after start-up. It has no setting for this, but it passes over a library that it remembers as absent.
 *
 * <p>So this map takes the place of that memory. It calls every dependency absent while the class that asks is one
 * whose natives are ours. Other bindings in the process, which may really need those libraries, get the true answer.
 */
final class Preloads<V> extends HashMap<String, V> {
    private static final long serialVersionUID = 1;
    /** ND4J's bindings, and those of bytedeco's that our stand-ins serve, with their nested and companion classes. */
    private static final Pattern SERVED_BY_US = Pattern.compile(
            "(org\\.nd4j\\..*\\.Nd4jCuda|org\\.bytedeco\\.cuda\\.(global\\.)?cu(dart|blas|sparse|solver))([.$].*)?");

    private final transient V answer;

    private Preloads(Map<String, V> memory, V answer) {
        super(memory);
        this.answer = answer;
    }

    /** Takes effect for the life of the process. */
    static void skip() {
        try {
            replace("foundLibraries", new URL[0]);
            // The JavaCPP of beta7 asks the system for a library that is absent, unless it remembers loading it.
            replace("loadedLibraries", "");
        } catch (ReflectiveOperationException | RuntimeException e) {
            Log.warn("This JavaCPP cannot be kept from loading NVIDIA's libraries (" + e + "). The copies that it finds"
                    + " may be used in place of better ones.");
        }
    }

    @Override
    public V get(Object library) {
        boolean isDependency = !String.valueOf(library).startsWith("jni");
        return isDependency && SERVED_BY_US.matcher(callerOfLoader()).matches() ? answer : super.get(library);
    }

    @SuppressWarnings("unchecked")
    private static <V> void replace(String memory, V answer) throws ReflectiveOperationException {
        Field field = Loader.class.getDeclaredField(memory);
        field.setAccessible(true);
        field.set(null, new Preloads<>((Map<String, V>) field.get(null), answer));
    }

    /** Each class of the bindings calls {@code Loader.load()} from its own initialiser. */
    private static String callerOfLoader() {
        return new Callers().classBehind(Loader.class.getName());
    }
}

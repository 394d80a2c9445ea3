package nd4jrs;

import java.lang.reflect.Field;
import java.net.URL;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bytedeco.javacpp.ClassProperties;
import org.bytedeco.javacpp.Loader;

/**
 * Keeps JavaCPP from loading the stock library's dependencies, which ours does not have.
 *
 * <p>It would extract gigabytes from a redist jar, and load whichever CUDA comes first on the library path, which could
 * then shadow the one that fits the GPU. It has no setting for this, but it passes over a library that it remembers as
 * absent. The memory is false only for a moment, since other bindings may need those libraries.
 */
final class Preloads {
    private final Map<String, URL[]> found;
    private final List<String> skipped = new ArrayList<>();

    private Preloads(Map<String, URL[]> found) {
        this.found = found;
    }

    static Preloads kept() {
        return new Preloads(new HashMap<>());
    }

    /** Skips the preloads of a class until {@link #restore}. Under a JavaCPP that does not allow it, skips none. */
    static Preloads skipped(Class<?> bindings) {
        Preloads preloads = new Preloads(foundLibraries());
        ClassProperties properties = Loader.loadProperties(bindings, Loader.loadProperties(), true);
        for (String key : Arrays.asList("platform.preload", "platform.link")) {
            for (String name : properties.get(key)) {
                if (preloads.found.putIfAbsent(name, new URL[0]) == null) {
                    preloads.skipped.add(name);
                }
            }
        }
        return preloads;
    }

    void restore() {
        skipped.forEach(found::remove);
    }

    @SuppressWarnings("unchecked")
    private static Map<String, URL[]> foundLibraries() {
        try {
            Field field = Loader.class.getDeclaredField("foundLibraries");
            field.setAccessible(true);
            return (Map<String, URL[]>) field.get(null);
        } catch (ReflectiveOperationException | RuntimeException e) {
            return new HashMap<>();
        }
    }
}

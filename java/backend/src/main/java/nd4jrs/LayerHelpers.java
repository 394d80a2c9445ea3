package nd4jrs;

import java.net.URL;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;

/** The switch for DL4J's layer helpers. It names no class of DL4J, which need not be there. */
final class LayerHelpers {
    /** DL4J reads this whenever it builds a layer. It defaults to true. */
    private static final String DISABLE = "org.eclipse.deeplearning4j.helpers.disable";
    /** Only the old deeplearning4j-cuda has this class. Its helpers have the same names as ours. */
    private static final String OLD_HELPERS = "org/deeplearning4j/cuda/BaseCudnnHelper.class";

    private static boolean decided;

    private LayerHelpers() {}

    /** Call this only once the GPU works: on the CPU backend, the same property turns on oneDNN's helpers. */
    static synchronized void enableIfWanted() {
        if (decided) {
            return;
        }
        boolean wanted = isWanted();
        URL old = LayerHelpers.class.getClassLoader().getResource(OLD_HELPERS);
        if (wanted && old != null) {
            Log.warn("DL4J's layer helpers are off, which makes training slower, because deeplearning4j-cuda is on the "
                    + "classpath (" + old + "). Remove that dependency: nd4j-cuda-rs has its own helpers.");
        }
        if (wanted && old == null) {
            System.getProperties().putIfAbsent(DISABLE, "false");
        } else {
            System.setProperty(DISABLE, "true");
        }
        decided = true;
    }

    private static boolean isWanted() {
        String setting = System.getProperty("nd4j.rs.helpers", System.getenv().getOrDefault("ND4J_RS_HELPERS", ""));
        String value = setting.trim().toLowerCase(Locale.ROOT);
        if (Arrays.asList("0", "false", "off", "no").contains(value)) {
            return false;
        }
        if (Arrays.asList("", "1", "true", "on", "yes").contains(value)) {
            return true;
        }
        throw new IllegalStateException("ND4J_RS_HELPERS is \"" + value + "\". Set it to 1 or 0.");
    }
}

package nd4jrs.compat;

/** Java 9's {@code Reference.reachabilityFence}, for a jar that also runs on Java 8. */
public final class Reachability {
    /** Never set. It is volatile, so no compiler may assume that, nor read it ahead of an earlier native call. */
    private static volatile boolean isWanted;
    private static Object sink;

    private Reachability() {}

    /** Keeps an object from being collected, and so its native memory from being freed, until this call. */
    public static void fence(Object object) {
        if (isWanted) {
            sink = object;
        }
    }
}

package nd4jrs.compat;

/**
 * What some versions of ND4J have and others lack. All that differs between them is listed here.
 *
 * <p>The jar is compiled against the newest version. Code that names a class or member which an older one lacks is
 * marked {@link Needs}, and is reached only if the feature {@link #isPresent}. Otherwise the stock code runs.
 */
public enum Feature {
    /** {@code Nd4jBackend.buildInfo}. */
    BUILD_INFO(Nd4jVersion.M1),
    /** Bindings that declare variants of their natives, which makes JavaCPP search the folder that ours are in. */
    NATIVE_VARIANTS(Nd4jVersion.M1),
    /** Every layer helper is a {@code LayerHelper}, which has a {@code checkSupported} without parameters. */
    COMMON_HELPER_METHODS(Nd4jVersion.M1),
    /** {@code ND4JClassLoading}, through which a program can choose the class loader that finds backends. */
    CLASS_LOADING(Nd4jVersion.M1),
    /** DL4J's line search, which goes on only while {@code Eps} is true throughout. */
    REVERSED_LINE_SEARCH(Nd4jVersion.M2),
    /** A gradient graph with op objects of its own. Before, it shared those of the user's graph. */
    COPIED_GRADIENT_OPS(Nd4jVersion.M2),
    /** Arrays with padding around their elements, and shape infos with the bit that says so. */
    PADDED_ARRAYS(Nd4jVersion.M1),
    /** SameDiff's sessions, as they are since they pass {@code SDValue}s, and the factory that makes them. */
    SESSION_VALUES(Nd4jVersion.M2_1),
    /** The executioner's {@code useCount}. */
    USE_COUNT(Nd4jVersion.M2_1);

    private final Nd4jVersion since;
    private final boolean isPresent;

    Feature(Nd4jVersion since) {
        this.since = since;
        isPresent = Running.VERSION != null && isIn(Running.VERSION);
    }

    /** Whether the running version has it. This is one read of a field. */
    public boolean isPresent() {
        return isPresent;
    }

    /** Whether a version has it. */
    public boolean isIn(Nd4jVersion version) {
        return version.compareTo(since) >= 0;
    }

    /** An enum's constructor cannot read the enum's own static fields. */
    private static final class Running {
        static final Nd4jVersion VERSION = Nd4jVersion.current().orElse(null);
    }
}

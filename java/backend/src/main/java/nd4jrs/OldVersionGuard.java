package nd4jrs;

import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.common.io.Resource;
import org.nd4j.linalg.factory.Environment;
import org.nd4j.linalg.factory.Nd4jBackend;

/**
 * Refuses 1.0.0-beta6 and older by name. It is a backend only so that ND4J constructs it, and is never available.
 *
 * <p>{@link RustCudaBackend} cannot do this, because the JVM fails to link it against those versions. This class comes
 * before it in the service file, and links against any.
 */
public final class OldVersionGuard extends Nd4jBackend {
    /** ND4J compares priorities by subtraction, so the least int would overflow. */
    static final int LAST = Integer.MIN_VALUE / 2;

    /** Called by ND4J, as it looks for backends. */
    public OldVersionGuard() {
        if (VersionCheck.isTooOld()) {
            throw VersionCheck.refusal();
        }
    }

    @Override
    public int getPriority() {
        return LAST;
    }

    @Override
    public boolean isAvailable() {
        return false;
    }

    @Override
    public boolean canRun() {
        return false;
    }

    @Override
    public boolean allowsOrder() {
        return false;
    }

    @Override
    public Resource getConfigurationResource() {
        throw noBackend();
    }

    @Override
    public Class<?> getNDArrayClass() {
        throw noBackend();
    }

    @Override
    public Environment getEnvironment() {
        throw noBackend();
    }

    @Override
    @Needs(Feature.BUILD_INFO)
    public String buildInfo() {
        // Programs print this for every backend on the classpath.
        return noBackend().getMessage();
    }

    @Override
    public void logBackendInit() {
        throw noBackend();
    }

    private static UnsupportedOperationException noBackend() {
        return new UnsupportedOperationException("this class only checks ND4J's version");
    }
}

package nd4jrs;

import java.util.Properties;
import nd4jrs.compat.Callers;
import nd4jrs.exec.Executioner;

/** The name under which programs know the {@link Executioner}. */
public class RustCudaExecutioner extends Executioner {
    private static final String SESSION_CACHE = "org.nd4j.autodiff.samediff.internal.memory.ArrayCacheMemoryMgr";

    private Properties latest;

    /** ND4J makes the one that it uses. */
    public RustCudaExecutioner() {}

    /** {@code SystemInfo} and DL4J's crash report print these, so they get our version and each GPU's memory. */
    @Override
    public synchronized Properties getEnvironmentInformation() {
        // Each call of SameDiff's fit asks twice, for figures that never change. Free memory is a call into the kernel.
        if (latest != null && Callers.startWith(SESSION_CACHE)) {
            return latest;
        }
        Properties properties = super.getEnvironmentInformation();
        properties.setProperty("nd4jrs.version", Release.VERSION);
        Gpu.started().forEach(gpu -> properties.setProperty("nd4jrs.gpu." + gpu.getId(), gpu.toString()));
        latest = properties;
        return properties;
    }

    /** The one that runs. ND4J's {@code SystemInfo} believes that CUDA is in use only if it has this simple name. */
    public static final class CudaExecutioner extends RustCudaExecutioner {
        /** Called by ND4J, which finds this class in the backend's configuration. */
        public CudaExecutioner() {}
    }
}

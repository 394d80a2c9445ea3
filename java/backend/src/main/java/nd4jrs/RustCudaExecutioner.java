package nd4jrs;

import java.util.Properties;
import nd4jrs.exec.Executioner;

/** The name under which programs know the {@link Executioner}. */
public class RustCudaExecutioner extends Executioner {
    /** ND4J makes the one that it uses. */
    public RustCudaExecutioner() {}

    /** {@code SystemInfo} and DL4J's crash report print these, so they get our version and each GPU's memory. */
    @Override
    public synchronized Properties getEnvironmentInformation() {
        Properties properties = super.getEnvironmentInformation();
        properties.setProperty("nd4jrs.version", Release.VERSION);
        Gpu.started().forEach(gpu -> properties.setProperty("nd4jrs.gpu." + gpu.getId(), gpu.toString()));
        return properties;
    }

    /** The one that runs. ND4J's {@code SystemInfo} believes that CUDA is in use only if it has this simple name. */
    public static final class CudaExecutioner extends RustCudaExecutioner {
        /** Called by ND4J, which finds this class in the backend's configuration. */
        public CudaExecutioner() {}
    }
}

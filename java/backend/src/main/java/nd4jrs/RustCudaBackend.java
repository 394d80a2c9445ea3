package nd4jrs;

import java.util.ServiceLoader;
import org.nd4j.common.config.ND4JClassLoading;
import org.nd4j.common.config.ND4JSystemProperties;
import org.nd4j.common.io.Resource;
import org.nd4j.linalg.factory.Nd4jBackend;
import org.nd4j.linalg.jcublas.JCublasBackend;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** ND4J's CUDA backend with better defaults, our executioner, and a clear answer when no GPU is usable. */
public class RustCudaBackend extends JCublasBackend {
    private static final Logger LOG = LoggerFactory.getLogger(RustCudaBackend.class);
    private static final String MAX_PHYSICAL_BYTES = "org.bytedeco.javacpp.maxphysicalbytes";

    /** Sets the defaults that must be in place before JavaCPP reads its limits. */
    public RustCudaBackend() {
        // With a limit, JavaCPP reads the process's resident size for every temporary pointer: a third of a small
        // training step. Its camel-case spelling of this property takes precedence, so a user's choice holds.
        System.getProperties().putIfAbsent(MAX_PHYSICAL_BYTES, "0");
    }

    @Override
    public int getPriority() {
        return super.getPriority() + 1;
    }

    @Override
    public boolean canRun() {
        try {
            Class.forName(configuration().bindingsClass(), true, JCublasBackend.class.getClassLoader());
        } catch (ClassNotFoundException | LinkageError e) {
            throw new IllegalStateException("the native library of nd4j-cuda-rs did not load: " + e, e);
        }
        Native.start();
        return true;
    }

    @Override
    public boolean isAvailable() {
        try {
            return canRun();
        } catch (RuntimeException reason) {
            if (!hasFallback()) {
                // ND4J would swallow an exception and report a missing backend. An error reaches the user.
                throw new ExceptionInInitializerError(reason);
            }
            LOG.warn("No usable GPU, so ND4J will run on the CPU: {}", reason.getMessage());
            throw new IllegalStateException("no usable GPU", reason);
        }
    }

    @Override
    public Resource getConfigurationResource() {
        return configuration();
    }

    @Override
    public void logBackendInit() {
        if (Boolean.parseBoolean(System.getProperty(ND4JSystemProperties.LOG_INITIALIZATION, "true"))) {
            LOG.info(Native.start());
        }
    }

    private BackendProperties configuration() {
        return new BackendProperties(super.getConfigurationResource());
    }

    private static boolean hasFallback() {
        return ND4JClassLoading.loadService(Nd4jBackend.class).stream()
                .map(ServiceLoader.Provider::type)
                .anyMatch(type -> !JCublasBackend.class.isAssignableFrom(type));
    }
}

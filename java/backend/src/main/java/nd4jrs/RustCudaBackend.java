package nd4jrs;

import java.util.List;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import nd4jrs.array.DeviceArray;
import nd4jrs.buffer.Redeployment;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import nd4jrs.plan.Sessions;
import org.nd4j.common.config.ND4JClassLoading;
import org.nd4j.common.config.ND4JSystemProperties;
import org.nd4j.common.io.Resource;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.factory.Nd4jBackend;
import org.nd4j.linalg.jcublas.JCublasBackend;

/** ND4J's CUDA backend with better defaults, our executioner, and a clear answer when no GPU is usable. */
public class RustCudaBackend extends JCublasBackend {
    private static final String MAX_PHYSICAL_BYTES = "org.bytedeco.javacpp.maxphysicalbytes";

    private static boolean isConnected;

    private boolean plansGraphs;
    private boolean compilesFit;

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
        EarlyClasses.startLoading();
        loadLibrary();
        Redeployment.flushPredecessors();
        Log.receiveFromLibrary();
        Native.start();
        plansGraphs = Settings.isOn("plan");
        compilesFit = Settings.isChosen("compile");
        connect();
        return true;
    }

    /** Ties the jar, and what ND4J keeps about devices, to those that have started. */
    private static synchronized void connect() {
        if (isConnected) {
            return;
        }
        boolean withBeans = Settings.isOn("jmx");
        LayerHelpers.enableIfWanted();
        List<Gpu> gpus = Gpu.started();
        Monitoring.start(gpus, withBeans);
        AllowedDevices.install(gpus);
        if (!Settings.get("profile").isEmpty()) {
            Profiler.finishWholeRunAtExit();
        }
        isConnected = true;
    }

    /** Starts ND4J, and says whether it runs on this backend. */
    static boolean isRunning() {
        return Nd4j.getBackend() instanceof RustCudaBackend;
    }

    @Override
    public boolean isAvailable() {
        try {
            return canRun();
        } catch (RuntimeException reason) {
            if (!fallbacks().findAny().isPresent()) {
                // ND4J would swallow an exception and report a missing backend. An error reaches the user.
                throw new ExceptionInInitializerError(reason);
            }
            warnOfFallback(reason.getMessage());
            throw new IllegalStateException("no usable GPU", reason);
        }
    }

    @Override
    public Resource getConfigurationResource() {
        return configuration();
    }

    /** Kryo registers this class alone. */
    @Override
    public Class<?> getNDArrayClass() {
        return DeviceArray.class;
    }

    @Override
    public void logBackendInit() {
        // This is the first call after ND4J has settled on this backend. SameDiff may have read its settings earlier.
        if (plansGraphs && Feature.SESSION_VALUES.isPresent()) {
            installSessions();
        }
        Monitoring.awaitBeans();
        if (Boolean.parseBoolean(System.getProperty(ND4JSystemProperties.LOG_INITIALIZATION, "true"))) {
            Log.info(Native.start());
        }
    }

    @Needs(Feature.SESSION_VALUES)
    private void installSessions() {
        Sessions.install(compilesFit);
    }

    /** Checks ND4J's version and loads the library, without touching the driver. */
    void loadLibrary() {
        VersionCheck.check();
        NativeLibrary.load(configuration().bindingsClass(), JCublasBackend.class.getClassLoader());
    }

    private BackendProperties configuration() {
        return new BackendProperties(super.getConfigurationResource());
    }

    static void warnOfFallback(String reason) {
        Log.warn("No usable GPU, so ND4J will run on the CPU: " + reason);
    }

    /** The backends that may run in place of this one. */
    static Stream<Nd4jBackend> fallbacks() {
        // Whatever is required needs the GPU. The library, which reads all other settings, may not have loaded.
        if (!Settings.get("require").isEmpty()) {
            return Stream.empty();
        }
        ServiceLoader<Nd4jBackend> backends =
                Feature.CLASS_LOADING.isPresent() ? chosenServices() : ServiceLoader.load(Nd4jBackend.class);
        return StreamSupport.stream(backends.spliterator(), false).filter(other ->
                !(other instanceof JCublasBackend || other instanceof OldVersionGuard || other instanceof CpuFallback));
    }

    @Needs(Feature.CLASS_LOADING)
    private static ServiceLoader<Nd4jBackend> chosenServices() {
        return ND4JClassLoading.loadService(Nd4jBackend.class);
    }
}

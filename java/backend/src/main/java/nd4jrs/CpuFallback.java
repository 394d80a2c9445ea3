package nd4jrs;

import java.util.Comparator;
import java.util.Optional;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.common.io.Resource;
import org.nd4j.linalg.factory.Environment;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.factory.Nd4jBackend;

/**
 * Takes ND4J straight to the CPU backend when no GPU is usable, with one warning.
 *
 * <p>ND4J warns of each backend that it passes over, and the stock CUDA one prints a stack trace too. So in that case
 * this backend comes before them, and stands for the CPU's until ND4J has started. Otherwise it comes last.
 */
public final class CpuFallback extends Nd4jBackend {
    private boolean isDecided;
    /** Null unless there is a reason to use it. */
    private Nd4jBackend cpu;
    private String reason;

    /** Called by ND4J, as it looks for backends. */
    public CpuFallback() {}

    /** ND4J sorts the backends before it tries any, so this is where the GPU is tried. */
    @Override
    public int getPriority() {
        return canRun() ? new RustCudaBackend().getPriority() + 1 : OldVersionGuard.LAST;
    }

    @Override
    public synchronized boolean canRun() {
        if (!isDecided) {
            decide();
            isDecided = true;
        }
        return cpu != null;
    }

    private void decide() {
        RustCudaBackend gpu = new RustCudaBackend();
        Optional<Nd4jBackend> next = RustCudaBackend.fallbacks().max(Comparator.comparingInt(Nd4jBackend::getPriority));
        // A program that prefers the CPU never touches the driver.
        if (!next.isPresent() || next.get().getPriority() > gpu.getPriority()) {
            return;
        }
        try {
            gpu.canRun();
        } catch (RuntimeException e) {
            reason = e.getMessage();
            cpu = next.get();
        }
    }

    @Override
    public boolean isAvailable() {
        boolean isAvailable = canRun() && cpu.isAvailable();
        if (isAvailable) {
            RustCudaBackend.warnOfFallback(reason);
        }
        return isAvailable;
    }

    /** The last step of ND4J's start. From here on, a program that asks for the backend gets the real one. */
    @Override
    public void logBackendInit() {
        Running.replace(this, cpu());
        cpu.logBackendInit();
    }

    @Override
    public boolean allowsOrder() {
        return canRun() && cpu.allowsOrder();
    }

    @Override
    public Resource getConfigurationResource() {
        return cpu().getConfigurationResource();
    }

    @Override
    public Class<?> getNDArrayClass() {
        return cpu().getNDArrayClass();
    }

    @Override
    public Environment getEnvironment() {
        return cpu().getEnvironment();
    }

    @Override
    @Needs(Feature.BUILD_INFO)
    public String buildInfo() {
        // Programs print this for every backend on the classpath.
        return cpu == null ? "this class only leads to the CPU backend" : cpu.buildInfo();
    }

    private Nd4jBackend cpu() {
        if (!canRun()) {
            throw new UnsupportedOperationException("ND4J has not fallen back to the CPU");
        }
        return cpu;
    }

    /** Only a subclass may set ND4J's backend. */
    private static final class Running extends Nd4j {
        static void replace(Nd4jBackend old, Nd4jBackend replacement) {
            if (backend == old) {
                backend = replacement;
            }
        }
    }
}

package nd4jrs;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Loads and verifies the classes that ND4J needs for its first op, while the starting thread waits for the driver.
 *
 * <p>On a host with an H100 and 16 cores, that brings the first op's result from 846 to 809 ms after the JVM's start
 * (means of eight runs each, in turn, of the last stage of {@code nd4jrs.bench.StartUp}).
 */
final class EarlyClasses {
    /** In the order of their use. Each brings its superclasses and much else with it. */
    private static final List<String> NAMES = Arrays.asList(
            "org.nd4j.jita.concurrency.CudaAffinityManager", "nd4jrs.RustCudaArrayFactory",
            "org.nd4j.linalg.api.ops.DynamicCustomOp", "org.nd4j.linalg.convolution.DefaultConvolutionInstance",
            "nd4jrs.array.ShapeInfoCache", "org.nd4j.jita.constant.ProtectedCudaConstantHandler",
            "org.nd4j.nativeblas.NativeOpsHolder", "nd4jrs.memory.MemoryManager",
            "org.nd4j.linalg.jcublas.rng.CudaNativeRandom", "nd4jrs.memory.WorkspaceManager",
            "org.nd4j.linalg.jcublas.JCublasWrapper", "org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration",
            "nd4jrs.RustCudaExecutioner", "org.nd4j.jita.allocator.tad.DeviceTADManager",
            "org.nd4j.jita.allocator.impl.AtomicAllocator", "org.nd4j.jita.conf.Configuration",
            "org.nd4j.jita.handler.impl.CudaZeroHandler", "org.nd4j.jita.flow.impl.GridFlowController",
            "org.nd4j.linalg.jcublas.blas.CudaBlas", "org.nd4j.common.base.Preconditions",
            "org.nd4j.common.util.ArrayUtil", "nd4jrs.array.DeviceArray", "nd4jrs.BufferFactory",
            "nd4jrs.buffer.DeviceBuffer", "nd4jrs.buffer.ConstantBuffer",
            "org.nd4j.jita.allocator.impl.AllocationPoint", "org.nd4j.linalg.jcublas.context.CudaContext",
            "org.nd4j.linalg.api.memory.deallocation.DeallocatorService", "org.nd4j.linalg.api.shape.Shape",
            "org.nd4j.linalg.api.shape.options.ArrayOptionsHelper", "org.bytedeco.javacpp.indexer.LongRawIndexer",
            "org.bytedeco.javacpp.indexer.FloatRawIndexer", "org.nd4j.linalg.api.ops.BaseScalarOp",
            "nd4jrs.exec.LegacyCall", "org.nd4j.linalg.profiler.OpProfiler",
            "org.nd4j.autodiff.samediff.SameDiff", "nd4jrs.plan.Sessions");

    private static final AtomicBoolean STARTED = new AtomicBoolean();

    private EarlyClasses() {}

    static void startLoading() {
        if (!STARTED.getAndSet(true)) {
            Thread thread = new Thread(() -> NAMES.forEach(EarlyClasses::link), "nd4j-cuda-rs class loading");
            thread.setDaemon(true);
            thread.start();
        }
    }

    /** Never initialises the class: that would wait for ND4J, which is waiting for us. */
    private static void link(String name) {
        try {
            // Reflection makes the JVM verify the class.
            Class.forName(name, false, EarlyClasses.class.getClassLoader()).getDeclaredConstructors();
        } catch (ClassNotFoundException | LinkageError e) {
            // This version of ND4J lacks it.
        }
    }
}

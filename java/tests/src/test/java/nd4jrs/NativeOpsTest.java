package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.bytedeco.javacpp.DoublePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.buffer.DataTypeEx;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Environment;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.profiler.OpProfiler;
import org.nd4j.linalg.profiler.ProfilerConfig;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.nd4j.nativeblas.OpaqueDataBuffer;

/** ND4J's native interface as a whole, and the parts of it that give no array to compare. */
final class NativeOpsTest {
    @Test
    void everyMethodResolvesAndSurvivesNulls() throws IOException {
        new Jvm().run(CallEverything.class).assertSuccess()
                .assertPrinted("NativeOps has 250 methods, unresolved: []")
                .assertPrinted("Environment, unresolved: []");
    }

    @Test
    void theJvmFindsNoFaultInOurUseOfJni() throws IOException {
        new Jvm().env("JAVA_TOOL_OPTIONS", "-Xcheck:jni").run(CallEverything.class).assertSuccess()
                .assertPrinted("-Xcheck:jni").assertNotPrinted("JNI local refs").assertNotPrinted("in native method");
    }

    @Test
    void aRefusalNamesTheMethod() {
        assertEquals("NativeOps.executeFlatGraph is not supported by nd4j-cuda-rs",
                assertThrows(RuntimeException.class, () -> natives().executeFlatGraph(null, null)).getMessage());
    }

    @Test
    void aDeletedHandleNeverReachesAnotherBuffer() {
        OpaqueDataBuffer stale = OpaqueDataBuffer.allocateDataBuffer(1, DataType.FLOAT, false);
        natives().deleteDataBuffer(stale);
        // The low half of a handle is its slot. ND4J's deallocator threads may free other slots meanwhile.
        List<OpaqueDataBuffer> later = new ArrayList<>();
        OpaqueDataBuffer successor;
        do {
            assertTrue(later.size() < 1_000_000, "the slot was not reused");
            successor = OpaqueDataBuffer.allocateDataBuffer(1, DataType.FLOAT, false);
            later.add(successor);
        } while ((int) successor.address() != (int) stale.address());

        assertEquals("dbSpecialBuffer: the data buffer has been deleted",
                assertThrows(RuntimeException.class, () -> natives().dbSpecialBuffer(stale)).getMessage());
        natives().dbClose(stale);
        natives().deleteDataBuffer(stale);
        assertNotNull(natives().dbSpecialBuffer(successor));
        later.forEach(natives()::deleteDataBuffer);
    }

    @Test
    void typesAreConvertedInHostMemory() {
        try (FloatPointer source = new FloatPointer(1.5f, -2f); DoublePointer target = new DoublePointer(2)) {
            Nd4j.factory().convertDataEx(DataTypeEx.FLOAT, source, DataTypeEx.DOUBLE, target, 2);
            assertEquals(List.of(1.5, -2.0), List.of(target.get(0), target.get(1)));
            String message = assertThrows(RuntimeException.class, () -> Nd4j.factory()
                    .convertDataEx(DataTypeEx.FLOAT, source, DataTypeEx.FLOAT8, target, 2)).getMessage();
            assertTrue(message.contains("FLOAT8"), message);
        }
    }

    @Test
    void typesAreConvertedInDeviceMemory() {
        // ND4J does not move the buffers to the device for this call, so an op must.
        DataBuffer source = Nd4j.createFromArray(1.5f, -2f).dup().data();
        INDArray target = Nd4j.createFromArray((short) 7, (short) 7).dup();
        Nd4j.factory().convertDataEx(DataTypeEx.FLOAT, source, DataTypeEx.INT16, target.data());
        assertEquals(Nd4j.createFromArray((short) 1, (short) -2), target);
    }

    @Test
    void theProfilerCanCheckPointersAndKeepStatistics() {
        ProfilerConfig before = OpProfiler.getInstance().getConfig();
        INDArray x = Nd4j.createFromArray(1f, 2f, 6f);
        Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().checkLocality(true).nativeStatistics(true)
                .build());
        try {
            x.muli(2);
            assertEquals(6, OpProfiler.getInstance().getStatistics().getMeanValue());
        } finally {
            Nd4j.getExecutioner().setProfilingConfig(before);
        }
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void replicasOnTwoDevicesAreAveraged() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_DEVICES", "2").run(AverageReplicas.class).assertSuccess()
                .assertPrinted("device 0: [2.0, 6.0]").assertPrinted("device 1: [2.0, 6.0]");
    }

    private static NativeOps natives() {
        Nd4j.getExecutioner();
        return NativeOpsHolder.getInstance().getDeviceNativeOps();
    }

    /** Averages two arrays, each on a device of its own, and prints them. */
    static final class AverageReplicas {
        public static void main(String[] args) {
            List<INDArray> replicas = new ArrayList<>();
            for (int device = 0; device < 2; device++) {
                Nd4j.getAffinityManager().unsafeSetDevice(device);
                replicas.add(Nd4j.createFromArray(1f, 3f).mul(1 + 2 * device));
            }
            Nd4j.averageAndPropagate(null, replicas);
            for (INDArray replica : replicas) {
                System.out.println("device " + Nd4j.getAffinityManager().getDeviceForArray(replica) + ": "
                        + Arrays.toString(replica.data().asFloat()));
            }
        }
    }

    /** Calls each method with zeros and nulls. That changes settings, hence a process of its own. */
    static final class CallEverything {
        public static void main(String[] args) throws IllegalAccessException {
            System.out.println("NativeOps has " + NativeOps.class.getMethods().length + " methods, unresolved: "
                    + unresolved(NativeOps.class, natives()));
            System.out.println("Environment, unresolved: " + unresolved(Environment.class, Nd4j.getEnvironment()));
        }

        private static List<String> unresolved(Class<?> type, Object instance) throws IllegalAccessException {
            List<String> names = new ArrayList<>();
            List<Method> methods = new ArrayList<>(List.of(type.getMethods()));
            methods.sort(Comparator.comparing(Method::toString));
            for (Method method : methods) {
                try {
                    method.invoke(instance, Stream.of(method.getParameterTypes())
                            .map(parameter -> Array.get(Array.newInstance(parameter, 1), 0)).toArray());
                } catch (InvocationTargetException e) {
                    if (!(e.getCause() instanceof RuntimeException)) {
                        names.add(method.getName() + ": " + e.getCause().getClass().getSimpleName());
                    }
                }
                natives().lastErrorMessage();
            }
            return names;
        }
    }
}

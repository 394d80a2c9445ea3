package nd4jrs.operating;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import nd4jrs.Gpu;
import nd4jrs.support.Driver;
import org.bytedeco.cuda.cudart.cudaDeviceProp;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.SizeTPointer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The calls of bytedeco's {@code cudart} that monitoring code makes give what the driver says. */
final class CudartTest {
    @BeforeAll
    static void start() {
        Gpu.current();
    }

    @Test
    void devicesAndVersions() {
        int[] value = {-1};
        try (IntPointer pointer = new IntPointer(1L).put(-1)) {
            assertEquals(cudart.cudaSuccess, cudart.cudaGetDeviceCount(pointer));
            Driver.call("cuDeviceGetCount", value);
            assertEquals(value[0], pointer.get());
            assertEquals(cudart.cudaSuccess, cudart.cudaDriverGetVersion(pointer));
            Driver.call("cuDriverGetVersion", value);
            assertEquals(value[0], pointer.get());
        }
        assertEquals(cudart.cudaSuccess, cudart.cudaRuntimeGetVersion(value));
        assertTrue(value[0] >= 12_000);
        assertEquals(cudart.cudaSuccess, cudart.cudaSetDevice(0));
        assertEquals(cudart.cudaSuccess, cudart.cudaGetDevice(value));
        assertEquals(0, value[0]);
        assertEquals(cudart.cudaSuccess, cudart.cudaDeviceGetAttribute(value, cudart.cudaDevAttrWarpSize, 0));
        assertEquals(32, value[0]);
    }

    @Test
    void propertiesAndMemory() {
        long[] total = {0};
        Driver.call("cuDeviceTotalMem_v2", total, 0);
        try (cudaDeviceProp properties = new cudaDeviceProp(); SizeTPointer sizes = new SizeTPointer(2L)) {
            assertEquals("", properties.name().getString());
            assertEquals(cudart.cudaSuccess, cudart.cudaGetDeviceProperties(properties, 0));
            assertEquals(Gpu.current().getName(), properties.name().getString());
            assertEquals(total[0], properties.totalGlobalMem());
            assertEquals(attribute(cudart.cudaDevAttrComputeCapabilityMajor), properties.major());
            assertEquals(attribute(cudart.cudaDevAttrMultiProcessorCount), properties.multiProcessorCount());
            assertEquals(attribute(cudart.cudaDevAttrPciBusId), properties.pciBusID());
            assertEquals(List.of(48L << 10, 64, 65_535),
                    List.of(properties.sharedMemPerBlock(), properties.maxThreadsDim(2), properties.maxGridSize(1)));

            assertEquals(cudart.cudaSuccess, cudart.cudaMemGetInfo(sizes, sizes.getPointer(1)));
            assertEquals(total[0], sizes.get(1));
            assertTrue(0 < sizes.get(0) && sizes.get(0) <= total[0]);
        }
    }

    @Test
    void synchronisingRunsWhatWasRecorded() {
        INDArray values = Nd4j.rand(100);
        Gpu gpu = Gpu.current();
        gpu.synchronize();
        long launches = gpu.getLaunches();
        values.addi(1);
        assertEquals(cudart.cudaSuccess, cudart.cudaDeviceSynchronize());
        assertNotEquals(launches, gpu.getLaunches());
    }

    @Test
    void aBadArgumentGivesAStatus() {
        assertEquals(cudart.cudaErrorInvalidValue, cudart.cudaMemGetInfo(null, null));
        assertEquals(cudart.cudaErrorInvalidDevice, cudart.cudaGetDeviceProperties(new cudaDeviceProp(), 99));
        assertEquals(cudart.cudaErrorInvalidDevice, cudart.cudaSetDevice(-1));
        assertEquals(cudart.cudaErrorInvalidDevice, cudart.cudaPeekAtLastError());
        assertEquals("cudaErrorInvalidDevice", cudart.cudaGetErrorName(cudart.cudaGetLastError()).getString());
        assertEquals(cudart.cudaSuccess, cudart.cudaGetLastError());
        assertEquals("invalid device ordinal", cudart.cudaGetErrorString(cudart.cudaErrorInvalidDevice).getString());
    }

    private static int attribute(int which) {
        int[] value = {0};
        Driver.call("cuDeviceGetAttribute", value, which, 0);
        return value[0];
    }
}

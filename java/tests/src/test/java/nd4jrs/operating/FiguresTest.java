package nd4jrs.operating;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import nd4jrs.Gpu;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.CrashReportingUtil;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.memory.AllocationsTracker;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.systeminfo.SystemInfo;

/** What a program, JMX and ND4J's own reports say about each GPU. */
@Tag(TestSetup.EMULATOR)
@InChildJvms
final class FiguresTest {
    private static final long BYTES = 40_000_000;
    /** For the scalars that ops make. */
    private static final long SLACK = 4096;

    @Test
    void everyFigureFollowsWhatTheProgramDoes() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_DEVICES", "2").env("ND4J_RS_MEMORY_LIMIT", "256M")
                .env("ND4J_RS_JMX", null).run(Observer.class).assertSuccess();
    }

    static final class Observer {
        public static void main(String[] args) throws JMException {
            Gpu gpu = Gpu.current();
            Gpu other = Gpu.all().get(1);
            assertEquals(List.of(gpu, other), Gpu.all());
            INDArray big = Nd4j.create(FLOAT, BYTES / Float.BYTES);
            big.get(interval(0, 100)).addi(1);
            gpu.synchronize();
            assertEquals(BYTES, gpu.getLiveBytes(), SLACK);
            assertEquals(256 << 20, gpu.getLimitBytes());
            assertTrue(gpu.getAvailableBytes() <= gpu.getLimitBytes() - BYTES);
            assertEquals(0, other.getLiveBytes());
            agreesWithTheRest(gpu);

            big.close();
            assertEquals(0, gpu.getLiveBytes(), SLACK);
            assertTrue(gpu.getCachedBytes() >= BYTES);
            assertEquals(BYTES, gpu.getPeakBytes(), SLACK);
            server().invoke(nameOf(0), "resetPeak", null, null);
            assertEquals(0, gpu.getPeakBytes(), SLACK);
            Nd4j.getEnvironment().setDeviceLimit(0, 100 << 20);
            assertEquals(100 << 20, gpu.getLimitBytes());

            countsEachDeviceApart(gpu, other);
            reportsTellTheTruth();
        }

        private static void agreesWithTheRest(Gpu gpu) throws JMException {
            assertEquals(BYTES, (Long) server().getAttribute(nameOf(0), "LiveBytes"), SLACK);
            assertEquals("CUDA emulator", server().getAttribute(nameOf(1), "Name"));
            assertEquals(BYTES, Nd4j.getMemoryManager().allocatedMemory(0), SLACK);
            assertEquals(BYTES, AllocationsTracker.getInstance().bytesOnDevice(gpu.getId()), SLACK);
        }

        private static void countsEachDeviceApart(Gpu gpu, Gpu other) {
            long launches = gpu.getLaunches();
            long waits = gpu.getWaits();
            Nd4j.getAffinityManager().unsafeSetDevice(1);
            assertEquals(other, Gpu.current());
            Nd4j.rand(FLOAT, 100).getFloat(0);
            assertEquals(List.of(1L, 1L), List.of(other.getLaunches(), other.getWaits()));
            assertEquals(List.of(launches, waits), List.of(gpu.getLaunches(), gpu.getWaits()));

            long collections = gpu.getCollections();
            Nd4j.getMemoryManager().purgeCaches();
            assertTrue(gpu.getCollections() > collections);
            assertTrue(gpu.getCachedBytes() < BYTES);
        }

        private static void reportsTellTheTruth() {
            MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().list()
                    .layer(new DenseLayer.Builder().nIn(2).nOut(2).build()).build());
            network.init();
            String system = SystemInfo.getSystemInfo();
            assertFalse(system.contains("NOT USING CUDA"), system);
            assertTrue(system.contains("Device Name: [CUDA emulator]"), system);
            for (String report : List.of(system, CrashReportingUtil.generateMemoryStatus(network, -1))) {
                assertTrue(report.matches("(?s).*GPU 0 \\(CUDA emulator\\): \\d+ bytes live.*limit 104857600.*"),
                        report);
            }
        }

        private static MBeanServer server() {
            return ManagementFactory.getPlatformMBeanServer();
        }

        private static ObjectName nameOf(int device) throws JMException {
            return new ObjectName("nd4jrs:type=Gpu,device=" + device);
        }
    }
}

package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import nd4jrs.Native;
import nd4jrs.examples.Device;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A large upload starts while earlier work is running. The emulator is always behind, and a GPU is kept so. */
final class PrefetchTest {
    private static final int FLOATS_IN_MIB = 1 << 18;
    private static final int SIDE = Device.isEmulator() ? 8 : 4096;

    /** The batches go round the ring three times, and each overwrites the last while that has a reader to come. */
    @Test
    void eachReaderGetsTheBatchOfItsTurn() {
        Random random = new Random(1);
        INDArray batch = Nd4j.zeros(FLOAT, 5 * FLOATS_IN_MIB + 1);
        INDArray factor = Nd4j.rand(FLOAT, SIDE, SIDE);
        List<float[]> expected = new ArrayList<>();
        List<INDArray> copies = new ArrayList<>();
        long before = Native.counter("prefetches");
        for (int step = 0; step < 12; step++) {
            float[] values = new float[(int) batch.length()];
            for (int i = 0; i < values.length; i++) {
                values[i] = random.nextFloat();
            }
            expected.add(values);
            for (int i = 0; i < 20; i++) {
                factor.mmul(factor);
            }
            batch.data().setData(values);
            copies.add(batch.dup());
        }
        assertTrue(Native.counter("prefetches") > before);
        for (int step = 0; step < copies.size(); step++) {
            assertArrayEquals(expected.get(step), copies.get(step).toFloatVector());
        }
    }

    @Test
    void anIdleGpuTakesAnUploadDirectly() {
        Nd4j.rand(FLOAT, 8).sumNumber();
        Native.synchronize();
        long before = Native.counter("prefetches");
        Nd4j.createFromArray(new float[2 * FLOATS_IN_MIB]).sumNumber();
        assertEquals(before, Native.counter("prefetches"));
    }
}

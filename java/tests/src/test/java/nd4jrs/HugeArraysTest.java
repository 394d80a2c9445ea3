package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.reduce.longer.CountNonZero;
import org.nd4j.linalg.api.ops.impl.reduce.longer.CountZero;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Arrays whose positions do not fit a 32-bit integer. Only small results are downloaded. */
final class HugeArraysTest {
    private static final int ROWS = 32_771;
    private static final int COLUMNS = 65_539;
    private static final long LENGTH = (long) ROWS * COLUMNS;

    @BeforeAll
    static void needsARealGpu() {
        Nd4j.getExecutioner();
        assumeFalse(Native.start().contains("emulator"), "the emulator would take minutes");
        assumeTrue(NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceFreeMemory(0) > 3 * LENGTH,
                "the GPU has too little free memory");
    }

    @Test
    void everyElementIsFilledAddedAndSummed() {
        try (INDArray x = Nd4j.createUninitialized(INT8, ROWS, COLUMNS)) {
            x.assign(3).addi(x);
            assertEquals(LENGTH, Nd4j.exec(new CountNonZero(x)).getLong(0));
            // A sum of INT8 wraps.
            assertEquals((byte) (6 * LENGTH), x.sumNumber().byteValue());
            assertEquals(LENGTH, Nd4j.exec(new CountZero(x.subi(6))).getLong(0));
        }
    }

    @Test
    void aMaximumIsFoundAndTransposedBeyondTheLimit() {
        try (INDArray x = Nd4j.createUninitialized(INT8, ROWS, COLUMNS);
                INDArray transposed = Nd4j.createUninitialized(INT8, COLUMNS, ROWS)) {
            x.assign(1).addiColumnVector(oneAt(ROWS - 1, ROWS).reshape(ROWS, 1))
                    .addiRowVector(oneAt(COLUMNS - 5, COLUMNS).reshape(1, COLUMNS));
            assertEquals(LENGTH - 5, x.argMax().getLong(0));
            assertEquals(oneAt(ROWS - 1, ROWS).add(2), x.max(1));

            transposed.assign(x.transpose());
            assertEquals((COLUMNS - 4L) * ROWS - 1, transposed.argMax().getLong(0));
            assertEquals(oneAt(ROWS - 1, ROWS).add(1), transposed.min(0));
            assertEquals((byte) (LENGTH + ROWS + COLUMNS), transposed.sumNumber().byteValue());
        }
    }

    private static INDArray oneAt(int position, int length) {
        byte[] values = new byte[length];
        values[position] = 1;
        return Nd4j.createFromArray(values);
    }
}

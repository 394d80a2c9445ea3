package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Imported graphs build their shapes with ops. The host knows those values, and must not ask the GPU for them. */
final class ComputedShapesTest {
    @Test
    void reshapingByAComputedShapeDownloadsNothing() {
        INDArray x = Nd4j.ones(FLOAT, 2, 3, 4).addi(1);
        long before = Native.counter("downloads");

        INDArray batch = run("strided_slice", new long[] {0, 0, 0, 0, 0, 0, 1, 1}, run("shape_of", new long[0], x));
        INDArray size = run("cast", new long[] {INT32.toInt()}, batch);
        INDArray shape = run("concat", new long[] {0}, size, Nd4j.createFromArray(-1));

        assertArrayEquals(new long[] {2, 12}, run("reshape", new long[0], x, shape).shape());
        assertEquals(before, Native.counter("downloads"));
    }

    private static INDArray run(String name, long[] ints, INDArray... inputs) {
        DynamicCustomOp op = new DynamicCustomOp(name, inputs, null);
        op.addIArgument(ints);
        return Nd4j.exec(op)[0];
    }
}

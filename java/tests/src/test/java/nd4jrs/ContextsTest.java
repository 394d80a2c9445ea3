package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.ops.executioner.CudaOpContext;
import org.nd4j.nativeblas.NativeOpsHolder;

/** The jar's op contexts stay in Java, and still serve whatever the stock ones do. */
final class ContextsTest {
    @Test
    void aContextCanBePassedToTheNativeInterface() {
        OpContext context = Nd4j.getExecutioner().buildContext();
        INDArray sums = Nd4j.create(FLOAT, 2);
        context.setInputArray(0, Nd4j.createFromArray(new float[][] {{1, 2}, {3, 4}}));
        context.setOutputArray(0, sums);
        context.setIArguments(1);
        long hash = op("reduce_sum").opHash();
        assertEquals(0, NativeOpsHolder.getInstance().getDeviceNativeOps()
                .execCustomOp2(null, hash, context.contextPointer()));
        assertArrayEquals(new float[] {3, 7}, sums.toFloatVector());
    }

    @Test
    void aStockContextTakesAnEmptyOutput() {
        INDArray[] arrays = {Nd4j.empty(FLOAT)};
        OpContext context = new CudaOpContext();
        context.setInputArrays(arrays);
        context.setOutputArrays(arrays);
        assertTrue(Nd4j.exec(new DynamicCustomOp("identity", arrays, arrays), context)[0].isEmpty());
    }

    @Test
    void aMissingInputIsNamed() {
        OpContext context = Nd4j.getExecutioner().buildContext();
        context.setInputArray(1, Nd4j.ones(FLOAT, 2));
        context.setOutputArray(0, Nd4j.ones(FLOAT, 2));
        String message = assertThrows(RuntimeException.class, () -> Nd4j.exec(op("add"), context)).getMessage();
        assertTrue(message.contains("input 0 was not set"), message);
    }

    @Test
    void aContextDrawsFromItsOwnSeed() {
        assertEquals(draws(1), draws(1));
        assertTrue(draws(1).distance1(draws(2)) > 1);
    }

    private static INDArray draws(long seed) {
        OpContext context = Nd4j.getExecutioner().buildContext();
        context.setRngStates(seed, seed);
        context.setInputArray(0, Nd4j.createFromArray(64L));
        context.setOutputArray(0, Nd4j.create(FLOAT, 64));
        context.setTArguments(0, 1);
        return Nd4j.exec(op("random_normal"), context)[0];
    }

    private static DynamicCustomOp op(String name) {
        return new DynamicCustomOp(name, (INDArray[]) null, null);
    }
}

package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import nd4jrs.buffer.Buffers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.broadcast.BroadcastAddOp;
import org.nd4j.linalg.api.ops.impl.reduce.same.Sum;
import org.nd4j.linalg.api.ops.impl.scalar.ScalarAdd;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.exception.ND4JOpProfilerException;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;
import org.nd4j.linalg.profiler.ProfilerConfig;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.nd4j.nativeblas.OpaqueDataBuffer;

/** What makes an op cheap for the host is taken, and changes nothing that a program can see. */
final class ShortCutsTest {
    @Test
    void anOpsScalarAndAxesNeedNoMemory() {
        INDArray x = matrix();
        ScalarAdd scalar = new ScalarAdd(x, 10);
        BroadcastAddOp broadcast = new BroadcastAddOp(x, Nd4j.createFromArray(100f, 200f), x, 0);
        Sum sum = new Sum(x, 1);
        Nd4j.exec(scalar);
        Nd4j.exec(broadcast);
        assertArrayEquals(new float[] {223, 427}, Nd4j.exec(sum).toFloatVector());
        for (INDArray operand : List.of(scalar.scalar(), broadcast.dimensions(), sum.dimensions())) {
            assertNotNull(Buffers.literalBits(operand.data()));
        }
    }

    @Test
    void aScalarThatIsChangedOrClosedIsAnArrayLikeAnyOther() {
        INDArray x = Nd4j.zeros(FLOAT, 2);
        ScalarAdd op = new ScalarAdd(x, 1);
        Nd4j.exec(op);
        op.scalar().muli(10);
        assertNull(Buffers.literalBits(op.scalar().data()));
        Nd4j.exec(op);
        op.setScalar(5);
        op.scalar().reshape(1).putScalar(0, 100);
        assertArrayEquals(new float[] {111, 111}, Nd4j.exec(op).toFloatVector());

        op.setScalar(5);
        op.scalar().close();
        assertThrows(IllegalStateException.class, () -> Nd4j.exec(op));
    }

    @Test
    void threadsThatFirstUseATinyArrayTogetherShareItsMemory() {
        for (int round = 0; round < 20; round++) {
            INDArray counts = Nd4j.createFromArray(1f, 2f, 3f, 4f);
            Fixtures.inParallel(4, thread -> counts.get(interval(thread, thread + 1)).addi(10));
            assertArrayEquals(new float[] {11, 12, 13, 14}, counts.toFloatVector());
        }
    }

    @Test
    void aScopeDeletesItsHandlesUnlessStockCodeHasThem() {
        MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace("short cuts");
        DataBuffer unshared = matrix().data();
        OpaqueDataBuffer deleted = new OpaqueDataBuffer(null) {
            {
                address = Buffers.handleOf(unshared);
            }
        };
        OpaqueDataBuffer kept = ((BaseCudaDataBuffer) matrix().data()).getOpaqueDataBuffer();
        assertEquals(1, useCount(deleted));
        scope.close();
        assertEquals(1, useCount(kept));
        String message = assertThrows(RuntimeException.class, () -> useCount(deleted)).getMessage();
        assertTrue(message.contains("has been deleted"), message);
        Nd4j.getWorkspaceManager().destroyWorkspace(scope);
    }

    @Test
    void aProductMayOverwriteAFactorOrFillAView() {
        float[][] square = {{7, 10}, {15, 22}};
        INDArray x = matrix();
        assertArrayEquals(square, x.mmuli(x, x).toFloatMatrix());

        INDArray wide = Nd4j.zeros(FLOAT, 2, 4);
        matrix().mmuli(matrix(), wide.get(all(), interval(1, 2, 4)));
        assertArrayEquals(new float[][] {{0, 7, 0, 10}, {0, 15, 0, 22}}, wide.toFloatMatrix());
        assertThrows(IllegalStateException.class, () -> matrix().mmuli(matrix(), wide));
    }

    @Test
    void theProfilerStillSeesArithmetic() {
        INDArray x = matrix();
        INDArray nans = Nd4j.valueArrayOf(x.shape(), Double.NaN, FLOAT);
        Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().checkForNAN(true).build());
        try {
            List<Executable> calls =
                    List.of(() -> x.add(nans), () -> x.sub(nans), () -> x.mul(nans), () -> x.div(nans),
                            () -> x.mmul(nans));
            calls.forEach(call -> assertThrows(ND4JOpProfilerException.class, call));
        } finally {
            Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().build());
        }
    }

    @Test
    void aViewHasTheElementWiseStrideThatNd4jComputes() {
        DataBuffer data = Nd4j.createBuffer(FLOAT, 1000, true);
        Random random = new Random(1);
        for (int round = 0; round < 300; round++) {
            long[] shape = random.longs(1 + random.nextInt(4), 1, 4).toArray();
            long[] stride = random.nextBoolean() ? ArrayUtil.calcStrides(shape) : ArrayUtil.calcStridesFortran(shape);
            stride[random.nextInt(shape.length)] *= 1 + random.nextInt(2);
            char order = random.nextBoolean() ? 'c' : 'f';
            long step = Shape.elementWiseStride(shape, stride, order == 'f');
            assertEquals(Nd4j.create(data, shape, stride, 0, step, order).elementWiseStride(),
                    Nd4j.create(data, shape, stride, 0, order).elementWiseStride(),
                    Arrays.toString(shape) + Arrays.toString(stride) + order);
        }
    }

    private static INDArray matrix() {
        return Nd4j.createFromArray(new float[][] {{1, 2}, {3, 4}});
    }

    private static int useCount(OpaqueDataBuffer handle) {
        return NativeOpsHolder.getInstance().getDeviceNativeOps().dbUseCount(handle);
    }
}

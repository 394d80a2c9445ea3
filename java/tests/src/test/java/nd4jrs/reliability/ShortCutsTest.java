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

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import nd4jrs.Native;
import nd4jrs.buffer.Buffers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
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
    void anUninitialisedDetachedArrayHoldsZerosAsOnTheStockBackend() {
        assertArrayEquals(new float[1000], Nd4j.createUninitializedDetached(FLOAT, 1000).toFloatVector());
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
                            () -> x.mmul(nans), () -> nans.add(1), () -> matrix().addiRowVector(nans.getRow(0)),
                            () -> x.ulike().assign(nans), () -> Nd4j.exec(new ScalarAdd(nans, 1)));
            calls.forEach(call -> assertThrows(ND4JOpProfilerException.class, call));
        } finally {
            Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().build());
        }
    }

    @Test
    void aRepeatedOpRunsFromItsPlanWhereverItsArraysLie() {
        INDArray data = Nd4j.create(FLOAT, 24);
        float[] model = new float[24];
        Random random = new Random(1);
        long plans = Native.counter("op_plans");
        for (int round = 0; round < 200; round++) {
            for (int i = 0; i < model.length; i++) {
                model[i] = random.nextInt(100);
            }
            data.data().setData(model);
            // They coincide, overlap and lie apart, in every combination.
            int[] starts = random.ints(3, 0, 6).map(place -> 3 * place).toArray();
            INDArray[] views = Arrays.stream(starts).mapToObj(start -> data.get(interval(start, start + 7)))
                    .toArray(INDArray[]::new);
            views[0].subi(views[1], views[2]);
            float[] before = model.clone();
            for (int i = 0; i < 7; i++) {
                model[starts[2] + i] = before[starts[0] + i] - before[starts[1] + i];
            }
            assertArrayEquals(model, data.toFloatVector(), Arrays.toString(starts));
        }
        long learnt = Native.counter("op_plans") - plans;
        assertTrue(learnt > 0 && learnt <= 5, learnt + " plans for the five ways in which three arrays can coincide");
    }

    @Test
    void soDoAProductAndASumWhateverTheirArraysAlignment() {
        int side = 4;
        int size = side * side;
        INDArray data = Nd4j.create(FLOAT, 6 * size);
        float[] model = new float[6 * size];
        Random random = new Random(1);
        long plans = Native.counter("op_plans");
        for (int round = 0; round < 150; round++) {
            for (int i = 0; i < model.length; i++) {
                model[i] = random.nextInt(10);
            }
            data.data().setData(model);
            int[] at = random.ints(3, 0, 9).map(place -> 10 * place).toArray();
            INDArray[] views = Arrays.stream(at)
                    .mapToObj(start -> data.get(interval(start, start + size)).reshape(side, side))
                    .toArray(INDArray[]::new);
            long multiplications = Native.counter("multiplications");
            Nd4j.gemm(views[0], views[1], views[2], false, false, 1, round % 2);
            assertEquals(size * side, Native.counter("multiplications") - multiplications);
            float[] before = model.clone();
            for (int i = 0; i < size; i++) {
                model[at[2] + i] *= round % 2;
                for (int k = 0; k < side; k++) {
                    model[at[2] + i] += before[at[0] + i / side * side + k] * before[at[1] + k * side + i % side];
                }
            }
            // The sum takes in the map that is waiting to make its input.
            double sum = IntStream.range(0, size).mapToDouble(i -> model[at[0] + i] + 1).sum();
            assertEquals(sum, views[0].add(1).sumNumber().doubleValue(), Arrays.toString(at));
            assertArrayEquals(model, data.toFloatVector(), Arrays.toString(at));
        }
        long learnt = Native.counter("op_plans") - plans;
        // Three arrays with two alignments each can coincide in 22 ways, for either beta. The other ops take four.
        assertTrue(learnt > 4 && learnt <= 2 * 22 + 4, learnt + " plans");
    }

    /** The gradient is a sum and two products, and the weights' product is split, so it needs scratch. */
    @Test
    void soDoesAConvolutionsGradient() {
        int pixels = 6000;
        Random random = new Random(1);
        long plans = Native.counter("op_plans");
        for (int round = 0; round < 4; round++) {
            double[] x = random.ints(pixels, -3, 4).asDoubleStream().toArray();
            double[] dy = random.ints(pixels - 1, -3, 4).asDoubleStream().toArray();
            double[] w = {round + 1, -2};
            INDArray[] gradients = Nd4j.exec(DynamicCustomOp.builder("conv2d_bp")
                    .addInputs(floats(x, 1, 1, 1, pixels), floats(w, 1, 2, 1, 1), Nd4j.zeros(FLOAT, 1),
                            floats(dy, 1, 1, 1, pixels - 1))
                    .addIntegerArguments(1, 2, 1, 1, 0, 0, 1, 1, 0).build());
            double[] dx = new double[pixels];
            double[] dw = new double[2];
            for (int i = 0; i < 2 * dy.length; i++) {
                dx[i / 2 + i % 2] += dy[i / 2] * w[i % 2];
                dw[i % 2] += dy[i / 2] * x[i / 2 + i % 2];
            }
            assertArrayEquals(dx, gradients[0].data().asDouble());
            assertArrayEquals(dw, gradients[1].data().asDouble());
            assertEquals(Arrays.stream(dy).sum(), gradients[2].getDouble(0));
            assertEquals(1, Native.counter("op_plans") - plans, "plans after round " + round);
        }
    }

    private static INDArray floats(double[] values, long... shape) {
        return Nd4j.create(values, shape, FLOAT);
    }

    @Test
    void aSingleNumberIsNeverPartOfAPlan() {
        INDArray number = Nd4j.scalar(0f);
        for (int value = 1; value < 4; value++) {
            number.putScalar(0, value);
            assertEquals(value + 1, matrix().add(number).getFloat(0, 0));
            assertEquals(2 * value, number.muli(2).getFloat(0));
        }
    }

    @Test
    void aPlanDoesNotReachPastItsBuffer() {
        INDArray inside = Nd4j.zeros(FLOAT, 9);
        inside.addi(1).addi(1);
        INDArray outside = Nd4j.create(Nd4j.createBuffer(FLOAT, 8, true), new long[] {9}, new long[] {1}, 0, 'c');
        String message = assertThrows(RuntimeException.class, () -> outside.addi(1)).getMessage();
        assertTrue(message.contains("of a buffer of 32 bytes"), message);
    }

    @Test
    void aRowOrAColumnOfTheMatrixIsReadAsItWasBefore() {
        INDArray x = matrix();
        assertArrayEquals(new float[][] {{0, 0}, {2, 2}}, x.subiRowVector(x.getRow(0)).toFloatMatrix());
        INDArray y = matrix();
        assertArrayEquals(new float[][] {{1, 2}, {9, 12}}, y.muliColumnVector(y.getColumn(0, true)).toFloatMatrix());
    }

    @Test
    void anArrayThatIsOutOfItsScopeOrClosedIsRefusedAsByNd4j() {
        Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().checkWorkspaces(true).build());
        try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace("short cuts")) {
            INDArray old = matrix();
            scope.notifyScopeLeft().notifyScopeEntered();
            List<Executable> calls = List.of(() -> old.addi(1), () -> matrix().addi(old), () -> matrix().assign(old));
            for (Executable call : calls) {
                String message = assertThrows(RuntimeException.class, call).getMessage();
                assertTrue(message.contains("outdated workspace pointer"), message);
            }
        } finally {
            Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
            Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().build());
        }
        INDArray closed = matrix();
        closed.close();
        assertTrue(assertThrows(IllegalStateException.class, () -> closed.muli(2)).getMessage().contains("closed"));
    }

    @Test
    void laterSubArraysAreThoseThatNd4jGives() {
        INDArray block = Nd4j.linspace(1, 120, 120, FLOAT).reshape(2, 3, 4, 5);
        for (INDArray array : List.of(block, block.dup('f'), block.permute(2, 0, 3, 1).get(interval(1, 3)),
                block.reshape(6, 1, 20, 1))) {
            for (int[] axes : new int[][] {{1}, {3}, {1, 0}, {0, 2, 3}, {-1}}) {
                for (long index = 0; index < array.tensorsAlongDimension(axes.clone()); index++) {
                    INDArray fresh = Nd4j.create(array.data(), array.shape(), array.stride(), array.offset(),
                            array.elementWiseStride(), array.ordering());
                    INDArray expected = fresh.tensorAlongDimension(index, axes.clone());
                    INDArray actual = array.tensorAlongDimension(index, axes.clone());
                    assertArrayEquals(expected.shapeInfoJava(), actual.shapeInfoJava());
                    assertEquals(expected.offset(), actual.offset());
                }
            }
        }
        block.tensorAlongDimension(0, 1);
        assertArrayEquals(new long[] {4}, block.permutei(3, 2, 1, 0).tensorAlongDimension(0, 1).shape());
    }

    @Test
    void aSurvivorKeepsNoneOfItsNeighboursAlive() throws InterruptedException {
        long before = Fixtures.liveBytes();
        List<INDArray> survivors = new ArrayList<>();
        for (int i = 0; i < 500; i++) {
            INDArray array = Nd4j.valueArrayOf(new long[] {256}, (double) i, FLOAT);
            if (i % 100 == 0) {
                survivors.add(array);
            }
        }
        long held = Fixtures.liveBytes() - before;
        assertTrue(held <= 5 << 10, held + " bytes are held");
        assertArrayEquals(new int[] {0, 100, 200, 300, 400}, survivors.stream().mapToInt(x -> x.getInt(255)).toArray());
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

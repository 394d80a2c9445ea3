package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.MirroringPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.AsyncDataSetIterator;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.TestDataSetIterator;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.factory.ops.NDBase;

/** Ops return before they have run, and nothing that a program does meanwhile may show that. */
final class OrderingTest {
    private static final int LENGTH = 5000;
    private static final int ROUNDS = 30;

    /** This JVM runs without the allocator's cache, where every free waits and so hides a missing order. */
    @Test
    void allOfThisHoldsWithTheCacheOn() throws IOException {
        new Jvm().run(TestMain.class, "^OrderingTest\\.(?!allOfThis)").assertSuccess();
    }

    @Test
    void allOfThisHoldsWithTheLaunchThread() throws IOException {
        new Jvm().env("ND4J_RS_LAUNCH_THREAD", "1").run(TestMain.class, "^OrderingTest\\.(?!allOfThis)")
                .assertSuccess();
    }

    @Test
    void anArrayCanBeHandedToAnotherThreadWithItsWorkQueued() throws InterruptedException {
        BlockingQueue<INDArray> arrays = new ArrayBlockingQueue<>(4);
        Future<Object> producer = Fixtures.start(() -> {
            for (int i = 0; i < ROUNDS; i++) {
                arrays.put(Nd4j.ones(FLOAT, LENGTH).muli(i).addi(1));
            }
            return null;
        });
        for (int i = 0; i < ROUNDS; i++) {
            assertEquals((i + 1) * 2.0 * LENGTH, arrays.take().muli(2).sumNumber().doubleValue());
        }
        Fixtures.resultOf(producer);
    }

    @Test
    void prefetchingIntoACyclicWorkspaceOverwritesNoBatchInUse() {
        INDArray rows = Nd4j.arange(ROUNDS).castTo(FLOAT).reshape(ROUNDS, 1).mmul(Nd4j.ones(FLOAT, 1, LENGTH));
        DataSetIterator source = new TestDataSetIterator(new DataSet(rows, rows.dup()), 1);
        AsyncDataSetIterator batches = new AsyncDataSetIterator(source, 2, true);
        INDArray total = Nd4j.zeros(FLOAT, 1, LENGTH);
        while (batches.hasNext()) {
            total.addi(batches.next().getFeatures());
        }
        batches.shutdown();
        assertEquals(Nd4j.valueArrayOf(new long[] {1, LENGTH}, ROUNDS * (ROUNDS - 1) / 2.0, FLOAT), total);
    }

    @ParameterizedTest
    @ValueSource(strings = {"FULL", "HOST_ONLY"})
    void aWorkspaceCanBeReusedWhileWorkOnItIsQueued(String kind) {
        WorkspaceConfiguration configuration = WorkspaceConfiguration.builder().initialSize(1 << 20)
                .policyMirroring(MirroringPolicy.valueOf(kind)).build();
        INDArray total = Nd4j.zeros(FLOAT, LENGTH);
        for (int i = 1; i <= ROUNDS; i++) {
            try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, kind)) {
                INDArray term = Nd4j.zeros(FLOAT, LENGTH).addi(i);
                assertEquals(scope, term.data().getParentWorkspace());
                total.addi(term.addi(Nd4j.createFromArray(filled(i))));
            }
        }
        Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
        assertArrayEquals(filled(ROUNDS * (ROUNDS + 1)), total.toFloatVector());
    }

    @Test
    void anOperandCanBeClosedWhileWorkOnItIsQueued() {
        INDArray total = Nd4j.zeros(FLOAT, LENGTH);
        for (int i = 1; i <= ROUNDS; i++) {
            try (INDArray term = Nd4j.createFromArray(filled(i))) {
                total.addi(term);
            }
        }
        assertArrayEquals(filled(ROUNDS * (ROUNDS + 1) / 2f), total.toFloatVector());
    }

    @Test
    void aHostWriteReachesLaterOpsAndNoEarlierOne() {
        INDArray source = Nd4j.zeros(FLOAT, LENGTH);
        List<INDArray> sums = new ArrayList<>();
        for (int i = 0; i < ROUNDS; i++) {
            sums.add(source.putScalar(i, i).sum());
        }
        for (int i = 0; i < ROUNDS; i++) {
            assertEquals(i * (i + 1) / 2.0, sums.get(i).getDouble(0));
        }
    }

    @Test
    void sixteenThreadsGetExactProducts() {
        Fixtures.inParallel(16, thread -> {
            Random random = new Random(thread);
            for (int round = 0; round < 4; round++) {
                int side = 9 + thread + round;
                double[] a = random.ints(side * side, -9, 10).asDoubleStream().toArray();
                double[] b = random.ints(side * side, -9, 10).asDoubleStream().toArray();
                double[] product = IntStream.range(0, side * side).mapToDouble(at -> IntStream.range(0, side)
                        .mapToDouble(k -> a[at / side * side + k] * b[k * side + at % side]).sum()).toArray();
                INDArray left = Nd4j.createFromArray(a).castTo(FLOAT).reshape(side, side);
                INDArray right = Nd4j.createFromArray(b).castTo(FLOAT).reshape(side, side);
                INDArray viaBlas = Nd4j.gemm(left, right, false, false);
                assertArrayEquals(product, Nd4j.toFlattened('c', left.mmul(right)).toDoubleVector(), 0);
                assertArrayEquals(product, Nd4j.toFlattened('c', viaBlas).toDoubleVector(), 0);
                assertEquals(product[0], Nd4j.getBlasWrapper().dot(left.getRow(0).dup(), right.getColumn(0).dup()), 0);
            }
        });
    }

    @Test
    void oneThreadsBadIndexFailsThatThreadAlone() {
        Fixtures.inParallel(4, thread -> {
            INDArray table = Nd4j.createFromArray(1f, 2f, 3f);
            for (int round = 0; round < ROUNDS; round++) {
                // Computed on the GPU, so that only the kernel can see it.
                INDArray index = Nd4j.ones(INT32, 2).muli(thread == 0 ? 7 : 2);
                Supplier<INDArray> lookUp = () -> new NDBase().gather(table, index, 0);
                if (thread == 0) {
                    Throwable error = assertThrows(RuntimeException.class, () -> lookUp.get().getFloat(0));
                    assertTrue(Fixtures.rootMessage(error).contains("index 7"), error::toString);
                } else {
                    assertEquals(3, lookUp.get().getFloat(0));
                }
            }
        });
    }

    private static float[] filled(float value) {
        float[] values = new float[LENGTH];
        Arrays.fill(values, value);
        return values;
    }
}

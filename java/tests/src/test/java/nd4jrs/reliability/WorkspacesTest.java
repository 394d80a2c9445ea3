package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import nd4jrs.support.Jvm;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.solvers.accumulation.EncodedGradientsAccumulator;
import org.deeplearning4j.optimize.solvers.accumulation.encoding.threshold.FixedThresholdAlgorithm;
import org.deeplearning4j.optimize.stepfunctions.NegativeGradientStepFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.nd4j.linalg.api.memory.enums.ResetPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.profiler.ProfilerConfig;

/** When a workspace's values die, and what the memory manager does. */
final class WorkspacesTest {
    private static final float[] ONE_TO_THREE = {1, 2, 3};

    @AfterEach
    void destroyWorkspaces() {
        List.of("inner", "outer").forEach(id -> Nd4j.getWorkspaceManager()
                .destroyWorkspace(Nd4j.getWorkspaceManager().getWorkspaceForCurrentThread(id)));
    }

    @Test
    void anArrayOfAClosedScopeCannotBeRead() {
        MemoryWorkspace scope = open("outer", ResetPolicy.BLOCK_LEFT);
        INDArray leaked = Nd4j.createFromArray(0f, 1f, 2f).addi(1);
        INDArray view = leaked.reshape(3, 1);
        INDArray detached = leaked.detach();
        scope.close();

        List<Executable> reads = List.of(() -> leaked.getFloat(0), leaked::toString, leaked::dup, view::toFloatMatrix,
                () -> leaked.data().asNio(), () -> view.putScalar(0, 1), () -> Nd4j.pullRows(view, 1, 0));
        for (Executable read : reads) {
            String message = assertThrows(RuntimeException.class, read).getMessage();
            assertTrue(message.contains("leaked workspace pointer") && message.contains("outer"), message);
        }
        open("outer", ResetPolicy.BLOCK_LEFT);
        assertThrows(RuntimeException.class, () -> leaked.getFloat(0));
        scope.close();
        assertArrayEquals(ONE_TO_THREE, detached.toFloatVector());
    }

    @Test
    void onlyTheRealCloseEndsAScope() {
        try (MemoryWorkspace scope = open("outer", ResetPolicy.BLOCK_LEFT)) {
            INDArray array = Nd4j.createFromArray(0f, 1f, 2f).addi(1);
            scope.notifyScopeEntered().close();
            scope.notifyScopeBorrowed().close();
            Nd4j.getWorkspaceManager().scopeOutOfWorkspaces().close();
            open("inner", ResetPolicy.BLOCK_LEFT).close();
            assertArrayEquals(ONE_TO_THREE, array.toFloatVector());
        }
    }

    @Test
    void aCyclicWorkspaceKeepsItsValues() {
        assertArrayEquals(ONE_TO_THREE, leak(ResetPolicy.ENDOFBUFFER_REACHED).toFloatVector());
    }

    @Test
    void soDoesAnyWithoutScopePanic() {
        Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().checkWorkspaces(false).build());
        try {
            assertArrayEquals(ONE_TO_THREE, leak(ResetPolicy.BLOCK_LEFT).mul(1).toFloatVector());
        } finally {
            Nd4j.getExecutioner().setProfilingConfig(ProfilerConfig.builder().build());
        }
    }

    @Test
    void anArrayKeepsItsTypeOnItsWayOut() {
        double[] values = {1 + 1e-12, 2, 3};
        try (MemoryWorkspace outer = open("outer", ResetPolicy.BLOCK_LEFT)) {
            MemoryWorkspace inner = open("inner", ResetPolicy.BLOCK_LEFT);
            INDArray array = Nd4j.createFromArray(values);
            List<INDArray> copies = List.of(array.leverage(), array.leverageTo("outer"));
            inner.close();
            for (INDArray copy : copies) {
                assertEquals(DOUBLE, copy.dataType());
                assertEquals(outer, copy.data().getParentWorkspace());
                assertArrayEquals(values, copy.migrate().toDoubleVector());
            }
        }
    }

    @Test
    void memsetZeroesAnArray() {
        INDArray array = Nd4j.ones(FLOAT, 3);
        Nd4j.getMemoryManager().memset(array);
        assertArrayEquals(new float[3], array.toFloatVector());
    }

    @Test
    void sharedGradientsApplyOnlyWhatPassedTheThreshold() {
        EncodedGradientsAccumulator shared = new EncodedGradientsAccumulator.Builder(1)
                .thresholdAlgorithm(new FixedThresholdAlgorithm(0.5)).memoryParameters(100_000, 2).build();
        shared.touch();
        shared.registerConsumers(1);
        INDArray parameters = Nd4j.zeros(FLOAT, 256);
        INDArray update = Nd4j.zeros(FLOAT, 256).putScalar(0, 0.75).putScalar(1, 0.1);
        shared.storeUpdate(update, 0, 0);
        shared.applyUpdate(new NegativeGradientStepFunction(), parameters, update, true);
        assertArrayEquals(new float[] {-0.5f, 0, 0}, Arrays.copyOf(parameters.toFloatVector(), 3));
    }

    @Test
    void trainingGoesOnAfterABatchThatWasTooLarge() throws IOException {
        new Jvm().env("ND4J_RS_MEMORY_LIMIT", "16M").run(TooLarge.class).assertSuccess();
    }

    private static MemoryWorkspace open(String id, ResetPolicy reset) {
        return Nd4j.getWorkspaceManager().getAndActivateWorkspace(WorkspaceConfiguration.builder().initialSize(1 << 16)
                .policyLearning(LearningPolicy.NONE).overallocationLimit(1).policyReset(reset).build(), id);
    }

    private static INDArray leak(ResetPolicy reset) {
        MemoryWorkspace scope = open("outer", reset);
        INDArray array = Nd4j.createFromArray(0f, 1f, 2f).addi(1);
        scope.close();
        return array;
    }

    /** Trains two networks alike, but offers one of them batches that cannot fit. */
    static final class TooLarge {
        public static void main(String[] args) {
            MultiLayerNetwork undisturbed = network();
            MultiLayerNetwork disturbed = network();
            // The first fails at once, the second after some of its arrays have been allocated, and the third is so
            // large that its arrays are paged, and it fails in an op.
            for (int batch : new int[] {20_000, 1500, 70_000}) {
                fit(undisturbed, 8);
                fit(disturbed, 8);
                Exception error = assertThrows(RuntimeException.class, () -> fit(disturbed, batch));
                assertTrue(Fixtures.rootMessage(error).contains("Failed to allocate"), Fixtures.rootMessage(error));
            }
            fit(undisturbed, 8);
            fit(disturbed, 8);
            assertArrayEquals(undisturbed.params().toFloatVector(), disturbed.params().toFloatVector());

            // Its spills fit, but not the block with room to spare that the workspace then asks for.
            WorkspaceConfiguration greedy = WorkspaceConfiguration.builder().overallocationLimit(14)
                    .policyLearning(LearningPolicy.FIRST_LOOP).build();
            for (long length : new long[] {1 << 18, 1 << 18, 4, 4}) {
                MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(greedy, "greedy");
                assertEquals(1, Nd4j.ones(FLOAT, length).getFloat(length - 1));
                scope.close();
                assertEquals(length == 4, scope.getCurrentSize() > 0);
            }
        }

        private static MultiLayerNetwork network() {
            MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                    .layer(new DenseLayer.Builder().nIn(2).nOut(1000).build())
                    .layer(new OutputLayer.Builder().nIn(1000).nOut(2).build()).build());
            network.init();
            return network;
        }

        private static void fit(MultiLayerNetwork network, int batch) {
            network.fit(Nd4j.ones(FLOAT, batch, 2), Nd4j.valueArrayOf(new long[] {batch, 2}, 0.5f));
        }
    }
}

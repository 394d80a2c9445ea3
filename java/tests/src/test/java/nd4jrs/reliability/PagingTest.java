package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import java.io.IOException;
import java.util.function.Consumer;
import nd4jrs.Gpu;
import nd4jrs.Native;
import nd4jrs.examples.Device;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.nd4j.linalg.api.memory.enums.SpillPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** A large workspace holds memory only for what is written, and gives it up while its scope is closed. */
@InChildJvms
final class PagingTest {
    private static final long MIB = 1 << 20;
    /** As DL4J configures the workspace of a training step's activations. */
    private static final WorkspaceConfiguration LEARNING = WorkspaceConfiguration.builder().overallocationLimit(0.05)
            .policyLearning(LearningPolicy.FIRST_LOOP).policySpill(SpillPolicy.REALLOCATE).build();

    @Test
    void memoryFollowsWhatIsWritten() throws IOException {
        new Jvm().env("ND4J_RS_MEMORY_LIMIT", "64M").run(Steps.class).assertSuccess();
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void aDeviceWithoutVirtualMemoryGetsTheWholeBlock() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_VIRTUAL_MEMORY", "0").run(Unpaged.class).assertSuccess();
    }

    private static void inScope(Consumer<MemoryWorkspace> body) {
        try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(LEARNING, "step")) {
            body.accept(scope);
        }
    }

    private static INDArray floats(long mebibytes) {
        return Nd4j.createUninitialized(FLOAT, mebibytes * MIB / Float.BYTES);
    }

    private static INDArray start(INDArray array) {
        return array.get(NDArrayIndex.interval(0, 1000));
    }

    /** Five arrays of 8 MiB, of which a few elements of the first and the last are all that is ever needed. */
    private static void sparseStep() {
        inScope(scope -> {
            INDArray first = start(floats(8)).assign(2);
            floats(8).assign(1).add(1);
            Nd4j.zeros(FLOAT, 2 * MIB);
            INDArray last = start(floats(8)).assign(first).muli(3);
            assertEquals(8000, first.sumNumber().intValue() + last.sumNumber().intValue());
        });
    }

    /** Writes all of 48 MiB. */
    static void denseStep() {
        inScope(scope -> {
            INDArray zeros = Nd4j.createFromArray(new float[(int) (12 * MIB)]);
            assertEquals(1000, start(zeros).add(1).sumNumber().intValue());
        });
    }

    private static void assertHeldBelow(long mebibytes) {
        assertTrue(Device.heldBytes() < mebibytes * MIB, () -> Device.heldBytes() / MIB + " MiB are held");
    }

    static final class Steps {
        public static void main(String[] args) {
            droppedValuesTakeNoMemory();
            aResultThatWouldTakeMoreThanItFreesKeepsWaiting();
            aClosedScopeGivesWay();
            theFirstStepMayReserveMoreThanThereIs();
            runningOutHarmsNothingOutsideTheWorkspace();
            Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
            assertTrue(Nd4j.getEnvironment().getDeviceCouner(0) < 2 * MIB);
        }

        private static void droppedValuesTakeNoMemory() {
            sparseStep();
            Native.emptyCache();
            sparseStep();
            assertHeldBelow(16);
            long allocations = Native.counter("allocations");
            sparseStep();
            assertEquals(allocations, Native.counter("allocations"));
        }

        private static void aResultThatWouldTakeMoreThanItFreesKeepsWaiting() {
            inScope(scope -> {
                INDArray row = Nd4j.rand(Nd4j.createUninitializedDetached(FLOAT, 1024));
                float first = row.getFloat(0);
                INDArray matrix = floats(32).reshape(-1, 1024).assign(2).addiRowVector(row);
                row.close();
                long launches = Native.counter("launches");
                // Reading the figures needs no memory. The other two look for all that there is.
                assertTrue(Gpu.current().getLiveBytes() < 16 * MIB);
                Native.emptyCache();
                Nd4j.createUninitializedDetached(INT8, 40 * MIB).close();
                assertThrows(RuntimeException.class, () -> Nd4j.createUninitializedDetached(INT8, 64 * MIB));
                assertEquals(launches, Native.counter("launches"));
                assertEquals(2 + first, matrix.getFloat(1, 0));
            });
        }

        private static void aClosedScopeGivesWay() {
            INDArray outside = Nd4j.zeros(FLOAT, 4);
            inScope(scope -> {
                INDArray values = Nd4j.createFromArray(new float[(int) (8 * MIB)]);
                INDArray end = values.get(NDArrayIndex.interval(values.length() - 4, values.length())).addi(5);
                // An open scope keeps its pages.
                assertThrows(RuntimeException.class, () -> Nd4j.createUninitializedDetached(INT8, 40 * MIB));
                outside.addi(end);
            });
            // So does a closed one, while a waiting command reads it.
            Native.emptyCache();
            assertArrayEquals(new float[] {5, 5, 5, 5}, outside.toFloatVector());
            Nd4j.createUninitialized(INT8, 56 * MIB).close();
            sparseStep();
            Nd4j.getMemoryManager().purgeCaches();
            assertEquals(0, Nd4j.getEnvironment().getDeviceCouner(0) / MIB);
        }

        private static void theFirstStepMayReserveMoreThanThereIs() {
            for (int step = 0; step < 2; step++) {
                inScope(scope -> assertEquals(1000, start(floats(300)).assign(1).sumNumber().intValue()));
                assertHeldBelow(16);
            }
        }

        private static void runningOutHarmsNothingOutsideTheWorkspace() {
            INDArray parameters = Nd4j.ones(FLOAT, 4);
            inScope(scope -> {
                // The first finds no memory for an op's own output, and the second none for a command that waited.
                for (Runnable tooLarge : new Runnable[] {
                    () -> Nd4j.rand(floats(100)).sum(parameters.get(NDArrayIndex.point(0))),
                    () -> parameters.addi(floats(100).assign(1).cumsum(0).get(NDArrayIndex.interval(0, 4)))}) {
                    String message = Fixtures.rootMessage(assertThrows(RuntimeException.class, tooLarge::run));
                    assertTrue(message.contains("Failed to allocate"), message);
                }
            });
            assertArrayEquals(new float[] {1, 1, 1, 1}, parameters.toFloatVector());
            sparseStep();
            Native.synchronize();
        }
    }

    static final class Unpaged {
        public static void main(String[] args) {
            sparseStep();
            sparseStep();
            assertTrue(Nd4j.getEnvironment().getDeviceCouner(0) >= 40 * MIB);
        }
    }
}

package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.impl.ActivationReLU;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** The setting, and the scope for one thread. */
final class PrecisionTest {
    /** TF32 and BF16 round this to 1. */
    private static final float FINE = 1 + 0x1p-12f;
    private static final int SIDE = 32;

    static <T> T in(Precision precision, Supplier<T> body) {
        Precision.Scope scope = precision.enter();
        try (scope) {
            assumeTrue(Precision.current() == precision, "the card has no tensor cores");
            return body.get();
        }
    }

    private static INDArray product() {
        return Nd4j.valueArrayOf(new long[] {SIDE, SIDE}, FINE, FLOAT).mmul(Nd4j.eye(SIDE).castTo(FLOAT));
    }

    @Test
    void scopesNestAndKeepToTheirThread() {
        INDArray rounded = in(Precision.TF32, () -> {
            assertEquals(FINE, in(Precision.FLOAT32, PrecisionTest::product).getFloat(0));
            assertEquals(FINE, CompletableFuture.supplyAsync(PrecisionTest::product).join().getFloat(0));
            return product();
        });
        assertEquals(1, rounded.getFloat(0));
        assertEquals(FINE, product().getFloat(0));
    }

    @Test
    void aVirtualThreadsScopeFollowsItAndStaysOffItsCarrier() throws ReflectiveOperationException {
        assumeTrue(Runtime.version().feature() >= 21);
        assumeTrue(in(Precision.TF32, () -> true));
        Executor virtual = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Supplier<Float> afterParking = () -> {
            LockSupport.parkNanos(5_000_000);
            return product().getFloat(0);
        };
        List<CompletableFuture<Float>> rounded = new ArrayList<>();
        List<CompletableFuture<Float>> exact = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            rounded.add(CompletableFuture.supplyAsync(() -> in(Precision.TF32, afterParking), virtual));
            exact.add(CompletableFuture.supplyAsync(afterParking, virtual));
        }
        rounded.forEach(result -> assertEquals(1, result.join()));
        exact.forEach(result -> assertEquals(FINE, result.join()));
    }

    @Test
    void anotherThreadCannotCloseAScope() {
        try (Precision.Scope scope = Precision.FLOAT32.enter()) {
            Exception failure = assertThrows(CompletionException.class, CompletableFuture.runAsync(scope::close)::join);
            assertInstanceOf(IllegalStateException.class, failure.getCause());
        }
    }

    /** ReLU's gradient looks for the activation of an equal product, and the rounded one is not equal. */
    @Test
    void aResultIsNotReusedInAnotherPrecision() {
        INDArray a = Nd4j.valueArrayOf(new long[] {SIDE, SIDE}, FINE, FLOAT);
        INDArray b = Nd4j.eye(SIDE).castTo(FLOAT);
        INDArray minusOne = Nd4j.valueArrayOf(new long[] {SIDE, SIDE}, -1, FLOAT);
        WorkspaceConfiguration configuration = WorkspaceConfiguration.builder().initialSize(1 << 20).build();
        MemoryWorkspace workspace = Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, "precision");
        try (workspace) {
            INDArray activation = in(Precision.TF32, () -> Transforms.relu(a.mmul(b).addi(minusOne), false));
            INDArray exact = a.mmul(b).addi(minusOne);
            assertEquals(FINE, new ActivationReLU().backprop(exact, a).getFirst().getFloat(0));
            assertEquals(0, activation.getFloat(0));
        }
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void aCardWithoutTensorCoresWarnsOnceAndRunsInFloat32() throws IOException {
        Jvm.Result result = Jvm.onEmulator().env("ND4J_RS_EMULATOR_CAPABILITY", "5.0").env("ND4J_RS_PRECISION", "bf16")
                .run(TwoProducts.class).assertSuccess().assertPrinted("FLOAT32 " + FINE + " " + FINE);
        assertEquals(1, result.output().lines().filter(line -> line.contains("runs in float32")).count());
    }

    static final class TwoProducts {
        public static void main(String[] args) {
            System.out.println(Precision.current() + " " + product().getFloat(0) + " " + product().getFloat(0));
        }
    }
}

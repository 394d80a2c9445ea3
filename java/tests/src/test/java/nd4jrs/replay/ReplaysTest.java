package nd4jrs.replay;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.Native;
import nd4jrs.Precision;
import nd4jrs.examples.Device;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv2DConfig;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;
import org.nd4j.nativeblas.NativeOpsHolder;

/** A replay gives what its function would, or is refused. The expected values are worked out by hand. */
final class ReplaysTest {
    /** A function runs, is recorded, and is then replayed. */
    private static final int RUNS = 2;
    private static final int CALLS = 5;
    private static final WorkspaceConfiguration WORKSPACE = WorkspaceConfiguration.builder().initialSize(4096).build();

    private final AtomicInteger runs = new AtomicInteger();

    private Replays of(UnaryOperator<INDArray> function) {
        return new Replays("the function", inputs -> {
            runs.incrementAndGet();
            return new INDArray[] {function.apply(inputs[0])};
        });
    }

    private static INDArray row(float... values) {
        return Nd4j.createFromArray(values).reshape(1, values.length);
    }

    private static void assertValues(INDArray actual, float... expected) {
        assertArrayEquals(expected, actual.dup('c').data().asFloat());
    }

    @Test
    void eachCallHasItsOwnResultsAndKeepsItsInput() {
        INDArray weights = row(1, 2, 3, 4).reshape(2, 2);
        Replays replays = of(x -> x.addi(1).mmul(weights).addiRowVector(row(10, 20)));
        List<INDArray> inputs = new ArrayList<>();
        List<INDArray> results = new ArrayList<>();
        for (int i = 0; i < CALLS; i++) {
            inputs.add(row(i, 0));
            results.add(replays.call(inputs.get(i))[0]);
        }
        for (int i = 0; i < CALLS; i++) {
            assertValues(inputs.get(i), i, 0);
            assertValues(results.get(i), i + 14, 2 * i + 26);
        }
        assertNull(replays.refusal());
        assertEquals(RUNS, runs.get());
    }

    @Test
    void aSingleValueIsAnInputAndNotAConstant() {
        INDArray outside = Nd4j.scalar(0f);
        Replays replays = of(x -> row(1, 2).mul(x).add(outside));
        for (int i = 0; i < CALLS; i++) {
            outside.putScalar(0, 10 * i);
            assertValues(replays.call(Nd4j.scalar((float) i))[0], 11 * i, 12 * i);
        }
        assertEquals(RUNS, runs.get());
    }

    @Test
    void aLossIsReadBeforeTheWorkThatFollowsIt() {
        Replays replays = new Replays("the step", inputs -> {
            INDArray ones = Nd4j.ones(FLOAT, 2, 2);
            INDArray x = inputs[0].add(1);
            INDArray loss = x.sum();
            IntStream.range(0, 40).forEach(step -> x.addi(ones));
            return new INDArray[] {x, loss, x.sum()};
        });
        long overtakes = Native.counter("overtakes");
        for (int i = 0; i < CALLS; i++) {
            INDArray[] results = replays.call(row(i, 0, 0, 0).reshape(2, 2));
            assertEquals(i + 4, results[1].getDouble(0));
            assertEquals(i + 164, results[2].getDouble(0));
            assertValues(results[0], i + 41, 41, 41, 41);
        }
        // The emulator runs nothing unless it must, so it is always behind.
        assertTrue(!Device.isEmulator() || Native.counter("overtakes") >= overtakes + CALLS - RUNS);
    }

    @Test
    void outsideArraysAreReadAndUpdatedInPlace() {
        INDArray weights = row(1, 1).reshape(2, 1);
        INDArray total = Nd4j.zeros(FLOAT, 2, 1);
        Replays replays = of(x -> total.addi(x.mmul(weights)));
        float sum = 0;
        for (int i = 0; i < CALLS; i++) {
            weights.putScalar(0, i);
            weights.getRow(1).muli(2);
            sum += i + (2 << i);
            assertValues(replays.call(Nd4j.ones(FLOAT, 2, 2))[0], sum, sum);
            assertEquals(sum, total.getFloat(0));
        }
        assertEquals(RUNS, runs.get());
    }

    @Test
    void aClosedArrayEndsTheRecording() {
        INDArray[] bias = {Nd4j.createFromArray(1f, 2f)};
        Replays replays = of(x -> x.add(bias[0]));
        IntStream.range(0, CALLS).forEach(call -> assertValues(replays.call(row(1, 1))[0], 2, 3));
        bias[0].close();
        assertThrows(RuntimeException.class, () -> replays.call(row(1, 1)));
        bias[0] = Nd4j.createFromArray(5f, 6f);
        IntStream.range(0, CALLS).forEach(call -> assertValues(replays.call(row(1, 1))[0], 6, 7));
        assertTrue(runs.get() < RUNS + CALLS, "it was not recorded anew");
    }

    @Test
    void aValueThatTheHostHasReadMustStayTheSame() {
        INDArray factor = Nd4j.scalar(2f);
        Replays replays = of(x -> x.mul(factor.getDouble(0)));
        IntStream.range(0, CALLS).forEach(call -> assertValues(replays.call(row(1, 2))[0], 2, 4));
        assertEquals(RUNS, runs.get());
        factor.addi(1);
        assertValues(replays.call(row(1, 2))[0], 3, 6);
    }

    @Test
    void viewsOrdersAndAbsentArraysPass() {
        Replays replays = new Replays("the function", in -> new INDArray[] {in[0].transpose(), in[1], in[2],
            in[0].getColumn(1)});
        for (int i = 0; i < CALLS; i++) {
            INDArray matrix = row(i, 1, 2, 3, 4, 5).reshape(2, 3);
            INDArray gapped = Nd4j.stack(2, matrix, matrix).dup('c').tensorAlongDimension(0, 0, 1);
            for (INDArray input : new INDArray[] {matrix, matrix.dup('f'), gapped}) {
                INDArray[] results = replays.call(input, null, Nd4j.empty(FLOAT));
                assertValues(results[0], i, 3, 1, 4, 2, 5);
                assertNull(results[1]);
                assertTrue(results[2].isEmpty());
                assertValues(results[3], 1, 4);
            }
        }
        assertNull(replays.refusal());
    }

    @Test
    void aWorkspaceMayBeUsedOverAndOver() {
        Replays replays = of(x -> {
            for (int i = 0; i < 3; i++) {
                try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(WORKSPACE, "replay")) {
                    assertTrue(scope.isScopeActive());
                    x.assign(x.mul(2).add(x.sum(true, 1)));
                }
            }
            return x;
        });
        for (int i = 0; i < CALLS; i++) {
            assertValues(replays.call(row(i, 0))[0], 36 * i, 28 * i);
        }
        assertEquals(RUNS, runs.get());
    }

    /** The recorded call launches each kernel twice: to run it, and to capture it. */
    private long capturedLaunches(UnaryOperator<INDArray> function, INDArray input, float... expected) {
        Replays replays = of(function);
        LongSupplier launches = () -> {
            Native.synchronize();
            long before = Native.counter("launches");
            assertValues(replays.call(input)[0], expected);
            return Native.counter("launches") - before;
        };
        launches.getAsLong();
        long recorded = launches.getAsLong();
        launches.getAsLong();
        replays.close();
        return recorded - launches.getAsLong();
    }

    @Test
    void copiesCostNoLaunchAndAReluJoinsItsConvolution() {
        INDArray weights = Nd4j.ones(FLOAT, 2, 2, 1, 2);
        Conv2DConfig window = Conv2DConfig.builder().kH(2).kW(2).build();
        UnaryOperator<INDArray> convolve = x -> Nd4j.cnn().conv2d(x, weights, window);
        UnaryOperator<INDArray> rectify = x -> Transforms.relu(convolve.apply(x.dup()).dup().dup(), false);
        INDArray image = row(1, 2, -9, 3, 4, 0).reshape(1, 1, 2, 3);
        assertEquals(capturedLaunches(convolve, image, 10, -3, 10, -3),
                capturedLaunches(rectify, image, 10, 0, 10, 0));
    }

    /** The two functions' recordings are of one size, and so take turns in one arena. */
    @Test
    void workOnWeightsAloneIsRepeatedOnlyWhenItMustBe() {
        INDArray weights = row(1, 2, 3, 4).reshape(2, 2);
        INDArray input = row(1, 1);
        INDArray unused = row(7, 7);
        Replays squared = of(x -> x.mmul(weights.mul(weights).mul(1)));
        Replays negated = of(x -> x.mmul(weights.neg().mul(1)));
        for (int i = 0; i < CALLS; i++) {
            assertValues(squared.call(input, unused)[0], 10, 20);
            assertValues(negated.call(input, unused)[0], -4, -6);
        }
        long[] launches = IntStream.range(0, 3).mapToLong(call -> {
            long before = Native.counter("launches");
            assertValues(squared.call(input, unused)[0], 10, 20);
            return Native.counter("launches") - before;
        }).toArray();
        assertEquals(launches[0] - 1, launches[2]);
        weights.putScalar(0, 0, 0);
        assertValues(squared.call(input, unused)[0], 9, 20);
        weights.addi(1);
        assertValues(squared.call(input, unused)[0], 17, 34);
        FloatBuffer view = weights.data().asNioFloat();
        for (int i = 0; i < 2; i++) {
            view.put(0, i);
            assertValues(squared.call(input, unused)[0], i + 16, 34);
        }
        assertEquals(2 * RUNS, runs.get());
    }

    @Test
    void soIsJoiningThemWhichWritesAnArrayInParts() {
        INDArray weights = row(1, 2).reshape(2, 1);
        Replays replays = of(x -> x.mmul(Nd4j.concat(1, weights, weights, weights, weights, weights)));
        long[] launches = IntStream.range(0, CALLS).mapToLong(call -> {
            if (call == CALLS - 1) {
                weights.addi(1);
                Native.synchronize();
            }
            long before = Native.counter("launches");
            float sum = call == CALLS - 1 ? 5 : 3;
            assertValues(replays.call(row(1, 1))[0], sum, sum, sum, sum, sum);
            return Native.counter("launches") - before;
        }).toArray();
        assertEquals(launches[CALLS - 2] + 1, launches[CALLS - 1]);
    }

    @Test
    void oneLaunchCopiesAnInputInAndTheLastResultOut() {
        INDArray wide = Nd4j.ones(FLOAT, 100, 3);
        INDArray narrow = Nd4j.ones(FLOAT, 3, 2);
        Replays replays = of(x -> x.mmul(wide).mmul(narrow).mmul(narrow.transpose()));
        INDArray input = Nd4j.ones(FLOAT, 1, 100);
        long[] launches = IntStream.range(0, CALLS).mapToLong(call -> {
            long before = Native.counter("launches");
            assertArrayEquals(new float[] {600, 600, 600}, replays.call(input)[0].toFloatVector());
            return Native.counter("launches") - before;
        }).toArray();
        assertEquals(1, launches[CALLS - 1]);
    }

    /** The three recordings are of like size, and so share an arena. */
    @Test
    void recordingsThatPrepareTheSameDoSoOnce() {
        INDArray weights = Nd4j.ones(FLOAT, 2, 8192);
        Replays tripled = of(x -> x.mmul(weights.mul(3).reshape(8192, 2)).sum());
        Replays halved = of(x -> x.mmul(weights.mul(0.5).reshape(8192, 2)).sum());
        LongUnaryOperator launches = rows -> {
            INDArray input = Nd4j.ones(FLOAT, rows, 8192);
            float expected = 6 * 8192 * rows * weights.getFloat(0);
            Native.synchronize();
            long before = Native.counter("launches");
            assertValues(tripled.call(input)[0], expected);
            return Native.counter("launches") - before;
        };
        IntStream.range(0, CALLS).forEach(call -> launches.applyAsLong(2));
        IntStream.range(0, CALLS).forEach(call -> launches.applyAsLong(1));
        long usual = launches.applyAsLong(1);
        launches.applyAsLong(2);
        assertEquals(usual, launches.applyAsLong(1));

        IntStream.range(0, CALLS).forEach(call -> assertValues(halved.call(Nd4j.ones(FLOAT, 1, 8192))[0], 8192));
        assertEquals(usual + 1, launches.applyAsLong(1));
        weights.addi(1);
        launches.applyAsLong(2);
        assertEquals(usual, launches.applyAsLong(1));
    }

    /** Other programs change what a real card has free. The wider products have tiles, and wait for an epilogue. */
    @ParameterizedTest
    @ValueSource(ints = {4, 32})
    void intermediatesShareMemoryWhichClosingFrees(int width) {
        assumeTrue(Device.isEmulator());
        int bytes = 1 << 18;
        INDArray identity = Nd4j.eye(width).castTo(FLOAT);
        Replays replays = of(x -> Stream.iterate(x, last -> last.mmul(identity)).skip(16).findFirst().get().sum());
        INDArray input = Nd4j.ones(FLOAT, bytes / 4 / width, width);
        assertValues(replays.call(input)[0], bytes / 4);
        IntStream.range(0, RUNS).forEach(call -> assertValues(replays.call(input)[0], bytes / 4));
        assertEquals(RUNS, runs.get());
        long free = freeMemory();
        replays.close();
        long held = freeMemory() - free;
        assertTrue(held >= bytes && held <= 4 * bytes, held + " bytes");
        assertValues(replays.call(input)[0], bytes / 4);
    }

    private static long freeMemory() {
        Native.emptyCache();
        return NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceFreeMemory(0);
    }

    @Test
    void aBadIndexFailsItsOwnCallAlone() {
        INDArray table = row(10, 20, 30).reshape(3, 1);
        Replays replays = of(indices -> Nd4j.exec(DynamicCustomOp.builder("gather").addInputs(table, indices)
                .addIntegerArguments(0).build())[0]);
        IntStream.range(0, CALLS).forEach(i -> assertValues(replays.call(Nd4j.createFromArray(2, 0))[0], 30, 10));
        INDArray bad = replays.call(Nd4j.createFromArray(1, 77))[0];
        INDArray good = replays.call(Nd4j.createFromArray(1, 1))[0];
        String message = assertThrows(RuntimeException.class, () -> bad.getFloat(0)).getMessage();
        assertTrue(message.contains("77"), message);
        assertValues(good, 20, 20);
        assertEquals(RUNS, runs.get());
    }

    private void assertRefused(String reason, UnaryOperator<INDArray> doubling) {
        Replays replays = of(doubling);
        for (int i = 1; i <= CALLS; i++) {
            assertValues(replays.call(row(i, i))[0], 2 * i, 2 * i);
        }
        assertTrue(String.valueOf(replays.refusal()).contains(reason), replays.refusal());
    }

    @Test
    void whatCannotBeReplayedIsRefusedByNameAndRunsAsUsual() {
        assertRefused("reads an input or a result on the host", x -> x.add(x.getDouble(0)));
        assertRefused("ReplaysTest.java", x -> x.add(x.maxNumber()));
        assertRefused("draws random numbers", x -> x.mul(2).add(Nd4j.rand(FLOAT, 1, 2).muli(0)));
        assertRefused("on the host", x -> x.mul(2).putScalar(0, 1).assign(x).muli(2));
        assertRefused("host", x -> x.data().asNio() == null ? null : x.mul(2));
        assertRefused("another thread", x -> CompletableFuture.supplyAsync(() -> x.mul(2)).join());
        INDArray outside = row(0, 0);
        assertRefused("writes on the host", x -> x.mul(2).add(outside.putScalar(0, 0)));
        assertRefused("also changes", x -> outside.assign(x.add(0 * outside.getDouble(0))).mul(2));
        try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(WORKSPACE, "replay")) {
            INDArray attached = row(2, 2).dup();
            assertEquals(scope, attached.data().getParentWorkspace());
            assertRefused("workspace", x -> x.mul(attached));
        }
    }

    @Test
    void aFunctionThatThrowsLeavesNoTapeBehind() {
        Replays replays = of(x -> runs.get() == RUNS ? x.div(1 / (runs.get() - RUNS)) : x.neg());
        assertValues(replays.call(row(1, 2))[0], -1, -2);
        assertThrows(ArithmeticException.class, () -> replays.call(row(1, 2)));
        IntStream.range(0, 2 * CALLS).forEach(i -> assertValues(replays.call(row(i + 1, 2))[0], -i - 1, -2));
        assertTrue(runs.get() < 2 * CALLS);
    }

    @Test
    void anotherThreadsWorkStaysOutOfTheRecording() {
        INDArray theirs = row(0, 0);
        Replays replays = of(x -> {
            INDArray doubled = x.mul(2);
            CompletableFuture.runAsync(() -> theirs.addi(1)).join();
            return doubled.add(1);
        });
        IntStream.range(0, CALLS).forEach(i -> assertValues(replays.call(row(i, 1))[0], 2 * i + 1, 3));
        assertValues(theirs, RUNS, RUNS);
    }

    @Test
    void soDoesThatOfVirtualThreadsWhichCouldShareItsCarrier() throws ReflectiveOperationException {
        assumeTrue(Runtime.version().feature() >= 21);
        Executor virtual = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        INDArray theirs = row(0, 0);
        List<CompletableFuture<Void>> others = new ArrayList<>();
        Replays replays = of(x -> {
            IntStream.range(0, 8).forEach(i -> others.add(CompletableFuture.runAsync(() -> theirs.addi(1), virtual)));
            LockSupport.parkNanos(50_000_000);
            return x.add(1);
        });
        Runnable calls = () -> IntStream.range(0, CALLS).forEach(i -> assertValues(replays.call(row(i))[0], i + 1));
        CompletableFuture.runAsync(calls, virtual).join();
        others.forEach(CompletableFuture::join);
        assertValues(theirs, 8 * RUNS, 8 * RUNS);
    }

    @Test
    void oneFunctionMayCallAnother() {
        Replays inner = new Replays("the inner function", in -> new INDArray[] {in[0].mul(3)});
        IntStream.range(0, CALLS).forEach(i -> inner.call(row(0, 0)));
        Replays outer = of(x -> inner.call(x.add(1))[0]);
        IntStream.range(0, CALLS).forEach(i -> assertValues(outer.call(row(i, 0))[0], 3 * i + 3, 3));
        assertEquals(RUNS, runs.get());
    }

    @Test
    void eachPrecisionHasItsOwnRecording() {
        Replays replays = of(x -> x.add(Precision.current().ordinal()));
        for (int i = 0; i < CALLS; i++) {
            for (Precision precision : Precision.values()) {
                Precision.Scope scope = precision.enter();
                try (scope) {
                    assertValues(replays.call(row(0))[0], Precision.current().ordinal());
                }
            }
        }
    }

    @Test
    void shapesThatSeldomRepeatAreSeldomRecorded() {
        Replays replays = of(x -> x.add(1));
        int shapes = 2 * Variants.MAX_RECORDINGS;
        long before = Native.counter("replays");
        for (int round = 0; round < RUNS + 1; round++) {
            IntStream.rangeClosed(1, shapes).forEach(length -> replays.call(Nd4j.create(FLOAT, length)));
        }
        assertEquals(Variants.MAX_RECORDINGS, Native.counter("replays") - before);

        // One that becomes common takes the place of another.
        IntStream.range(0, 20).forEach(call -> replays.call(Nd4j.create(FLOAT, shapes)));
        runs.set(0);
        assertFalse(replays.call(Nd4j.create(FLOAT, shapes))[0].isAttached());
        assertEquals(0, runs.get());
    }
}

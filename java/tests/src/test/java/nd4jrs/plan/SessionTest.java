package nd4jrs.plan;

import static nd4jrs.plan.Stock.assertClose;
import static nd4jrs.plan.Stock.assertPlanned;
import static nd4jrs.plan.Stock.sessionOf;
import static nd4jrs.plan.Stock.uniform;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import nd4jrs.Native;
import nd4jrs.Precision;
import org.junit.jupiter.api.Test;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.autodiff.samediff.internal.Variable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.factory.Nd4j;

/** What a program can rely on when its calls are planned. */
final class SessionTest {
    /** Enough for a plan to be recorded, and then replayed. */
    private static final int REPEATS = 5;

    private final SameDiff sd = SameDiff.create();
    private final SDVariable x = sd.placeHolder("x", DOUBLE, -1, 4);

    @Test
    void constantsAndShapesAreFoldedAndViewsAreFree() {
        SDVariable scale = sd.math.exp(sd.constant(uniform(2, 2)).mul(0.5));
        SDVariable shape = sd.concat(0, sd.sizeAt(x, 0).reshape(1), sd.constant(Nd4j.createFromArray(2L, 2L)));
        SDVariable y = sd.expandDims(sd.identity(x).reshape(shape).permute(0, 2, 1), 0).mul(scale);
        assertEquals(List.of("multiply"), assertPlanned(sd, batch(3), y.name()));
        assertEquals(List.of("multiply"), assertPlanned(sd, batch(5), y.name()));
    }

    @Test
    void aPlanThatIsUsedAgainIsReplayedWhileOtherLengthsComeAndGo() {
        SDVariable hidden = Spellings.gelu(Spellings.standardised(x).mmul(sd.var(uniform(4, 4))));
        String y = Spellings.attention(hidden, hidden, x).name();
        // Other tests' graphs may hold all the places for recordings.
        Native.emptyCache();
        long before = Native.counter("replays");
        for (int call = 1; call <= REPEATS; call++) {
            assertPlanned(sd, batch(3), y);
            assertPlanned(sd, batch(3 + call), y);
        }
        assertEquals(2, Native.counter("replays") - before);
    }

    @Test
    void theIndexOfVariablesFollowsChangesThroughAnyReference() {
        Map<String, Variable> early = sd.getVariables();
        String y = x.mul(2).name();
        for (int call = 0; call < REPEATS; call++) {
            assertPlanned(sd, batch(1), y);
        }
        assertEquals(IndexedVariables.class, sd.getVariables().getClass());
        sd.renameVariable(y, "renamed");
        assertTrue(early.containsKey("renamed") && sd.hasVariable("renamed") && !sd.hasVariable(y));
        for (int call = 0; call < REPEATS; call++) {
            assertPlanned(sd, batch(1), "renamed");
        }
        early.keySet().remove("renamed");
        assertFalse(sd.hasVariable("renamed"));
    }

    @Test
    void everyWayOfAskingIsPlanned() {
        SDVariable y = x.mul(2);
        Map<String, INDArray> input = batch(2);
        List<Supplier<INDArray>> ways = List.of(() -> y.eval(input), () -> sd.outputSingle(input, y.name()),
                () -> sd.output(input, y.name()).get(y.name()), () -> sd.output(input, List.of(y.name())).get(y.name()),
                () -> sd.batchOutput().inputs(input).output(y).outputSingle());
        for (Supplier<INDArray> way : ways) {
            assertClose(input.get("x").mul(2), way.get(), "the result");
            assertNull(sessionOf(sd).refusal());
        }
    }

    @Test
    void placeholdersMayHaveAnyLayout() {
        String y = x.reshape(-1, 2, 2).permute(1, 0, 2).reshape(2, -1).reshape(-1, 3, 1).mul(2).name();
        for (INDArray input : List.of(uniform(3, 4).dup('f'), uniform(4, 3).transpose(), uniform(3, 4),
                uniform(5, 9).get(interval(1, 4), interval(1, 2, 9)), uniform(3, 6).get(all(), interval(2, 6)))) {
            assertPlanned(sd, Map.of("x", input), y);
        }
    }

    @Test
    void resultsAreTheCallersAndShareNothing() {
        SDVariable doubled = x.mul(2);
        String[] names = {doubled.name(), doubled.reshape(-1).name(), sd.identity(doubled).name(),
            sd.identity(x).name(), sd.constant(uniform(2)).add(1).name(), sd.var(uniform(2, 2)).permute(1, 0).name()};
        Map<String, INDArray> input = batch(2);
        INDArray before = input.get("x").dup();
        Map<String, INDArray> first = sd.output(input, names);
        for (int call = 0; call < REPEATS; call++) {
            Map<String, INDArray> later = sd.output(input, names);
            for (String name : names) {
                assertClose(first.get(name), later.get(name), name);
                assertTrue(later.get(name).assign(7).closeable());
                later.get(name).close();
            }
            sd.output(batch(2), names);
        }
        assertClose(before.mul(2), first.get(names[0]), "the first result");
        assertClose(before, input.get("x"), "the input");
    }

    @Test
    void anInputOfAnotherTypeIsNeverRecycled() {
        SDVariable y = x.castTo(FLOAT).add(1).mul(3);
        INDArray input = uniform(2, 4).castTo(FLOAT);
        INDArray before = input.dup();
        for (int call = 0; call < REPEATS; call++) {
            if (call == 2) {
                sd.setListeners(new OpNames());
            }
            assertClose(before.add(1).mul(3), sd.outputSingle(Map.of("x", input), y.name()), "the result");
        }
        assertClose(before, input, "the input");
    }

    @Test
    void changesToVariablesAndConstantsAreNoticed() {
        SDVariable weights = sd.var(uniform(4, 4));
        SDVariable offset = sd.constant(uniform(4));
        String y = x.mmul(weights).add(offset.mul(2)).name();
        assertFollows(y, () -> weights.getArr().muli(2), () -> weights.getArr().putScalar(1, 1, 9),
                () -> weights.setArray(uniform(4, 4).dup('f')), () -> offset.getArr().addi(1),
                () -> offset.getArr().putScalar(2, 5), () -> offset.setArray(uniform(4)),
                () -> offset.getArr().data().asNioDouble().put(0, 3), () -> weights.convertToConstant());
    }

    @Test
    void anIndexIsJudgedByTheTableOfTheMoment() {
        String y = sd.gather(sd.var("table", uniform(3, 2)), sd.placeHolder("index", INT64, 1), 0).name();
        Native.emptyCache();
        IntStream.range(0, REPEATS).forEach(call -> sd.output(Map.of("index", Nd4j.createFromArray(2L)), y));
        sd.getVariablesArrays().setArray("table", uniform(9, 2));
        assertPlanned(sd, Map.of("index", Nd4j.createFromArray(7L)), y);
    }

    @Test
    void constantsAreFoldedInFloat32WhateverTheFirstCallsPrecision() {
        float fine = 1 + 0x1p-12f;
        SDVariable factor = sd.constant(Nd4j.valueArrayOf(new long[] {32, 32}, fine, FLOAT));
        SDVariable y = factor.mmul(sd.constant(Nd4j.eye(32).castTo(FLOAT))).mul(sd.placeHolder("one", FLOAT, 1));
        Map<String, INDArray> input = Map.of("one", Nd4j.ones(FLOAT, 1));
        Precision.Scope rounding = Precision.TF32.enter();
        try (rounding) {
            y.eval(input);
        }
        assertEquals(fine, y.eval(input).getFloat(0));
    }

    @Test
    void aThreadForEachRequestLeavesOneSessionWhosePlansAreReplayed() throws InterruptedException {
        SDVariable y = x.mul(2);
        Native.emptyCache();
        long before = Native.counter("replays");
        for (int request = 0; request < REPEATS; request++) {
            Map<String, INDArray> input = batch(2);
            INDArray[] result = new INDArray[1];
            Thread thread = new Thread(() -> result[0] = y.eval(input));
            thread.start();
            thread.join();
            assertClose(input.get("x").mul(2), result[0], "request " + request);
        }
        assertEquals(1, sd.getSessions().values().stream().filter(session -> session != sessionOf(sd)).count());
        assertEquals(2, Native.counter("replays") - before);
    }

    @Test
    void changesToTheGraphAreNoticed() {
        SDVariable shares = sd.nn.softmax(x, 1);
        SDVariable y = shares.add(x);
        DynamicCustomOp softmax = (DynamicCustomOp) sd.getVariableOutputOp(shares.name());
        assertFollows(y.name(), () -> sd.getVariableOutputOp(y.name()).replaceArg(1, sd.math.tanh(x)), () -> {
            softmax.removeIArgument(1);
            softmax.addIArgument(0);
        }, () -> shares.rename("shares"));
    }

    @Test
    void plansAreBoundedInNumber() {
        String y = x.add(1).name();
        for (int rows = 1; rows < Planner.MAX_PLANS + 10; rows++) {
            assertEquals(rows, sd.outputSingle(batch(rows), y).rows());
        }
        assertEquals(Planner.MAX_PLANS, sessionOf(sd).planner.planCount());
    }

    @Test
    void intermediatesCanStillBeLookedAt() {
        SDVariable hidden = x.add(1);
        SDVariable y = hidden.mul(2).add(3).mul(4);
        Map<String, INDArray> input = batch(2);
        INDArray result = sd.outputSingle(input, y.name());
        assertClose(input.get("x").add(1), hidden.getArr(), "the intermediate");
        assertTrue(result == y.getArr());

        sd.outputSingle(input, y.name());
        input.get("x").addi(1);
        assertNull(hidden.getArr());
    }

    @Test
    void randomOpsDrawAnewInEachCall() {
        String y = x.add(sd.random.normal(0, 1, DOUBLE, 2, 4)).name();
        Map<String, INDArray> input = batch(2);
        assertEquals(REPEATS, IntStream.range(0, REPEATS).mapToDouble(call -> sd.outputSingle(input, y).getDouble(0))
                .distinct().count());
        assertNull(sessionOf(sd).refusal());
    }

    @Test
    void threadsShareAGraph() {
        INDArray weights = uniform(4, 3);
        String y = x.mmul(sd.var(weights)).name();
        IntStream.range(0, 24).parallel().forEach(call -> {
            Map<String, INDArray> input = batch(1 + call % 2);
            assertClose(input.get("x").mmul(weights), sd.outputSingle(input, y), "call " + call);
        });
    }

    @Test
    void shapesThatDependOnValuesAreLeftToTheStockSession() {
        String y = x.reshape(sd.placeHolder("shape", INT64, 2)).name();
        for (long rows : new long[] {1, 2, 4}) {
            Map<String, INDArray> input = Map.of("x", uniform(2, 4), "shape", Nd4j.createFromArray(rows, 8 / rows));
            assertArrayEquals(new long[] {rows, 8 / rows}, sd.outputSingle(input, y).shape());
            assertRefused("cannot be had in advance");
        }
        String indices = sd.where(x.gt(0)).name();
        Stock.assertMatches(sd, batch(3), indices);
        assertRefused("cannot be had in advance");
    }

    @Test
    void controlFlowIsLeftToTheStockSession() {
        String y = sd.ifCond(graph -> x.sum().gt(0), graph -> x.add(1), graph -> x.sub(1)).name();
        assertEquals(2, sd.outputSingle(Map.of("x", Nd4j.ones(DOUBLE, 1, 4)), y).getDouble(0));
        assertRefused("control flow");
    }

    @Test
    void listenersOfOpsHearEveryOp() {
        String y = Spellings.gelu(x).name();
        sd.setListeners(new BaseListener() {
            @Override
            public boolean isActive(Operation operation) {
                return true;
            }
        });
        assertPlanned(sd, batch(2), y);
        OpNames listener = new OpNames();
        sd.setListeners(listener);
        sd.output(batch(2), y);
        assertEquals(sd.ops().length, listener.names.size());
    }

    @Test
    void mistakesGetTheStockErrors() {
        String y = x.mmul(sd.var(uniform(4, 2))).name();
        assertTrue(assertThrows(IllegalStateException.class, () -> sd.output(Map.of(), y)).getMessage()
                .contains("placeholder"));
        assertThrows(IllegalStateException.class, () -> sd.output(batch(1), "absent"));
        assertThrows(RuntimeException.class, () -> sd.output(Map.of("x", uniform(2, 3)), y));
        assertPlanned(sd, batch(2), y);
    }

    private void assertFollows(String output, Runnable... changes) {
        Map<String, INDArray> input = batch(3);
        for (Runnable change : changes) {
            IntStream.range(0, REPEATS).forEach(call -> sd.output(input, output));
            change.run();
            assertPlanned(sd, input, output);
        }
    }

    private void assertRefused(String reason) {
        String refusal = sessionOf(sd).refusal();
        assertTrue(refusal != null && refusal.contains(reason), refusal);
    }

    private static Map<String, INDArray> batch(int rows) {
        return Map.of("x", uniform(rows, 4));
    }

    static final class OpNames extends BaseListener {
        final List<String> names = new ArrayList<>();

        @Override
        public boolean isActive(Operation operation) {
            return true;
        }

        @Override
        public void preOpExecution(SameDiff graph, At at, SameDiffOp op, OpContext context) {
            names.add(op.getOp().opName());
        }
    }
}

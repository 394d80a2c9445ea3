package nd4jrs.plan;

import static nd4jrs.plan.Stock.assertClose;
import static nd4jrs.plan.Stock.uniform;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.Native;
import nd4jrs.examples.Transformer;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Loss;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.samediff.InferenceFactory;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.autodiff.samediff.internal.Variable;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;

/** SameDiff's {@code fit}, by default and under {@code ND4J_RS_COMPILE}. */
final class FitTest {
    private static final int STEPS = 5;
    private static final int SYMBOLS = 5;
    private static final int TOKENS = 4;
    /** So many doubles are a large array. */
    private static final int WIDE = 1 << 15;

    @Test
    void largeArraysAreClosedWithoutACollectionAndListenersHearEveryOp() {
        SameDiff graph = wide();
        SameDiff reference = withFactory(new SameDiff.DefaultInferenceFactory(), () -> trained(graph.dup(), 2));
        Keeper keeper = new Keeper();
        graph.fit(wideBatch(), keeper);
        assertTrue(keeper.large.size() > 5 && keeper.ops > 5);
        assertEquals(List.of(keeper.update.getId()), keeper.large.stream().filter(array -> !array.wasClosed())
                .map(INDArray::getId).collect(Collectors.toList()));
        trained(graph, 1);
        assertClose(reference.getArrForVarName("w"), graph.getArrForVarName("w"), "the weights");
    }

    @Test
    void aListenerMayKeepAnUpdateUnlessFitIsCompiled() {
        SameDiff graph = wide();
        INDArray before = graph.getArrForVarName("w").dup();
        Keeper keeper = new Keeper();
        graph.fit(wideBatch(), keeper);
        INDArray change = before.sub(graph.getArrForVarName("w"));
        trained(graph, 2);
        assertClose(change, keeper.update, "the first update");

        withFactory(new Sessions(true), () -> {
            SameDiff compiled = wide();
            compiled.fit(wideBatch(), keeper);
            return trained(compiled, 1);
        });
        assertTrue(keeper.update.wasClosed());
    }

    @Test
    void gradientsThatAProgramAskedForAreNeverClosed() {
        SameDiff graph = trained(wide(), 1);
        graph.setListeners(new SessionTest.OpNames());
        INDArray gradient = graph.calculateGradients(Map.of("x", wideBatch().getFeatures()), "w").get("w");
        trained(graph, 2);
        assertFalse(gradient.wasClosed());
    }

    @Test
    void aCompiledStepIsOneOpWithTheSameEffects() {
        Keeper keeper = new Keeper();
        List<Double> stock = withFactory(new SameDiff.DefaultInferenceFactory(), () -> regress(new Keeper()));
        List<Double> compiled = withFactory(new Sessions(true), () -> regress(keeper));
        assertEquals(STEPS + 1, keeper.ops);
        assertArrayEquals(stock.stream().mapToDouble(v -> v).toArray(), compiled.stream().mapToDouble(v -> v).toArray(),
                1e-10);
    }

    @Test
    void aStepDoesNotCopyTheTableOfVariablesForEachParameter() {
        int parameters = 20;
        SameDiff graph = SameDiff.create();
        SDVariable x = graph.placeHolder("x", DOUBLE, 1, WIDE).mean();
        for (int i = 0; i < parameters; i++) {
            x = x.add(graph.var(uniform(1)));
        }
        graph.setLossVariables(x.sum());
        SameDiff gradients = trained(graph, 1).getFunction("grad");
        AtomicInteger reads = new AtomicInteger();
        Variable spy = new Variable() {
            @Override
            public String getName() {
                reads.incrementAndGet();
                return "spy";
            }
        };
        spy.setVariable(gradients.getVariable(x.name()));
        gradients.getVariables().put("spy", spy);
        trained(graph, 1);
        assertTrue(reads.get() < parameters / 2, reads + " reads");

        Keeper keeper = new Keeper();
        graph.fit(wideBatch(), keeper);
        assertEquals(Set.of(gradients.getVariables().size()), keeper.variableCounts);
    }

    @Test
    void aCompiledStepThatThrowsHidesNoVariableAndTheNextSeesChanges() {
        Supplier<INDArray> weights = () -> {
            SameDiff graph = SameDiff.create();
            SDVariable x = graph.placeHolder("x", DOUBLE, 1, 2).mul(graph.var("w", Nd4j.ones(DOUBLE, 1, 2)));
            graph.setLossVariables(x.mul(graph.constant("c", Nd4j.ones(DOUBLE, 1, 2))).sum());
            trained(graph, 0);
            DataSet batch = new DataSet(draw(new Random(1), 1, 2), null);
            IntStream.range(0, STEPS).forEach(step -> graph.fit(batch));
            graph.getTrainingConfig().setDataSetFeatureMapping(List.of("missing"));
            assertThrows(IllegalStateException.class, () -> graph.fit(batch));
            SameDiff gradients = graph.getFunction("grad");
            assertEquals(gradients.getVariables().size(), gradients.variables().size());

            gradients.getVariable("c").setArray(Nd4j.createFromArray(2.0, 3.0).reshape(1, 2));
            graph.getTrainingConfig().setDataSetFeatureMapping(List.of("x"));
            graph.fit(batch);
            return graph.getArrForVarName("w");
        };
        assertClose(withFactory(new SameDiff.DefaultInferenceFactory(), weights),
                withFactory(new Sessions(true), weights), "the weights");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a", "b"})
    void aCompiledStepNeedNotAskForEveryGradient(String frozen) {
        Supplier<INDArray> weights = () -> {
            SameDiff graph = SameDiff.create();
            SDVariable x = graph.placeHolder("x", DOUBLE, 1, 2).mul(graph.var("a", Nd4j.ones(DOUBLE, 1, 2)));
            graph.setLossVariables(x.add(graph.var("b", Nd4j.ones(DOUBLE, 1, 2))).sum());
            DataSet batch = new DataSet(draw(new Random(1), 1, 2), null);
            trained(graph, 0).fit(batch);
            graph.getVariable(frozen).setVariableType(VariableType.CONSTANT);
            graph.fit(batch);
            return Nd4j.vstack(graph.getVariablesArrays().getArray("a"), graph.getVariablesArrays().getArray("b"));
        };
        assertClose(withFactory(new SameDiff.DefaultInferenceFactory(), weights),
                withFactory(new Sessions(true), weights), "the weights");
    }

    @Test
    @Tag(TestSetup.CPU_BACKEND)
    void aGraphTrainedUnderTheSettingLoadsOnTheCpuBackendAndMatchesOneTrainedThere(@TempDir Path folder)
            throws IOException {
        String file = folder.resolve("transformer.fb").toString();
        new Jvm().env("ND4J_RS_COMPILE", "1").run(TrainAndSave.class, file).assertSuccess();
        Jvm.onCpuBackend().run(LoadAndCompare.class, file).assertSuccess();
    }

    /** Trains, with all that can come between steps. Returns what the program can see. */
    private static List<Double> regress(Keeper keeper) {
        Random random = new Random(1);
        SameDiff graph = SameDiff.create();
        SDVariable hidden = graph.placeHolder("x", DOUBLE, -1, 3).mmul(graph.var("w", draw(random, 3, 4)));
        SDVariable output = Spellings.gelu(Spellings.standardised(hidden)).mmul(graph.var("v", draw(random, 4, 2)));
        SDVariable error = output.rename("output").sub(graph.placeHolder("y", DOUBLE, -1, 2));
        SDVariable loss = error.mul(error).mean().rename("loss");
        graph.setLossVariables(loss);
        TrainingConfig.Builder config = TrainingConfig.builder().updater(new Sgd(0.1)).l2(0.01)
                .dataSetFeatureMapping("x").dataSetLabelMapping("y");
        graph.setTrainingConfig(config.trainEvaluation("loss", 0).build());

        List<Double> seen = new ArrayList<>();
        for (int step = 0; step < STEPS; step++) {
            DataSet batch = new DataSet(draw(random, 5, 3), draw(random, 5, 2));
            graph.fit(batch, keeper);
            seen.add(keeper.loss);
            Map<String, INDArray> placeholders = Map.of("x", batch.getFeatures(), "y", batch.getLabels());
            seen.add(graph.calculateGradients(placeholders, "w").get("w").getDouble(0));
        }
        graph.setTrainingConfig(config.trainEvaluation("output", 0, new RegressionEvaluation()).build());
        graph.fit(new DataSet(draw(random, 7, 3), draw(random, 7, 2)), keeper);
        seen.add(keeper.evaluated);
        seen.add(graph.getArrForVarName("w").sumNumber().doubleValue());
        return seen;
    }

    private static SameDiff wide() {
        SameDiff graph = SameDiff.create();
        SDVariable x = graph.placeHolder("x", DOUBLE, 1, WIDE).mul(graph.var("w", uniform(1, WIDE)));
        graph.setLossVariables(graph.math.tanh(graph.math.sin(x).add(x)).mean());
        return trained(graph, 0);
    }

    private static DataSet wideBatch() {
        return new DataSet(draw(new Random(1), 1, WIDE), null);
    }

    private static SameDiff trained(SameDiff graph, int steps) {
        graph.setTrainingConfig(TrainingConfig.builder().updater(new Sgd(100)).dataSetFeatureMapping("x")
                .markLabelsUnused().build());
        IntStream.range(0, steps).forEach(step -> graph.fit(wideBatch()));
        return graph;
    }

    private static <T> T withFactory(InferenceFactory factory, Supplier<T> body) {
        Nd4j.getExecutioner();
        InferenceFactory usual = SameDiff.getInferenceFactory();
        SameDiff.bindInferenceFactory(factory);
        try {
            return body.get();
        } finally {
            SameDiff.bindInferenceFactory(usual);
        }
    }

    private static INDArray draw(Random random, int rows, int columns) {
        return Nd4j.createFromArray(random.doubles((long) rows * columns, -1, 1).toArray()).reshape(rows, columns);
    }

    /** Counts ops, and keeps their large results and the latest figures. */
    private static final class Keeper extends BaseListener {
        final List<INDArray> large = new ArrayList<>();
        final Set<Integer> variableCounts = new HashSet<>();
        INDArray update;
        int ops;
        double loss = Double.NaN;
        double evaluated = Double.NaN;

        @Override
        public void preUpdate(SameDiff graph, At at, Variable variable, INDArray latest) {
            update = latest;
        }

        @Override
        public void iterationDone(SameDiff graph, At at, MultiDataSet batch, Loss losses) {
            loss = losses.getLosses()[0];
        }

        @Override
        public void activationAvailable(SameDiff graph, At at, MultiDataSet batch, SameDiffOp op, String name,
                INDArray activation) {
            evaluated = "output".equals(name) ? activation.norm2Number().doubleValue() : evaluated;
        }

        @Override
        public boolean isActive(Operation operation) {
            return true;
        }

        @Override
        public void opExecution(SameDiff graph, At at, MultiDataSet batch, SameDiffOp op,
                OpContext context, INDArray[] outputs) {
            ops++;
            variableCounts.add(graph.variableMap().size());
            Stream.of(outputs).filter(output -> output.length() >= WIDE).forEach(large::add);
        }
    }

    static final class TrainAndSave {
        public static void main(String[] args) {
            // A program may well start with SameDiff, before ND4J itself.
            SameDiff graph = train();
            assertTrue(graph.getFunction("grad").opExists("nd4jrs_compiled_step"));
            assertTrue(Native.counter("replays") > 0);
            graph.save(new File(args[0]), true);
        }

        static SameDiff train() {
            SameDiff graph = new Transformer(DOUBLE, 8, 2, TOKENS).build(1, SYMBOLS);
            Random random = new Random(1);
            Transformer.fit(graph, IntStream.range(0, STEPS).mapToObj(step -> new DataSet(
                    draw(random, 2 * TOKENS, SYMBOLS), Nd4j.nn.softmax(draw(random, 2 * TOKENS, SYMBOLS), 1))));
            return graph;
        }
    }

    static final class LoadAndCompare {
        public static void main(String[] args) {
            Map<String, INDArray> input = Map.of(Transformer.INPUT, draw(new Random(2), TOKENS, SYMBOLS));
            INDArray expected = TrainAndSave.train().outputSingle(input, Transformer.LOGITS);
            INDArray loaded = SameDiff.load(new File(args[0]), true).outputSingle(input, Transformer.LOGITS);
            assertArrayEquals(expected.data().asDouble(), loaded.data().asDouble(), 1e-8);
        }
    }
}

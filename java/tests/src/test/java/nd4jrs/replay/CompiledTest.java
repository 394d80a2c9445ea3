package nd4jrs.replay;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.Compiled;
import nd4jrs.Native;
import nd4jrs.examples.ResNet;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.SelfAttentionLayer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** A compiled network gives what DL4J's own {@code output} does, which the cases compare with the CPU backend. */
final class CompiledTest {
    private static final int CALLS = 4;
    /** The first two calls of a shape run the network. */
    private static final int REPLAYS = CALLS - 2;

    private static NeuralNetConfiguration.Builder builder() {
        return new NeuralNetConfiguration.Builder().seed(1).activation(Activation.IDENTITY).updater(new Sgd(0.1));
    }

    private static MultiLayerNetwork network(InputType input, Layer... layers) {
        MultiLayerNetwork network = new MultiLayerNetwork(builder().list(layers).setInputType(input).build());
        network.init();
        return shaken(network);
    }

    /** Fresh batch norms are the identity, and fresh biases are 0. */
    private static <N extends Model> N shaken(N network) {
        network.params().addi(Nd4j.rand(FLOAT, network.params().shape()).muli(0.2));
        return network;
    }

    private static OutputLayer output(int width) {
        return new OutputLayer.Builder(LossFunction.MSE).nOut(width).activation(Activation.IDENTITY).build();
    }

    private static DenseLayer dense(Activation activation) {
        return new DenseLayer.Builder().nOut(5).activation(activation).build();
    }

    private static BatchNormalization norm() {
        return new BatchNormalization.Builder().build();
    }

    private static void assertClose(INDArray expected, INDArray actual) {
        assertArrayEquals(expected.shape(), actual.shape());
        double scale = expected.amaxNumber().doubleValue();
        assertArrayEquals(expected.dup('c').data().asDouble(), actual.dup('c').data().asDouble(), 1e-5 * scale);
    }

    private static void assertReplayed(Compiled compiled, Runnable call) {
        long before = Native.counter("replays");
        IntStream.range(0, CALLS).forEach(unused -> call.run());
        assertNull(compiled.refusal());
        assertEquals(REPLAYS, Native.counter("replays") - before);
    }

    private static Compiled assertCompiles(MultiLayerNetwork network, Supplier<INDArray> inputs) {
        Compiled compiled = Compiled.of(network);
        // A SameDiff layer has replays of its own, which must not be counted.
        Iterator<INDArray[]> pairs = Stream.generate(inputs).limit(CALLS)
                .map(input -> new INDArray[] {input, network.output(input)}).collect(Collectors.toList()).iterator();
        assertReplayed(compiled, () -> {
            INDArray[] pair = pairs.next();
            assertClose(pair[1], compiled.output(pair[0]));
        });
        return compiled;
    }

    /** ND4J takes some products of one result through the host. */
    @Test
    void oneOutputOfOneExampleIsReplayed() {
        assertCompiles(network(InputType.feedForward(4), dense(Activation.TANH), output(1)),
                () -> Nd4j.rand(FLOAT, 1, 4));
    }

    @Test
    void batchNormsAreFoldedWhereTheyCanBeAndFollowTraining() {
        MultiLayerNetwork network = network(InputType.convolutional(6, 6, 2),
                new FrozenLayer(new ConvolutionLayer.Builder(3, 3).nOut(3).hasBias(false).build()), norm(),
                new ConvolutionLayer.Builder(1, 1).nOut(4).activation(Activation.RELU).build(), norm(),
                new SubsamplingLayer.Builder().kernelSize(2, 2).build(),
                dense(Activation.IDENTITY), new BatchNormalization.Builder().useLogStd(false).eps(0.1).build(),
                dense(Activation.IDENTITY), new BatchNormalization.Builder().lockGammaBeta(true).build(), output(1));
        INDArray images = Nd4j.rand(FLOAT, 3, 2, 6, 6);
        Compiled compiled = assertCompiles(network, images::dup);
        shaken(network);
        assertClose(network.output(images), compiled.output(images));
        network.getLayer(1).getParam("mean").putScalar(0, 3);
        assertClose(network.output(images), compiled.output(images));
    }

    @Test
    void aFoldedBatchNormCostsNoLaunch() {
        INDArray input = Nd4j.rand(FLOAT, 2, 4);
        long[] launches = List.of(new Layer[] {dense(Activation.IDENTITY), output(2)},
                new Layer[] {dense(Activation.IDENTITY), norm(), output(2)}).stream().mapToLong(layers -> {
                    Compiled compiled = Compiled.of(network(InputType.feedForward(4), layers));
                    compiled.output(Nd4j.rand(FLOAT, 3, 4)).getFloat(0);
                    // A shape's second call runs as its first does, and also launches into the graph.
                    long first = launchesOf(() -> compiled.output(input));
                    return launchesOf(() -> compiled.output(input)) - first;
                }).toArray();
        assertTrue(launches[0] > 0);
        assertEquals(launches[0], launches[1]);
    }

    private static long launchesOf(Supplier<INDArray> call) {
        Native.synchronize();
        long before = Native.counter("launches");
        call.get().getFloat(0);
        return Native.counter("launches") - before;
    }

    @Test
    void aResidualNetworkCompilesWithoutDrawingRandomNumbers() {
        ComputationGraph network = shaken(new ResNet(new int[] {1}, 2, 16, 3).build());
        Compiled compiled = Compiled.of(network);
        Nd4j.getRandom().setSeed(7);
        assertReplayed(compiled, () -> {
            INDArray image = Nd4j.rand(FLOAT, 1, 3, 16, 16).subi(0.5);
            assertClose(network.outputSingle(image), compiled.output(image));
        });
        assertEquals(7, Nd4j.getRandom().getSeed());
    }

    @Test
    void aLayerThatOthersReadKeepsItsBatchNorm() {
        ComputationGraph network = new ComputationGraph(builder().graphBuilder().addInputs("x", "y")
                .addLayer("dense", dense(Activation.IDENTITY), "x", "y").addLayer("norm", norm(), "dense")
                .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "dense", "norm")
                .addLayer("first", output(2), "sum").addLayer("second", output(3), "norm")
                .setOutputs("first", "second").setInputTypes(InputType.feedForward(3), InputType.feedForward(2))
                .build());
        network.init();
        Compiled compiled = Compiled.of(shaken(network));
        assertReplayed(compiled, () -> {
            INDArray[] inputs = {Nd4j.rand(FLOAT, 2, 3), Nd4j.rand(FLOAT, 2, 2)};
            INDArray[] outputs = compiled.output(inputs);
            IntStream.range(0, 2).forEach(i -> assertClose(network.output(inputs)[i], outputs[i]));
        });
        assertThrows(IllegalStateException.class, () -> compiled.outputSingle(Nd4j.ones(1, 3), Nd4j.ones(1, 2)));
        assertThrows(IllegalArgumentException.class, () -> compiled.output(new INDArray[] {Nd4j.ones(1, 3)}));
    }

    @Test
    void sequencesCompileWithAndWithoutMasks() {
        MultiLayerNetwork network = network(InputType.recurrent(2),
                new Bidirectional(new LSTM.Builder().nOut(3).activation(Activation.TANH).build()),
                new SimpleRnn.Builder().nOut(4).activation(Activation.TANH).build(),
                new GlobalPoolingLayer.Builder().build(), output(2));
        Supplier<INDArray> sequences = () -> Nd4j.rand(FLOAT, 2, 2, 4);
        Compiled compiled = assertCompiles(network, sequences);
        assertReplayed(compiled, () -> {
            INDArray[] inputs = {sequences.get()};
            INDArray[] masks = {Nd4j.ones(FLOAT, 2, 4).putScalar(0, 3, Nd4j.getRandom().nextInt(2))};
            assertClose(network.output(inputs[0], false, masks[0], null), compiled.output(inputs, masks)[0]);
        });
    }

    @Test
    void embeddingsCompileAndCheckTheirIndices() {
        ComputationGraph network = new ComputationGraph(builder().graphBuilder().addInputs("tokens", "user")
                .addLayer("words", new FrozenLayer(new EmbeddingSequenceLayer.Builder().nIn(9).nOut(3).hasBias(true)
                        .build()), "tokens")
                .addLayer("mean", new GlobalPoolingLayer.Builder().build(), "words")
                .addLayer("users", new EmbeddingLayer.Builder().nIn(5).nOut(2).build(), "user")
                .addLayer("out", new OutputLayer.Builder(LossFunction.MSE).nIn(5).nOut(2).build(), "mean", "users")
                .setOutputs("out").build());
        network.init();
        Compiled compiled = Compiled.of(shaken(network));
        INDArray users = Nd4j.createFromArray(4, 0).reshape(2, 1);
        assertReplayed(compiled, () -> {
            INDArray tokens = Nd4j.rand(FLOAT, 2, 4).muli(8.9);
            assertClose(network.outputSingle(tokens, users), compiled.outputSingle(tokens, users));
        });
        for (float bad : new float[] {9, -1}) {
            INDArray tokens = Nd4j.valueArrayOf(new long[] {2, 4}, bad, FLOAT);
            assertThrows(RuntimeException.class, () -> compiled.outputSingle(tokens, users).getFloat(0));
        }

        MultiLayerNetwork single = network(InputType.feedForward(5), new EmbeddingLayer.Builder().nOut(3).build(),
                output(2));
        assertCompiles(single, () -> Nd4j.rand(FLOAT, 3, 1).muli(4.9));
    }

    @Test
    void aSameDiffLayerCompiles() {
        MultiLayerNetwork network = network(InputType.recurrent(4),
                new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build(),
                new GlobalPoolingLayer.Builder().build(), output(2));
        INDArray input = Nd4j.rand(FLOAT, 2, 4, 3);
        Compiled compiled = assertCompiles(network, () -> Nd4j.rand(FLOAT, 2, 4, 3));
        assertClose(shaken(network).output(input), compiled.output(input));
    }

    /** Divides by the largest value, which it reads on the host. */
    public static final class Rescaling extends ActivationIdentity {
        private static final long serialVersionUID = 1;

        @Override
        public INDArray getActivation(INDArray in, boolean training) {
            return in.divi(in.amaxNumber());
        }
    }

    @Test
    void aLayerThatReadsOnTheHostIsRefusedByNameAndRunsAsUsual() {
        MultiLayerNetwork network = network(InputType.feedForward(4),
                new DenseLayer.Builder().nOut(3).activation(new Rescaling()).build(), norm(), output(2));
        Compiled compiled = Compiled.of(network);
        for (int i = 0; i < CALLS; i++) {
            INDArray input = Nd4j.rand(FLOAT, 2, 4).muli(i + 1);
            assertClose(network.output(input), compiled.output(input));
        }
        assertTrue(compiled.refusal().matches(".*on the host.*Rescaling.getActivation.*"), compiled.refusal());
    }

    @Test
    void badInputFailsAsInTheNetworkAndDoesNoHarm() {
        MultiLayerNetwork network = network(InputType.feedForward(4), dense(Activation.RELU), output(2));
        Compiled compiled = Compiled.of(network);
        INDArray wide = Nd4j.ones(FLOAT, 1, 5);
        Throwable failure = assertThrows(RuntimeException.class, () -> network.output(wide));
        IntStream.range(0, CALLS).forEach(call -> assertThrows(failure.getClass(), () -> compiled.output(wide)));
        INDArray input = Nd4j.rand(FLOAT, 1, 4);
        assertReplayed(compiled, () -> assertClose(network.output(input), compiled.output(input)));
        compiled.close();
        assertThrows(IllegalStateException.class, () -> compiled.output(input));
        assertThrows(IllegalArgumentException.class,
                () -> Compiled.of(new MultiLayerNetwork(network.getLayerWiseConfigurations())));
    }

    @Test
    void manyThreadsAreServedWhileAnotherTrains() {
        int threads = 8;
        MultiLayerNetwork network = network(InputType.feedForward(4), dense(Activation.IDENTITY), norm(), output(2));
        MultiLayerNetwork trained = network.clone();
        Compiled compiled = Compiled.of(network);
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        List<CompletableFuture<Void>> callers = IntStream.range(0, threads).mapToObj(thread -> {
            INDArray input = Nd4j.rand(FLOAT, 1 + thread % 2, 4);
            INDArray expected = network.output(input);
            Runnable calls = () -> IntStream.range(0, 20).forEach(i -> assertClose(expected, compiled.output(input)));
            return CompletableFuture.runAsync(calls, pool);
        }).collect(Collectors.toList());
        IntStream.range(0, 5).forEach(step -> trained.fit(Nd4j.rand(FLOAT, 4, 4), Nd4j.rand(FLOAT, 4, 2)));
        callers.forEach(CompletableFuture::join);
        pool.shutdown();
        assertNull(compiled.refusal());
    }
}

package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.io.IOException;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import nd4jrs.Native;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Convolution1DLayer;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.SeparableConvolution2D;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** What the command list saves, in counts that need no clock. */
final class SavedWorkTest {
    /** Two convolutions and a dense layer. */
    private static final int HIDDEN_LAYERS = 3;
    private static final int WARM_UP_STEPS = 3;

    /** The derivative of GELU needs its input, so that has to be computed again. */
    @ParameterizedTest
    @CsvSource({"IDENTITY, 1", "RELU, 1", "RELU6, 1", "LEAKYRELU, 1", "TANH, 1", "SIGMOID, 1", "GELU, 2"})
    void aLayerRepeatsItsForwardProductOnlyIfItMust(Activation activation, int forwardProducts) {
        MultiLayerNetwork network = likeVgg(activation);
        DataSet batch = new DataSet(Nd4j.rand(FLOAT, 2, 3, 8, 8), Nd4j.eye(2).castTo(FLOAT));
        IntStream.range(0, WARM_UP_STEPS).forEach(step -> network.fit(batch));
        assertEquals(productsOfVgg(forwardProducts), count("products", () -> network.fit(batch)));
    }

    /**
     * Each layer has two gradients, but nothing reads that of the network's input. DL4J computes the output layer's
     * product for the gradient, and again for the score.
     */
    private static int productsOfVgg(int forwardProducts) {
        return HIDDEN_LAYERS * (forwardProducts + 2) - 1 + 4;
    }

    @Test
    void aSmallCardRepeatsNoMoreProductsThanALargeOne() throws IOException {
        new Jvm().env("ND4J_RS_FORCE", "winograd").env("ND4J_RS_MEMORY_LIMIT", "32M").run(SmallCard.class)
                .assertSuccess();
    }

    /** This layer's activation reaches the workspace that lasts only as a copy. */
    @Test
    void aConvolutionOfSequencesDoesNotRepeatItsForwardProduct() {
        Supplier<Layer> layer = () -> new Convolution1DLayer.Builder(3).nOut(4).build();
        assertEquals(2 * 3 - 1 + 4, productsOfTwo(layer, InputType.recurrent(3, 9), 2, 3, 9));
    }

    /** DL4J zeroes this layer's output first. */
    @Test
    void aTransposedConvolutionMakesAllItsPhasesInOneLaunch() {
        INDArray[] inputs = {Nd4j.rand(FLOAT, 2, 6, 5, 5), Nd4j.rand(FLOAT, 3, 3, 8, 6)};
        INDArray output = Nd4j.zeros(FLOAT, 2, 8, 11, 11);
        assertEquals(1, count("launches", () -> Nd4j.exec(DynamicCustomOp.builder("deconv2d").addInputs(inputs)
                .addOutputs(output).addIntegerArguments(3, 3, 2, 2, 0, 0, 1, 1, 0).build())));
    }

    /** Once the coefficients are known, one launch reads the image and writes the activation. */
    @ParameterizedTest
    @CsvSource({"true", "false"})
    void aLargeBatchNormIsStoredOnlyIfItIsRead(boolean isTraining) {
        INDArray image = Nd4j.rand(FLOAT, 5, 3, 265, 265).addi(2);
        INDArray[] inputs = {image, Nd4j.rand(FLOAT, 3), Nd4j.rand(FLOAT, 3).addi(1)};
        INDArray[] doubles = Arrays.stream(inputs).map(input -> input.castTo(DOUBLE)).toArray(INDArray[]::new);
        INDArray exact = batchNorm(isTraining, doubles);
        Native.synchronize();
        WorkspaceConfiguration room = WorkspaceConfiguration.builder().initialSize(1 << 26).build();
        try (MemoryWorkspace workspace = Nd4j.getWorkspaceManager().getAndActivateWorkspace(room, "norm")) {
            INDArray normalised = batchNorm(isTraining, inputs);
            long before = Native.counter("kernel_bytes");
            assertEquals(workspace, normalised.data().getParentWorkspace());
            double first = Transforms.relu(normalised.dup(), false).getDouble(0);
            assertEquals(2, (Native.counter("kernel_bytes") - before) / (exact.length() * Float.BYTES));
            assertEquals(Math.max(exact.getDouble(0), 0), first, 1e-5);
            assertEquals(0, normalised.castTo(DOUBLE).subi(exact).amaxNumber().doubleValue(), 1e-5);
        }
    }

    /** The vectors are the gain and the offset in training, and else the mean and the variance. */
    private static INDArray batchNorm(boolean isTraining, INDArray... inputs) {
        return Nd4j.exec(DynamicCustomOp.builder(isTraining ? "rs_batch_norm" : "batchnorm").addInputs(inputs)
                .addFloatingPointArguments(1e-5).addIntegerArguments(isTraining ? new int[] {1} : new int[] {0, 0, 1})
                .build())[0];
    }

    /** The backward op makes the first stage's result again, and two gradients for each stage. */
    @Test
    void aSeparableConvolutionRepeatsNeitherStageForItsActivation() {
        Supplier<Layer> layer = () -> new SeparableConvolution2D.Builder(3, 3).nOut(4).build();
        assertEquals(2 * (1 + 5) - 1 + 4, productsOfTwo(layer, InputType.convolutional(7, 7, 3), 2, 3, 7, 7));
    }

    /** The kernel works out each element's position, so no mask is made. */
    @ParameterizedTest
    @CsvSource({"matrix_band_part, 1, 2", "triu, 1, 0", "onehot, 1, 3"})
    void anOpOfPositionsIsOneLaunch(String name, int first, int second) {
        INDArray x = Nd4j.rand(FLOAT, 300, 5).muli(3).castTo(INT32);
        Native.synchronize();
        assertEquals(1, count("launches", () -> Nd4j.exec(DynamicCustomOp.builder(name).addInputs(x)
                .addIntegerArguments(first, second).build())));
    }

    @Test
    void mapsOfAnyTypeAndBroadcastShareALaunch() {
        INDArray x = Nd4j.arange(1000).castTo(FLOAT).reshape(10, 100);
        INDArray row = x.getRow(0, true);
        Runnable maps = () -> assertEquals(-3 * (999 + 99), x.addRowVector(row).muli(x.gt(5).castTo(FLOAT)).muli(3)
                .negi().getDouble(9, 99));
        assertEquals(1, count("launches", maps));
    }

    @Test
    void aSmallUploadSharesItsReadersLaunch() {
        // The first upload of a process makes the ring.
        Nd4j.createFromArray(numbers(500));
        assertEquals(1, count("launches",
                () -> assertEquals(2 * 499, Nd4j.createFromArray(numbers(500)).muli(2).getFloat(499))));
    }

    @Test
    void aWaitingUploadOutlastsATurnOfTheRing() {
        Nd4j.createFromArray(numbers(500));
        INDArray waiting = Nd4j.createFromArray(numbers(500));
        Nd4j.createFromArray(new float[5 << 20]).close();
        assertArrayEquals(numbers(500), waiting.toFloatVector());
    }

    @Test
    void aSmallCopyIsReadFromItsOriginalAsThatWasThen() {
        INDArray original = Nd4j.createFromArray(numbers(500));
        assertEquals(0, count("launches", () -> {
            INDArray copy = original.dup();
            original.addi(1);
            assertArrayEquals(numbers(500), copy.toFloatVector());
        }));
        assertEquals(500, original.dup().getFloat(499));
    }

    private static float[] numbers(int count) {
        float[] numbers = new float[count];
        IntStream.range(0, count).forEach(i -> numbers[i] = i);
        return numbers;
    }

    @Test
    void trainingReadsNothingOfAWorkspaceThatHasClosed() throws IOException {
        new Jvm().env("ND4J_RS_POISON", "1").run(TestMain.class, "^(Sequence)?TrainingCases").assertSuccess();
    }

    /** In a training step of two such layers and a classifier. */
    private static long productsOfTwo(Supplier<Layer> layer, InputType input, long... shape) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(1).activation(Activation.RELU).list().layer(layer.get()).layer(layer.get())
                .layer(new GlobalPoolingLayer.Builder().build())
                .layer(new OutputLayer.Builder().nOut(2).activation(Activation.SOFTMAX).build())
                .setInputType(input).build());
        network.init();
        DataSet batch = new DataSet(Nd4j.rand(FLOAT, shape), Nd4j.eye(2).castTo(FLOAT));
        IntStream.range(0, WARM_UP_STEPS).forEach(step -> network.fit(batch));
        return count("products", () -> network.fit(batch));
    }

    private static long count(String counter, Runnable work) {
        Native.synchronize();
        long before = Native.counter(counter);
        work.run();
        return Native.counter(counter) - before;
    }

    private static MultiLayerNetwork likeVgg(Activation activation) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(1).activation(activation).convolutionMode(ConvolutionMode.Same).list()
                .layer(new ConvolutionLayer.Builder(3, 3).nOut(16).build())
                .layer(new ConvolutionLayer.Builder(3, 3).nOut(16).build())
                .layer(new SubsamplingLayer.Builder().kernelSize(2, 2).stride(2, 2).build())
                .layer(new DenseLayer.Builder().nOut(16).build())
                .layer(new OutputLayer.Builder().nOut(2).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.convolutional(8, 8, 3)).build());
        network.init();
        return network;
    }

    /** The second convolution takes all the scratch memory that it may, and holds that while it waits. */
    static final class SmallCard {
        public static void main(String[] args) {
            MultiLayerNetwork network = likeVgg(Activation.RELU);
            INDArray labels = Nd4j.tile(Nd4j.eye(2).castTo(FLOAT), 20, 1);
            DataSet batch = new DataSet(Nd4j.rand(FLOAT, labels.rows(), 3, 8, 8), labels);
            IntStream.range(0, WARM_UP_STEPS).forEach(step -> network.fit(batch));
            assertEquals(productsOfVgg(1), count("products", () -> network.fit(batch)));
        }
    }
}

package nd4jrs;

import static nd4jrs.PrecisionTest.in;
import static org.deeplearning4j.nn.conf.ConvolutionMode.Same;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.activations.Activation.IDENTITY;
import static org.nd4j.linalg.activations.Activation.RELU;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import nd4jrs.replay.Replays;
import nd4jrs.support.Jvm;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.conf.layers.Upsampling2D;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Under bf16, arrays stay FLOAT to Java, and what is rounded follows from the ops alone. */
final class MixedPrecisionTest {
    private static final int SIDE = 8;

    /** Whole numbers. Sums of their products are exact in float32, and BF16 rounds most of them. */
    private static INDArray integers(int seed, int limit, long... shape) {
        int[] elements = new Random(seed).ints(LongStream.of(shape).reduce(1, Math::multiplyExact), -limit, limit)
                .toArray();
        return Nd4j.createFromArray(elements).castTo(FLOAT).reshape(shape);
    }

    private static INDArray rounded(INDArray array) {
        return array.castTo(BFLOAT16).castTo(FLOAT);
    }

    private static INDArray convolve(INDArray image, INDArray weights) {
        return Nd4j.exec(DynamicCustomOp.builder("conv2d").addInputs(image, weights)
                .addIntegerArguments(2, 2, 1, 1, 0, 0, 1, 1, 0, 0, 1).build())[0];
    }

    /** By the rule: the factors and the result are rounded, and the sum is not. */
    private static INDArray expected(INDArray image, INDArray weights) {
        return rounded(convolve(rounded(image).castTo(DOUBLE), rounded(weights).castTo(DOUBLE)));
    }

    private static float[] floats(INDArray array) {
        return array.dup('c').data().asFloat();
    }

    private static void assertSame(INDArray expected, INDArray actual) {
        assertEquals(FLOAT, actual.dataType());
        assertArrayEquals(floats(expected), floats(actual));
    }

    @Test
    void aWriteToTheWeightsEndsTheirRoundedCopy() {
        INDArray image = integers(1, 2000, 2, 3, 5, 4);
        INDArray parameters = integers(2, 300, 200);
        INDArray weights = parameters.get(interval(4, 100)).reshape(8, 3, 2, 2);
        for (Runnable change : new Runnable[] {() -> {}, () -> parameters.addi(7), () -> parameters.putScalar(9, 55),
            () -> parameters.get(interval(99, 120)).assign(0), () -> image.muli(0.5)}) {
            change.run();
            assertSame(expected(image, weights), in(Precision.BF16, () -> convolve(image, weights)));
        }
    }

    @Test
    void aPackedResultCanBeCopiedSlicedAndWrittenInPart() {
        INDArray image = integers(1, 2000, 3, 3, 5, 4);
        INDArray weights = integers(2, 300, 8, 3, 2, 2);
        INDArray plain = expected(image, weights);
        in(Precision.BF16, () -> {
            INDArray packed = convolve(image, weights);
            INDArray copy = packed.dup();
            INDArray slice = packed.get(all(), interval(2, 7), interval(1, 4), all()).dup();
            packed.reshape(-1).get(interval(41, 230)).assign(0.1);
            Transforms.relu(copy, false);
            assertSame(plain.get(all(), interval(2, 7), interval(1, 4), all()), slice);
            assertSame(Transforms.relu(plain, true), copy);
            // The sum of two packed images is rounded, and that with any other array is not.
            assertSame(rounded(copy.castTo(DOUBLE).mul(2).add(plain.castTo(DOUBLE))),
                    copy.add(copy).add(convolve(image, weights)));
            assertSame(plain.add(0.125), convolve(image, weights).add(Nd4j.onesLike(plain).muli(0.125)));
            plain.reshape(-1).get(interval(41, 230)).assign(0.1);
            assertSame(plain, packed);
            return null;
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"ELU", "SELU", "GELU", "SWISH", "MISH"})
    void aSmoothActivationKeepsAnImagePacked(Activation activation) {
        IActivation function = activation.getActivationFunction();
        assertKeepsPacked(x -> function.getActivation(x, true));
        assertKeepsPacked(x -> function.backprop(x.dup(), x).getFirst());
    }

    @Test
    void dropoutDropsTheSameElementsOfAPackedImage() {
        assertKeepsPacked(x -> Nd4j.exec(DynamicCustomOp.builder("rs_dropout").addInputs(x)
                .addFloatingPointArguments(0.7).addIntegerArguments('c', 5, 7).build())[0]);
    }

    /** Its result must be that of float32, with at most two roundings. */
    private static void assertKeepsPacked(UnaryOperator<INDArray> layer) {
        INDArray image = integers(1, 64, 3, 3, 5, 4).div(64);
        INDArray weights = integers(2, 64, 8, 3, 2, 2).div(64);
        INDArray exact = layer.apply(expected(image, weights));
        INDArray packed = in(Precision.BF16, () -> layer.apply(convolve(image, weights)));
        assertSame(rounded(packed), packed);
        INDArray allowed = Transforms.abs(exact).divi(127);
        double excess = Transforms.abs(packed.sub(exact)).subi(allowed).maxNumber().doubleValue();
        assertTrue(excess <= 0, "an element is off by " + excess + " too much");
    }

    /** DL4J moves gradients between workspaces with the second kind of copy. */
    @Test
    void aCopyOfAPackedImageLaunchesNothing() {
        in(Precision.BF16, () -> {
            INDArray packed = convolve(integers(1, 2000, 3, 3, 5, 4), integers(2, 300, 8, 3, 2, 2));
            Native.synchronize();
            long launches = Native.counter("launches");
            INDArray copy = packed.dup().unsafeDuplication();
            Native.synchronize();
            assertEquals(launches, Native.counter("launches"));
            assertSame(packed, copy);
            return null;
        });
    }

    @Test
    void aReplayRoundsTheWeightsOfTheMoment() {
        INDArray image = integers(1, 2000, 2, 3, 5, 4);
        INDArray weights = integers(2, 300, 8, 3, 2, 2);
        try (Replays replays = new Replays("convolution", in -> new INDArray[] {convolve(in[0], weights)})) {
            long before = Native.counter("replays");
            for (int call = 0; call < 5; call++) {
                if (call > 2) {
                    weights.addi(9);
                }
                assertSame(expected(image, weights), in(Precision.BF16, () -> replays.call(image)[0]));
            }
            assertTrue(Native.counter("replays") > before, () -> "nothing was replayed: " + replays.refusal());
        }
    }

    @Test
    void aLargeProductRoundsItsFactorsAndNotItsResult() {
        INDArray a = integers(1, 600, 512, 256);
        INDArray b = integers(2, 8, 512, 256);
        INDArray expected = rounded(a).castTo(DOUBLE).mmul(b.castTo(DOUBLE).transpose()).castTo(FLOAT);
        assertSame(expected, in(Precision.BF16, () -> a.mmul(b.transpose())));
    }

    /** Arrays that start one element into their buffers take the general kernel. */
    @ParameterizedTest
    @EnumSource(names = {"HALF", "BFLOAT16"})
    void theKernelForOctetsGivesTheGeneralKernelsBits(DataType type) {
        float[][] results = new float[2][];
        for (int shift = 0; shift < 2; shift++) {
            INDArray x = Nd4j.create(type, 49).get(interval(shift, shift + 48)).reshape(3, 16);
            x.assign(integers(1, 2000, 3, 16).div(7));
            Native.synchronize();
            INDArray sum = x.mul(0.3).addiRowVector(x.getRow(1)).subi(x.mul(x.mul(0.01)));
            results[shift] = floats(Transforms.relu(Transforms.leakyRelu(sum, 0.1).addi(x), false));
        }
        assertArrayEquals(results[1], results[0]);
    }

    @ParameterizedTest
    @EnumSource(CNN2DFormat.class)
    void aNetworksGradientsStayNearThoseOfFloat32(CNN2DFormat format) {
        ComputationGraph exact = train(format, false, 1);
        ComputationGraph mixed = in(Precision.BF16, () -> train(format, false, 1));
        assertEquals(exact.score(), mixed.score(), 0.01 * exact.score());
        double error = mixed.getFlattenedGradients().distance2(exact.getFlattenedGradients())
                / exact.getFlattenedGradients().norm2Number().doubleValue();
        // Rounding moves a few of the inputs of ReLU and of max pooling to the other side.
        assertTrue(error > 1e-3 && error < 0.1, "the gradients are off by " + error);
    }

    /** That a copy is free shows that the image is packed. */
    @ParameterizedTest
    @EnumSource(names = {"HALF", "BFLOAT16"})
    void aSixteenBitImageInAWorkspaceIsPackedWithoutLoss(DataType type) {
        INDArray image = integers(1, 4, 3, 3, 5, 4).castTo(type);
        INDArray weights = integers(2, 4, 8, 3, 2, 2).castTo(type);
        INDArray plain = convolve(image.castTo(DOUBLE), weights.castTo(DOUBLE)).castTo(FLOAT);
        WorkspaceConfiguration room = WorkspaceConfiguration.builder().initialSize(1 << 20).build();
        try (MemoryWorkspace workspace = Nd4j.getWorkspaceManager().getAndActivateWorkspace(room, "packed")) {
            INDArray packed = convolve(image, weights);
            assertEquals(workspace, packed.data().getParentWorkspace());
            Native.synchronize();
            long launches = Native.counter("launches");
            INDArray copy = packed.dup().unsafeDuplication();
            Native.synchronize();
            assertEquals(launches, Native.counter("launches"));
            packed.reshape(-1).get(interval(41, 230)).assign(7);
            assertSame(plain, copy.castTo(FLOAT));
            plain.reshape(-1).get(interval(41, 230)).assign(7);
            assertSame(plain, packed.castTo(FLOAT));
        }
    }

    /** The first step teaches the workspaces their sizes. */
    @Test
    void aHalfNetworksGradientsStayNearThoseOfFloat32() {
        INDArray exact = train(CNN2DFormat.NCHW, false, 2).getFlattenedGradients();
        ComputationGraph half = train(CNN2DFormat.NCHW, false, 0).convertDataType(FLOAT16);
        fit(half, CNN2DFormat.NCHW);
        fit(half, CNN2DFormat.NCHW);
        double error = half.getFlattenedGradients().castTo(FLOAT).distance2(exact) / exact.norm2Number().doubleValue();
        assertTrue(error < 0.03, "the gradients are off by " + error);
    }

    @Test
    void noConvolutionIsRepeatedInTheBackwardPass() {
        long[] products = Arrays.stream(new Precision[] {Precision.FLOAT32, Precision.BF16}).mapToLong(precision ->
                in(precision, () -> {
                    ComputationGraph network = train(CNN2DFormat.NCHW, false, 2);
                    Native.synchronize();
                    long before = Native.counter("products");
                    fit(network, CNN2DFormat.NCHW);
                    Native.synchronize();
                    return Native.counter("products") - before;
                })).toArray();
        assertEquals(products[0], products[1]);
    }

    @Test
    void neitherLookingNorTheScheduleChangesABit() throws IOException {
        String trained = in(Precision.BF16, () -> digest(train(CNN2DFormat.NCHW, false, 2)));
        assertEquals(trained, in(Precision.BF16, () -> digest(train(CNN2DFormat.NCHW, true, 2))));
        new Jvm().env("ND4J_RS_PRECISION", "bf16").env("ND4J_RS_LAZY", "0").run(Digest.class).assertSuccess()
                .assertPrinted(trained);
    }

    static final class Digest {
        public static void main(String[] args) {
            System.out.println(digest(train(CNN2DFormat.NCHW, false, 2)));
        }
    }

    private static String digest(ComputationGraph network) {
        return "parameters " + Arrays.hashCode(floats(network.params()));
    }

    /** Has every layer that keeps an image packed. */
    private static ComputationGraph train(CNN2DFormat format, boolean isWatched, int steps) {
        ComputationGraph network = new ComputationGraph(new NeuralNetConfiguration.Builder().seed(1).dataType(FLOAT)
                .activation(IDENTITY).convolutionMode(Same).updater(new Sgd(0.05)).graphBuilder().addInputs("in")
                .setInputTypes(InputType.convolutional(SIDE, SIDE, 3, format))
                .appendLayer("skip", new ConvolutionLayer.Builder(3, 3).nOut(8).activation(RELU).build())
                .appendLayer("max", new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(3, 3).stride(2, 2).build())
                .appendLayer("inner", new ConvolutionLayer.Builder(1, 1).nOut(8).build())
                .appendLayer("norm", new BatchNormalization.Builder().build())
                .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "max", "norm")
                .appendLayer("relu", new ActivationLayer(RELU))
                .appendLayer("up", new Upsampling2D.Builder(2).build())
                .addVertex("joined", new MergeVertex(), "skip", "up")
                .appendLayer("average", new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(2, 2).build())
                .appendLayer("head", new ConvolutionLayer.Builder(2, 2).nOut(5).activation(RELU).build())
                .appendLayer("mean", new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .appendLayer("out", new OutputLayer.Builder(LossFunction.MSE).nOut(2).build())
                .setOutputs("out").build());
        network.init();
        if (isWatched) {
            network.setListeners(new BaseTrainingListener() {
                @Override
                public void onForwardPass(Model model, Map<String, INDArray> activations) {
                    activations.values().forEach(activation -> activation.data().asFloat());
                }
            });
        }
        for (int step = 0; step < steps; step++) {
            fit(network, format);
        }
        return network;
    }

    private static void fit(ComputationGraph network, CNN2DFormat format) {
        double[] pixels = DoubleStream.generate(new Random(1)::nextGaussian).limit(4 * 3 * SIDE * SIDE).toArray();
        long[] shape = format == CNN2DFormat.NCHW ? new long[] {4, 3, SIDE, SIDE} : new long[] {4, SIDE, SIDE, 3};
        network.fit(new INDArray[] {Nd4j.createFromArray(pixels).castTo(FLOAT).reshape(shape)},
                new INDArray[] {integers(1, 3, 4, 2)});
    }
}

package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import nd4jrs.bench.ResNetSteps;
import nd4jrs.examples.ResNet;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.LocalResponseNormalization;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** When DL4J's layer helpers are on, and what they save. {@code ImageNetworkCases} checks their results. */
final class LayerHelpersTest {
    @Test
    void aSmallResNetLearnsThroughTheHelpers() {
        ComputationGraph network = new ResNet(new int[] {1, 1}, 2, 16, 3).build();
        Runnable step = ResNetSteps.training(network, 4, 16, 3);
        step.run();
        double first = network.score();
        step.run();
        step.run();
        assertTrue(network.score() < first, network.score() + " after " + first);
        ResNetSteps.inference(network, 16).run();
        assertNotNull(network.getLayer(0).getHelper());
        assertNotNull(network.getLayer(1).getHelper());
    }

    /** The first call is DL4J's own code. Equal sizes leave no way to guess the axis. */
    @ParameterizedTest
    @EnumSource(CNN2DFormat.class)
    void localResponseNormalizationLearnsItsAxisAndKeepsItsBits(CNN2DFormat format) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().list()
                .layer(new LocalResponseNormalization.Builder().alpha(0.3).dataFormat(format).build()).build());
        network.init();
        INDArray image = Nd4j.randn(DataType.FLOAT, 2, 6, 6, 6);
        float[] byDl4j = network.output(image).dup('c').data().asFloat();
        Native.synchronize();
        long launches = Native.counter("launches");
        INDArray byHelper = network.getLayer(0).activate(image, false, LayerWorkspaceMgr.noWorkspaces());
        assertArrayEquals(byDl4j, byHelper.data().asFloat());
        assertTrue(Native.counter("launches") - launches <= 2, "one for the op, and one if DL4J copies its input");
    }

    @Test
    void networksTrainAlikeWithoutTheHelpers() throws IOException {
        new Jvm().env("ND4J_RS_HELPERS", "0").run(TestMain.class, "^ImageNetworkCases").assertSuccess();
    }

    @Test
    void aSettingTurnsThemOff() throws IOException {
        Jvm.Result result = new Jvm().env("ND4J_RS_HELPERS", "1").property("nd4j.rs.helpers", "0").run(Probe.class);
        assertFalse(result.assertSuccess().assertPrinted("helper: false").output().contains("Remove that"));
    }

    @Test
    void aStockHelperThatWasLoadedFirstKeepsThemOff(@TempDir Path folder) throws IOException {
        Files.createFile(Files.createDirectories(folder.resolve("org/deeplearning4j/cuda"))
                .resolve("BaseCudnnHelper.class"));
        new Jvm().with(List.of(folder.toString())).run(Probe.class, "org.deeplearning4j.cuda.recurrent.CudnnLSTMHelper")
                .assertSuccess().assertPrinted("helper: false").assertPrinted("Remove that dependency");
    }

    private static Layer convolution(Activation activation) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().list()
                .layer(new ConvolutionLayer.Builder(3, 3).nIn(2).nOut(2).activation(activation).build()).build());
        network.init();
        network.initGradientsView();
        return network.getLayer(0);
    }

    /** Loads the classes that are named, and then prints whether a convolution has a helper. */
    static final class Probe {
        public static void main(String[] args) throws ClassNotFoundException {
            for (String name : args) {
                Class.forName(name);
            }
            System.out.println("helper: " + (convolution(Activation.RELU).getHelper() != null));
        }
    }
}

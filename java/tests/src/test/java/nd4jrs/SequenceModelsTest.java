package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import nd4jrs.bench.SequenceStep;
import nd4jrs.examples.SequenceModels;
import nd4jrs.support.Jvm;
import nd4jrs.support.WarmSteps;
import org.deeplearning4j.cuda.recurrent.CudnnLSTMHelper;
import org.deeplearning4j.gradientcheck.GradientCheckUtil;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.NoOp;
import org.nd4j.linalg.lossfunctions.LossFunctions;

/** What the sequence models cost, and the LSTM helper's gradients. */
final class SequenceModelsTest {
    private static final int LAYERS = 2;
    private static final int TIME = 50;
    /** The recurrences, batched products, copies, the output layer and the updater. */
    private static final int LAUNCHES = 60;
    /** A layer is one, and the output layer has the rest. */
    private static final int TIME_STEP_LAUNCHES = LAYERS + 5;

    @Test
    void aWarmLstmStepsLaunchesDoNotGrowWithTime() throws IOException {
        // In a child, because this JVM runs without the allocator's cache, where every free waits.
        helped().run(LstmSteps.class).assertSuccess();
    }

    @Test
    void theLstmHelpersGradientsMatchFiniteDifferences() throws IOException {
        helped().run(GradientCheck.class).assertSuccess();
    }

    @ParameterizedTest
    @ValueSource(strings = {"W", "RW", "b", "input"})
    void theLstmHelperSeesAChangeBetweenItsPasses(String changed) {
        assertArrayEquals(lstmGradients(changed, true), lstmGradients(changed, false));
    }

    @Test
    void aWarmTransformerStepWaitsOnceForItsLoss() throws IOException {
        new Jvm().run(TransformerSteps.class).assertSuccess();
    }

    private static float[] lstmGradients(String changed, boolean isChangedFirst) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(new LSTM.Builder().nIn(2).nOut(2).activation(Activation.TANH).build()).build());
        network.init();
        network.initGradientsView();
        Layer layer = network.getLayer(0);
        assertInstanceOf(CudnnLSTMHelper.class, layer.getHelper());
        INDArray input = Nd4j.linspace(-1, 1, 6, FLOAT).reshape(1, 2, 3);
        INDArray target = "input".equals(changed) ? input : layer.getParam(changed);
        if (isChangedFirst) {
            target.putScalar(0, 3);
        }
        layer.activate(input, true, LayerWorkspaceMgr.noWorkspaces());
        target.putScalar(0, 3);
        layer.backpropGradient(Nd4j.ones(FLOAT, 1, 2, 3), LayerWorkspaceMgr.noWorkspaces());
        return network.getFlattenedGradients().toFloatVector();
    }

    private static Jvm helped() {
        return new Jvm().property("org.eclipse.deeplearning4j.helpers.disable", "false");
    }

    static final class LstmSteps {
        public static void main(String[] args) {
            WarmSteps.check(SequenceStep.lstm(8, 4, TIME), LAUNCHES);

            MultiLayerNetwork network = SequenceModels.lstm(FLOAT, 80, 8);
            long launches = 0;
            for (int call = 0; call < 4; call++) {
                launches = -Native.counter("launches");
                network.rnnTimeStep(Nd4j.create(new float[80], new long[] {1, 80}, FLOAT)).toFloatVector();
                launches += Native.counter("launches");
            }
            assertTrue(launches <= TIME_STEP_LAUNCHES, launches + " launches in rnnTimeStep");
        }
    }

    static final class TransformerSteps {
        public static void main(String[] args) {
            SequenceStep step = SequenceStep.transformer(LAYERS, 32, 2, 4, 16, 2);
            step.run();
            long waits = Native.counter("waits");
            step.run();
            assertEquals(2, Native.counter("waits") - waits, "waits in two steps");
        }
    }

    static final class GradientCheck {
        public static void main(String[] args) {
            Nd4j.setDefaultDataTypes(DOUBLE, DOUBLE);
            MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                    .seed(1).dataType(DOUBLE).updater(new NoOp()).activation(Activation.TANH).list()
                    .layer(new LSTM.Builder().nOut(2).helperAllowFallback(false).build())
                    .layer(new LSTM.Builder().nOut(2).helperAllowFallback(false).build())
                    .layer(new RnnOutputLayer.Builder(LossFunctions.LossFunction.MSE).nOut(2).build())
                    .setInputType(InputType.recurrent(2)).build());
            network.init();
            assertInstanceOf(CudnnLSTMHelper.class, network.getLayer(0).getHelper());
            INDArray mask = Nd4j.createFromArray(new double[][] {{1, 1, 1}, {1, 1, 0}});
            assertTrue(GradientCheckUtil.checkGradients(new GradientCheckUtil.MLNConfig().net(network)
                    .input(Nd4j.rand(DOUBLE, 2, 2, 3)).labels(Nd4j.rand(DOUBLE, 2, 2, 3))
                    .inputMask(mask).labelMask(mask)));
        }
    }
}

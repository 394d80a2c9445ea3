package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import nd4jrs.Native;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** The score does not wait for the backward pass. The emulator runs nothing unless it must, so it is always behind. */
final class OvertakingTest {
    private static final int STEPS = 4;

    @Test
    @Tag(TestSetup.EMULATOR)
    void eachScorePassesTheBackwardPassAndKeepsItsBits() throws IOException {
        List<String> inTurn = train(Jvm.onEmulator().env("ND4J_RS_LAZY", "0"), "overtakes 0");
        assertEquals(STEPS, inTurn.size());
        assertEquals(inTurn, train(Jvm.onEmulator().env("ND4J_RS_POISON", "1"), "overtakes " + STEPS));
    }

    /** Its event would count as passed, and the score would be computed from a forward pass that has not run. */
    @Test
    @Tag(TestSetup.EMULATOR)
    void noScorePassesOnceAMarkHasFailed() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_EMULATOR_FAIL", "cuEventRecord:2:999").run(Scores.class, "2", "64")
                .assertSuccess().assertPrinted("reads now wait for all earlier work").assertPrinted("overtakes 0");
    }

    private static List<String> train(Jvm jvm, String overtakes) throws IOException {
        String output = jvm.run(Scores.class, "2", "1024").assertSuccess().output();
        assertEquals(List.of(overtakes), lines(output, "overtakes "));
        return lines(output, "score ");
    }

    private static List<String> lines(String output, String start) {
        return output.lines().filter(line -> line.startsWith(start)).collect(Collectors.toList());
    }

    /** The arguments are the batch size and the width. */
    static final class Scores {
        public static void main(String[] args) {
            int batch = Integer.parseInt(args[0]);
            int width = Integer.parseInt(args[1]);
            NeuralNetConfiguration.ListBuilder layers = new NeuralNetConfiguration.Builder().seed(1).list();
            for (int i = 0; i < 4; i++) {
                layers.layer(new DenseLayer.Builder().nOut(width).activation(Activation.RELU).build());
            }
            layers.layer(new OutputLayer.Builder().nOut(2).activation(Activation.SOFTMAX).build());
            MultiLayerNetwork network = new MultiLayerNetwork(layers.setInputType(InputType.feedForward(8)).build());
            network.init();
            DataSet data = new DataSet(Nd4j.rand(FLOAT, batch, 8), Nd4j.valueArrayOf(new long[] {batch, 2}, 0.5f));
            long before = Native.counter("overtakes");
            for (int step = 0; step < STEPS; step++) {
                network.fit(data);
                System.out.println("score " + network.score());
            }
            System.out.println("overtakes " + (Native.counter("overtakes") - before));
        }
    }
}

package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import nd4jrs.bench.TrainingStep;
import nd4jrs.examples.Models;
import nd4jrs.support.Jvm;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** The host runs ahead of the GPU, and stops only to read a result. */
final class WaitsTest {
    private static final int WARM_UP_STEPS = 4;
    private static final int STEPS = 3;

    @ParameterizedTest
    @ValueSource(strings = {"lenet", "mlp"})
    void aWarmStepWaitsOnceForItsScore(String model) throws IOException {
        // In a child, because this JVM runs without the allocator's cache, where every free waits.
        new Jvm().run(Steps.class, model).assertSuccess().assertPrinted("waits per step: [1, 1, 1]");
    }

    @Test
    void workingOutAShapeDownloadsNothing() {
        INDArray input = Nd4j.ones(FLOAT, 6).reshape(2, 3).addi(1);
        long before = Native.counter("downloads");
        var shapes = new DynamicCustomOp("softmax", new INDArray[] {input}, null).calculateOutputShape();
        assertArrayEquals(new long[] {2, 3}, shapes.get(0).getShape());
        assertEquals(before, Native.counter("downloads"));
    }

    @Test
    void workingOutAShapeKeepsAHostWriteOnBothSides() {
        INDArray input = Nd4j.zeros(FLOAT, 3).putScalar(1, 5);
        new DynamicCustomOp("softmax", new INDArray[] {input}, null).calculateOutputShape();
        assertEquals(AffinityManager.Location.EVERYWHERE, Nd4j.getAffinityManager().getActiveLocation(input));
        assertEquals(5, input.sumNumber().doubleValue());
    }

    /** Prints the waits of each warm training step. */
    static final class Steps {
        public static void main(String[] args) {
            MultiLayerNetwork network = "lenet".equals(args[0]) ? Models.lenet(FLOAT, 1e-3) : Models.mlp(FLOAT, 1e-3);
            TrainingStep step = new TrainingStep(network, 4);
            List<Long> waits = new ArrayList<>();
            for (int i = 0; i < WARM_UP_STEPS + STEPS; i++) {
                long before = Native.counter("waits");
                step.run();
                waits.add(Native.counter("waits") - before);
            }
            System.out.println("waits per step: " + waits.subList(WARM_UP_STEPS, waits.size()));
        }
    }
}
